// Sees kernels being registered and launched, and picks out the annotated launches.
#include "runtime/calls/AddressMap.h"
#include "runtime/calls/Hooks.h"
#include "runtime/calls/StandIn.h"
#include "runtime/launch/Checks.h"
#include "runtime/launch/Launch.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Registry.h"
#include "runtime/support/Process.h"
#include "runtime/tasks/Tasks.h"

#include <memcuda/error.h>

#include <cstdio>
#include <cstring>
#include <mutex>

namespace memcuda {
namespace {

using RealLaunch = cudaError_t(const void *, dim3, dim3, void **, size_t, cudaStream_t);

cudaError_t refusePlainLaunch() {
  static std::once_flag explained;
  std::call_once(explained, [] {
    std::fputs("memcuda: warning: a launch without '#pragma memcuda launch' needs a real GPU, and "
               "has failed\n",
               stderr);
  });
  return standin::fail(cudaErrorNoDevice);
}

/// The arguments of `cudaLaunchKernel`.
struct Request {
  RealLaunch *real;
  const void *function;
  dim3 grid;
  dim3 block;
  void **arguments;
  size_t sharedBytes;

  Shape shape() const {
    return {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, sharedBytes};
  }

  cudaError_t launchPlainly(cudaStream_t stream) const {
    tasks::beforeGpuWork();
    return hooks::usesCuda() ? real(function, grid, block, arguments, sharedBytes, stream)
                             : refusePlainLaunch();
  }
};

bool reachesHostMemory(const abi::KernelTable &table, void **arguments) {
  for (uint32_t index = 0; index < table.pointers.size(); ++index) {
    const abi::Pointer &pointer = table.pointers[index];
    Address value = 0;
    std::memcpy(&value,
                static_cast<const std::byte *>(arguments[pointer.parameter]) + pointer.offset -
                    table.parameters[pointer.parameter].offset,
                sizeof value);
    if (value != 0 && isUsed(table, index) && !isDeviceOrManaged(value))
      return true;
  }
  return false;
}

bool isValid(const Shape &shape) {
  try {
    checkShape(shape);
    return volume(shape.grid) > 0;
  } catch (const std::runtime_error &) {
    return false;
  }
}

/// A kernel's own failure is for the next wait to report. What memcuda cannot do is still thrown.
cudaError_t launchWithoutGpu(const Request &request, const abi::Clauses &clauses,
                             const Kernel &kernel) {
  if (!isValid(request.shape()))
    return standin::fail(cudaErrorInvalidConfiguration);
  try {
    launchAnnotated(clauses, request.function, request.shape(), request.arguments);
  } catch (const Error &error) {
    if (!kernel.onCpu || !settings().error.empty() || isForkedChild())
      throw;
    std::fprintf(stderr, "memcuda: error: %s\n", error.what());
    bool isAssertion = std::strstr(error.what(), "ssertion") != nullptr;
    hooks::failNextWait(isAssertion ? cudaErrorAssert : cudaErrorLaunchFailure);
  }
  return cudaSuccess;
}

/// Under `--memcuda-auto`, a launch on device memory keeps CUDA's timing and CUDA's errors. Returns
/// nothing if it takes the route of an annotated one.
std::optional<cudaError_t> launchUnchanged(const Request &request, const abi::Clauses &clauses) {
  const Kernel *kernel = registry::findKernel(request.function);
  if (!kernel)
    return request.launchPlainly(clauses.stream);
  if (clauses.pipeline || tasks::isCollecting() ||
      reachesHostMemory(*kernel->table, request.arguments))
    return std::nullopt;
  if (!hooks::usesCuda())
    return launchWithoutGpu(request, clauses, *kernel);
  cudaError_t status = request.launchPlainly(clauses.stream);
  if (status == cudaSuccess)
    recordOf(clauses.site)
        .add({.launches = 1, .chunks = 1, .blocksOnGpu = volume(request.shape().grid)});
  return status;
}

/// `defaultStream` is what a null stream means in the caller's file.
cudaError_t launchKernel(const Request &request, cudaStream_t stream, cudaStream_t defaultStream) {
  abi::Clauses *clauses = clausesOfToken(stream);
  if (!clauses) {
    const Kernel *kernel = registry::findUnannotatedKernel(request.function);
    if (!kernel)
      return request.launchPlainly(stream);
    return launchKernel(
        request, abi::Launch({"", 0, 0, kernel->table->name.c_str()}).automatic().stream(stream),
        defaultStream);
  }
  if (!clauses->stream)
    clauses->stream = defaultStream;
  if (clauses->isAutomatic)
    if (std::optional<cudaError_t> status = launchUnchanged(request, *clauses))
      return *status;
  launchAnnotated(*clauses, request.function, request.shape(), request.arguments);
  return cudaSuccess;
}

} // namespace
} // namespace memcuda

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA and the linker choose these names.
extern "C" {

memcuda::RealLaunch __real_cudaLaunchKernel;
memcuda::RealLaunch __real_cudaLaunchKernel_ptsz;
void __real___cudaRegisterFunction(void **, const char *, char *, const char *, int, uint3 *,
                                   uint3 *, dim3 *, dim3 *, int *);
void __real___cudaRegisterVar(void **, char *, char *, const char *, int, size_t, int, int);
void __real___cudaRegisterManagedVar(void **, void **, char *, const char *, int, size_t, int, int);
char __real___cudaInitModule(void **);

void __wrap___cudaRegisterFunction(void **module, const char *function, char *deviceFunction,
                                   const char *symbol, int threadLimit, uint3 *thread, uint3 *block,
                                   dim3 *blockSize, dim3 *gridSize, int *warpSize) {
  memcuda::registry::addFunction(module, function, symbol);
  __real___cudaRegisterFunction(module, function, deviceFunction, symbol, threadLimit, thread,
                                block, blockSize, gridSize, warpSize);
}

void __wrap___cudaRegisterVar(void **module, char *variable, char *deviceAddress,
                              const char *symbol, int isExtern, size_t bytes, int isConstant,
                              int isGlobal) {
  memcuda::registry::addVariable(module, variable, symbol);
  __real___cudaRegisterVar(module, variable, deviceAddress, symbol, isExtern, bytes, isConstant,
                           isGlobal);
}

void __wrap___cudaRegisterManagedVar(void **module, void **slot, char *deviceAddress,
                                     const char *symbol, int isExtern, size_t bytes, int isConstant,
                                     int isGlobal) {
  memcuda::registry::addManagedVariable(module, slot, symbol);
  __real___cudaRegisterManagedVar(module, slot, deviceAddress, symbol, isExtern, bytes, isConstant,
                                  isGlobal);
}

// Host code calls this before it first touches a managed variable.
char __wrap___cudaInitModule(void **module) {
  using namespace memcuda;
  if (hooks::usesCuda())
    return __real___cudaInitModule(module);
  for (std::span<std::byte> storage : registry::bindManagedVariables(module))
    standin::addressMap().adopt(standin::Origin::Managed, storage);
  return 1;
}

cudaError_t __wrap_cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                                    size_t sharedBytes, cudaStream_t stream) {
  return memcuda::launchKernel(
      {__real_cudaLaunchKernel, function, grid, block, arguments, sharedBytes}, stream,
      cudaStreamLegacy);
}

cudaError_t __wrap_cudaLaunchKernel_ptsz(const void *function, dim3 grid, dim3 block,
                                         void **arguments, size_t sharedBytes,
                                         cudaStream_t stream) {
  return memcuda::launchKernel(
      {__real_cudaLaunchKernel_ptsz, function, grid, block, arguments, sharedBytes}, stream,
      cudaStreamPerThread);
}

// nvcc's stubs trade their function for a handle, which needs a driver. They only pass it on to
// the calls below, so the function itself serves as the handle.
cudaError_t __wrap___cudaGetKernel(const void **handle, const void *function) {
  *handle = function;
  return cudaSuccess;
}

[[gnu::alias("__wrap_cudaLaunchKernel")]] memcuda::RealLaunch __wrap___cudaLaunchKernel;
[[gnu::alias("__wrap_cudaLaunchKernel_ptsz")]] memcuda::RealLaunch __wrap___cudaLaunchKernel_ptsz;
}
// NOLINTEND(bugprone-reserved-identifier)
