#pragma once

#include "VectorAdd.h"
#include "samples/bench/OpenAccLoops.h"
#include "samples/bench/Sample.h"

namespace bench::vector_add {

inline void plain(Timer &timer, const float *a, const float *b, float *c, int n) {
  DeviceArray<float> deviceA(n), deviceB(n), deviceC(n);
  while (timer.next()) {
    cudaMemcpy(deviceA, a, n * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(deviceB, b, n * sizeof(float), cudaMemcpyHostToDevice);
    add<<<(n + 255) / 256, 256>>>(deviceA, deviceB, deviceC, n);
    cudaMemcpy(c, deviceC, n * sizeof(float), cudaMemcpyDeviceToHost);
  }
}

inline void managed(Timer &timer, const float *a, const float *b, float *c, int n) {
  while (timer.next()) {
    Prefetch::toGpu(n, a, b, c);
    add<<<(n + 255) / 256, 256>>>(a, b, c, n);
    Prefetch::toHost(n, c);
    cudaDeviceSynchronize();
  }
}

inline void streams(Timer &timer, Pipeline &pipeline, const float *a, const float *b, float *c,
                    int n) {
  DeviceArray<float> deviceA(n), deviceB(n), deviceC(n);
  while (timer.next()) {
    for (auto [first, count] : pipeline.cut(n)) {
      pipeline.upload(deviceA, a, first, count);
      pipeline.upload(deviceB, b, first, count);
      add<<<(count + 255) / 256, 256, 0, pipeline.afterUploads()>>>(
          deviceA + first, deviceB + first, deviceC + first, count);
      pipeline.download(c, deviceC, first, count);
    }
    cudaDeviceSynchronize();
  }
}

inline void zeroCopy(Timer &timer, const float *a, const float *b, float *c, int n) {
  while (timer.next()) {
    add<<<(n + 255) / 256, 256>>>(a, b, c, n);
    cudaDeviceSynchronize();
  }
}

inline void openAcc(Timer &timer, const float *a, const float *b, float *c, int n) {
  while (timer.next())
    openacc::add(a, b, c, n);
}

inline void annotated(Timer &timer, const float *a, const float *b, float *c, int n) {
  while (timer.next()) {
#pragma memcuda launch
    add<<<(n + 255) / 256, 256>>>(a, b, c, n);
  }
}

inline void adaptive(Timer &timer, const float *a, const float *b, float *c, int n) {
  while (timer.next()) {
#pragma memcuda launch
    add<<<(n + 255) / 256, 256>>>(a, b, c, n);
  }
}

inline auto makeArguments(Data &data, int n) {
  const float *a = data.input(n, Uniform{1, 0, 1});
  const float *b = data.input(n, Uniform{2, 0, 1});
  float *c = data.output(n, [=](int i) { return a[i] + b[i]; });
  return bindArguments(a, b, c, n);
}

constexpr int fullLength = 128 << 20;

inline Variants setUpLength(Data &data, int n) {
  auto bind = makeArguments(data, n);
  return {bind(plain),     bind(managed),  bind(streams), bind(zeroCopy),
          bind(annotated), bind(adaptive), bind(openAcc)};
}

inline Variants setUp(Data &data, double scale) {
  return setUpLength(data, scaled(fullLength, scale));
}

} // namespace bench::vector_add
