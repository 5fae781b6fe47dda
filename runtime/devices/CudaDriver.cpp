#include "runtime/devices/CudaDriver.h"

#include "runtime/devices/CudaGpu.h"

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace memcuda {
namespace {

template <class Function> void lookUp(const char *name, Function &function) {
  constexpr unsigned oldestVersion = 12000;
  void *address = nullptr;
  checkCuda(cudaGetDriverEntryPointByVersion(name, &address, oldestVersion, cudaEnableLegacyStream),
            "looking up a driver function");
  if (!address)
    throw std::runtime_error(std::string("the CUDA driver has no ") + name);
  function = reinterpret_cast<Function>(address);
}

CudaDriver loadDriver() {
  CudaDriver driver{};
  lookUp("cuGetErrorString", driver.getErrorString);
  lookUp("cuPointerGetAttributes", driver.pointerGetAttributes);
  lookUp("cuFuncGetModule", driver.funcGetModule);
  lookUp("cuFuncGetAttribute", driver.funcGetAttribute);
  lookUp("cuFuncSetAttribute", driver.funcSetAttribute);
  lookUp("cuModuleGetFunction", driver.moduleGetFunction);
  lookUp("cuLaunchKernel", driver.launchKernel);
  return driver;
}

} // namespace

void CudaDriver::check(CUresult status, const char *doing) const {
  if (status == CUDA_SUCCESS)
    return;
  const char *text = nullptr;
  getErrorString(status, &text);
  throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " +
                           (text ? text : "unknown error"));
}

const CudaDriver &cudaDriver() {
  static const CudaDriver driver = loadDriver();
  return driver;
}

} // namespace memcuda
