#pragma once

#include "samples/bench/helpers/DeviceArray.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace bench {

/// Overlaps transfers of pinned memory with kernels. Each direction has its own stream, so neither
/// copy engine ever waits for the other. Kernels take turns between two streams, so that one can
/// fill the GPU while the last blocks of another finish.
class Pipeline {
public:
  explicit Pipeline(int pieces) : pieces(pieces) {
    for (cudaStream_t *stream : {&uploads, &kernels, &otherKernels, &downloads})
      cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  }
  ~Pipeline() {
    for (cudaStream_t stream : {uploads, kernels, otherKernels, downloads})
      cudaStreamDestroy(stream);
    cudaEventDestroy(event);
  }
  Pipeline(const Pipeline &) = delete;
  Pipeline &operator=(const Pipeline &) = delete;

  /// The first item and the number of items in each piece.
  std::vector<std::pair<int, int>> cut(int items) const {
    std::vector<std::pair<int, int>> ranges;
    for (int first = 0, size = (items + pieces - 1) / pieces; first < items; first += size)
      ranges.emplace_back(first, std::min(size, items - first));
    return ranges;
  }

  template <class T> void upload(DeviceArray<T> &to, const T *from, int first, int count) {
    cudaMemcpyAsync(to + first, from + first, count * sizeof(T), cudaMemcpyHostToDevice, uploads);
  }

  /// The stream for the next kernel, which will wait for all uploads so far.
  cudaStream_t afterUploads() {
    std::swap(kernels, otherKernels);
    order(uploads, kernels);
    return kernels;
  }

  /// Copies once the latest kernel has finished.
  template <class T> void download(T *to, DeviceArray<T> &from, int first, int count) {
    order(kernels, downloads);
    cudaMemcpyAsync(to + first, from + first, count * sizeof(T), cudaMemcpyDeviceToHost, downloads);
  }

private:
  void order(cudaStream_t earlier, cudaStream_t later) {
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event);
  }

  int pieces;
  cudaStream_t uploads{}, kernels{}, otherKernels{}, downloads{};
  cudaEvent_t event{};
};

} // namespace bench
