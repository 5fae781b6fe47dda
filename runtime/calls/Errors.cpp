// The last error of each thread. Error names and texts need no driver, so they are not wrapped.
#include "runtime/calls/Wrap.h"

#include <utility>

namespace memcuda::standin {
namespace {

thread_local cudaError_t lastError = cudaSuccess;

cudaError_t takeLastError(cudaError_t (*real)()) {
  return hooks::usesCuda() ? real() : std::exchange(lastError, cudaSuccess);
}

cudaError_t peekAtLastError() { return lastError; }

} // namespace

cudaError_t fail(cudaError_t error) { return lastError = error; }

MEMCUDA_WRAP(cudaGetLastError, 0, takeLastError)
MEMCUDA_WRAP(cudaPeekAtLastError, 0, answer<peekAtLastError>)

} // namespace memcuda::standin
