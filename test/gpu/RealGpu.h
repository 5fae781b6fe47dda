#pragma once

#include <dlfcn.h>

/// Whether the driver is installed and has a card. The CUDA runtime cannot say: in a program that
/// memcuda links, it reports a device either way.
inline bool hasRealGpu() {
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver)
    return false;
  auto initialize = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  auto countDevices = reinterpret_cast<int (*)(int *)>(dlsym(driver, "cuDeviceGetCount"));
  int devices = 0;
  return initialize(0) == 0 && countDevices(&devices) == 0 && devices > 0;
}
