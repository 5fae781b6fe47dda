// Queues and markers as CUDA's streams and events.
#pragma once

#include "runtime/devices/Gpu.h"

#include <cuda.h>
#include <driver_types.h>

namespace memcuda {

class CudaMarker : public Marker {
public:
  /// It counts as reached until its event is recorded.
  CudaMarker();
  ~CudaMarker() override;
  CudaMarker(const CudaMarker &) = delete;
  CudaMarker &operator=(const CudaMarker &) = delete;

  bool isReached() override;
  void wait() override;

  cudaEvent_t event = nullptr;
};

/// Finds the copy of a kernel that runs a part of its grid.
class Twins {
public:
  virtual ~Twins() = default;
  virtual CUfunction twinOf(const Kernel &kernel) = 0;
};

/// A queue with a stream of its own.
std::unique_ptr<Queue> makeCudaQueue(Twins &twins);
std::unique_ptr<Queue> makeCudaQueue(Twins &twins, ProgramStream stream);

} // namespace memcuda
