#pragma once

#include <cuda_runtime.h>

#if CUDART_VERSION < 13000
#define cudaMemPrefetchAsync cudaMemPrefetchAsync_v2
#endif

namespace bench {

/// Migrates the first `count` elements of some managed arrays, in the default stream.
struct Prefetch {
  template <class... T> static void toGpu(size_t count, const T *...arrays) {
    (cudaMemPrefetchAsync(arrays, count * sizeof(T), {cudaMemLocationTypeDevice, 0}, 0), ...);
  }
  template <class... T> static void toHost(size_t count, const T *...arrays) {
    (cudaMemPrefetchAsync(arrays, count * sizeof(T), {cudaMemLocationTypeHost, 0}, 0), ...);
  }
};

} // namespace bench
