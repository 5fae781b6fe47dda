#include "test/unit/footprint/Compile.h"

#include "rewriter/accesses/KernelAnalysis.h"
#include "rewriter/accesses/Prepare.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"

#include <stdexcept>

namespace memcuda::test {
namespace {

constexpr std::string_view declarations = R"(
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#include <__clang_cuda_builtin_vars.h>
using size_t = unsigned long;
struct alignas(16) float4 { float x, y, z, w; };
template <class T> __device__ T min(T a, T b) { return b < a ? b : a; }
template <class T> __device__ T max(T a, T b) { return a < b ? b : a; }
#line 1
)";

} // namespace

std::vector<abi::KernelTable> compileKernels(std::string_view source) {
  llvm::SmallString<128> path;
  int descriptor = 0;
  if (std::error_code error = llvm::sys::fs::createTemporaryFile("kernels", "cu", descriptor, path))
    throw std::system_error(error);
  llvm::FileRemover remover(path);
  llvm::raw_fd_ostream(descriptor, /*shouldClose=*/true) << declarations << source;

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  std::optional<DeviceModule> module = compileDeviceSide({.path = path.str().str()}, stream);
  if (!module)
    throw std::runtime_error(messages);
  if (!module->unread.empty())
    throw std::runtime_error("a function has an error:\n" + std::string(source));
  prepareDeviceModule(*module->module);
  abi::UnitTable unit;
  for (const DeviceKernel &kernel : module->kernels)
    unit.kernels.push_back(analyseKernel(*module, kernel));
  return abi::decode(abi::encode(unit)).kernels;
}

} // namespace memcuda::test
