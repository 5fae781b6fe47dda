#include "runtime/devices/CudaDriver.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/support/Failure.h"

#include <cuda_runtime_api.h>

#include <dlfcn.h>
#include <link.h>
#include <stdexcept>
#include <string>

namespace memcuda {
namespace {

/// Leaves `function` null if the driver is older than `version`.
template <class Function> void lookUpSince(unsigned version, const char *name, Function &function) {
  void *address = nullptr;
  if (succeeded(cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableLegacyStream)))
    function = reinterpret_cast<Function>(address);
}

template <class Function> void lookUp(const char *name, Function &function) {
  constexpr unsigned oldestVersion = 12000;
  lookUpSince(oldestVersion, name, function);
  if (!function)
    throw std::runtime_error(std::string("the CUDA driver has no ") + name);
}

void loadTiming(CudaDriver::Timing &calls) {
  lookUp("cuCtxPushCurrent", calls.contextPush);
  lookUp("cuCtxPopCurrent", calls.contextPop);
  lookUp("cuThreadExchangeStreamCaptureMode", calls.exchangeCaptureMode);
  lookUp("cuStreamCreate", calls.streamCreate);
  lookUp("cuStreamDestroy", calls.streamDestroy);
  lookUp("cuStreamIsCapturing", calls.streamIsCapturing);
  lookUp("cuStreamGetId", calls.streamGetId);
  lookUp("cuEventCreate", calls.eventCreate);
  lookUp("cuEventDestroy", calls.eventDestroy);
  lookUp("cuEventRecord", calls.eventRecord);
  lookUp("cuEventQuery", calls.eventQuery);
  lookUp("cuEventElapsedTime", calls.eventElapsedTime);
  calls.isComplete = true;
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
  lookUp("cuCtxGetCurrent", driver.contextGetCurrent);
  lookUp("cuCtxSetCurrent", driver.contextSetCurrent);
  lookUp("cuDeviceTotalMem", driver.deviceTotalMemory);
  lookUp("cuDeviceGetUuid", driver.deviceUuid);
  lookUp("cuMemAddressReserve", driver.addressReserve);
  lookUp("cuMemAddressFree", driver.addressFree);
  lookUp("cuMemGetAllocationGranularity", driver.memGranularity);
  lookUp("cuMemCreate", driver.memCreate);
  lookUp("cuMemRelease", driver.memRelease);
  lookUp("cuMemMap", driver.memMap);
  lookUp("cuMemUnmap", driver.memUnmap);
  lookUp("cuMemSetAccess", driver.memSetAccess);
  lookUp("cuGraphCreate", driver.graphCreate);
  lookUp("cuGraphDestroy", driver.graphDestroy);
  lookUp("cuGraphAddKernelNode", driver.graphAddKernelNode);
  lookUp("cuGraphInstantiateWithFlags", driver.graphInstantiate);
  lookUp("cuGraphExecKernelNodeSetParams", driver.graphSetKernelNode);
  lookUp("cuGraphExecDestroy", driver.graphExecDestroy);
  lookUp("cuGraphLaunch", driver.graphLaunch);
  lookUpSince(12050, "cuCtxRecordEvent", driver.contextRecordEvent);
  lookUpSince(12050, "cuCtxWaitEvent", driver.contextWaitEvent);
  failureOf([&] { loadTiming(driver.timing); });
  return driver;
}

bool isDriverLoaded() {
  // `dlopen` would search the disk for it.
  auto isDriver = [](dl_phdr_info *library, size_t, void *) {
    return std::string_view(library->dlpi_name).find("libcuda.so") != std::string_view::npos ? 1
                                                                                             : 0;
  };
  return dl_iterate_phdr(isDriver, nullptr) != 0;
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

bool processHasContext() {
  if (!isDriverLoaded())
    return false;
  static void *const library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  static const auto current =
      reinterpret_cast<decltype(&cuCtxGetCurrent)>(dlsym(library, "cuCtxGetCurrent"));
  static const auto stateOf = reinterpret_cast<decltype(&cuDevicePrimaryCtxGetState)>(
      dlsym(library, "cuDevicePrimaryCtxGetState"));
  if (!current || !stateOf)
    return true;
  CUcontext context = nullptr;
  CUresult status = current(&context);
  if (status != CUDA_SUCCESS || context)
    return status != CUDA_ERROR_NOT_INITIALIZED;
  unsigned flags = 0;
  int active = 0;
  for (CUdevice device = 0; !active && stateOf(device, &flags, &active) == CUDA_SUCCESS;)
    ++device;
  return active != 0;
}

} // namespace memcuda
