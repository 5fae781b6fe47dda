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

class CudaClock;
namespace tuning {
class Tuner;
}

/// What a queue needs of its GPU: the driver's handles for kernels, its clock and its tuner.
class Functions {
public:
  virtual ~Functions() = default;
  virtual CUfunction originalOf(const Kernel &kernel) = 0;
  /// The copy with that suffix: its twin or its gated one. Null if there is none.
  virtual CUfunction copyOf(const Kernel &kernel, std::string_view suffix) = 0;

  virtual int gpuNumber() const = 0;
  virtual CudaClock &clock() = 0;
  virtual tuning::Tuner &tuner() = 0;
};

/// A queue with a stream of its own.
std::unique_ptr<Queue> makeCudaQueue(Functions &functions);
std::unique_ptr<Queue> makeCudaQueue(Functions &functions, ProgramStream stream);
std::unique_ptr<Queue> makeCudaLane(Functions &functions, bool isUrgent);

} // namespace memcuda
