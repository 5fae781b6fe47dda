#pragma once

#include <cuda_runtime.h>

namespace bench {

template <class T> class DeviceArray {
public:
  explicit DeviceArray(int count) { cudaMalloc(&elements, count * sizeof(T)); }
  ~DeviceArray() { cudaFree(elements); }
  DeviceArray(const DeviceArray &) = delete;
  DeviceArray &operator=(const DeviceArray &) = delete;
  operator T *() const { return elements; }

private:
  T *elements = nullptr;
};

} // namespace bench
