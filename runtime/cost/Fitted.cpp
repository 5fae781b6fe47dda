#include "runtime/cost/Coefficients.h"
namespace memcuda::cost {
constinit const Coefficients fitted = {};
}
