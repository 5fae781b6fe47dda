#include "runtime/check/Check.h"

#include <stdexcept>

namespace memcuda::check {
namespace {

[[noreturn]] void refuse() { throw std::runtime_error("MEMCUDA_CHECK is not supported yet"); }

} // namespace

void directive(Directive, const abi::RangeList &, const std::function<void()> &) { refuse(); }
void transfer(const Transfer &, const std::function<void()> &) { refuse(); }
void launch(const Launch &) { refuse(); }

} // namespace memcuda::check
