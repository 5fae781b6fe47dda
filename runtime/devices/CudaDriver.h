// The few driver functions that the runtime needs. They are looked up through the CUDA runtime, so
// that a program still starts where there is no driver.
#pragma once

#include <cuda.h>

namespace memcuda {

struct CudaDriver {
  decltype(&cuGetErrorString) getErrorString;
  decltype(&cuPointerGetAttributes) pointerGetAttributes;
  decltype(&cuFuncGetModule) funcGetModule;
  decltype(&cuFuncGetAttribute) funcGetAttribute;
  decltype(&cuFuncSetAttribute) funcSetAttribute;
  decltype(&cuModuleGetFunction) moduleGetFunction;
  decltype(&cuLaunchKernel) launchKernel;
  decltype(&cuCtxGetCurrent) contextGetCurrent;
  decltype(&cuCtxSetCurrent) contextSetCurrent;
  decltype(&cuDeviceTotalMem) deviceTotalMemory;
  decltype(&cuDeviceGetUuid) deviceUuid;

  decltype(&cuMemAddressReserve) addressReserve;
  decltype(&cuMemAddressFree) addressFree;
  decltype(&cuMemGetAllocationGranularity) memGranularity;
  decltype(&cuMemCreate) memCreate;
  decltype(&cuMemRelease) memRelease;
  decltype(&cuMemMap) memMap;
  decltype(&cuMemUnmap) memUnmap;
  decltype(&cuMemSetAccess) memSetAccess;

  decltype(&cuGraphCreate) graphCreate;
  decltype(&cuGraphDestroy) graphDestroy;
  decltype(&cuGraphAddKernelNode) graphAddKernelNode;
  decltype(&cuGraphInstantiateWithFlags) graphInstantiate;
  decltype(&cuGraphExecKernelNodeSetParams) graphSetKernelNode;
  decltype(&cuGraphExecDestroy) graphExecDestroy;
  decltype(&cuGraphLaunch) graphLaunch;

  /// Null before CUDA 12.5.
  CUresult (*contextRecordEvent)(CUcontext, CUevent);
  CUresult (*contextWaitEvent)(CUcontext, CUevent);

  /// For CudaClock. A launch needs none of these.
  struct Timing {
    decltype(&cuCtxPushCurrent) contextPush;
    decltype(&cuCtxPopCurrent) contextPop;
    decltype(&cuThreadExchangeStreamCaptureMode) exchangeCaptureMode;
    decltype(&cuStreamCreate) streamCreate;
    decltype(&cuStreamDestroy) streamDestroy;
    decltype(&cuStreamIsCapturing) streamIsCapturing;
    decltype(&cuStreamGetId) streamGetId;
    decltype(&cuEventCreate) eventCreate;
    decltype(&cuEventDestroy) eventDestroy;
    decltype(&cuEventRecord) eventRecord;
    decltype(&cuEventQuery) eventQuery;
    decltype(&cuEventElapsedTime) eventElapsedTime;
    bool isComplete;
  } timing;

  /// Throws if `status` is an error.
  void check(CUresult status, const char *doing) const;
};

const CudaDriver &cudaDriver();

/// Whether this thread has a context, or any GPU's primary one is active. It does not start CUDA.
bool processHasContext();

} // namespace memcuda
