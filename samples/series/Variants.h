#pragma once

#include "Series.h"
#include "samples/bench/OpenAccLoops.h"
#include "samples/bench/Sample.h"

namespace bench::series {

inline void plain(Timer &timer, const float *x, float *y, int n) {
  DeviceArray<float> deviceX(n), deviceY(n);
  while (timer.next()) {
    cudaMemcpy(deviceX, x, n * sizeof(float), cudaMemcpyHostToDevice);
    sumEachSeries<<<(n + 255) / 256, 256>>>(deviceX, deviceY, n);
    cudaMemcpy(y, deviceY, n * sizeof(float), cudaMemcpyDeviceToHost);
  }
}

inline void managed(Timer &timer, const float *x, float *y, int n) {
  while (timer.next()) {
    Prefetch::toGpu(n, x, y);
    sumEachSeries<<<(n + 255) / 256, 256>>>(x, y, n);
    Prefetch::toHost(n, y);
    cudaDeviceSynchronize();
  }
}

inline void streams(Timer &timer, Pipeline &pipeline, const float *x, float *y, int n) {
  DeviceArray<float> deviceX(n), deviceY(n);
  while (timer.next()) {
    for (auto [first, count] : pipeline.cut(n)) {
      pipeline.upload(deviceX, x, first, count);
      sumEachSeries<<<(count + 255) / 256, 256, 0, pipeline.afterUploads()>>>(
          deviceX + first, deviceY + first, count);
      pipeline.download(y, deviceY, first, count);
    }
    cudaDeviceSynchronize();
  }
}

inline void zeroCopy(Timer &timer, const float *x, float *y, int n) {
  while (timer.next()) {
    sumEachSeries<<<(n + 255) / 256, 256>>>(x, y, n);
    cudaDeviceSynchronize();
  }
}

inline void openAcc(Timer &timer, const float *x, float *y, int n) {
  while (timer.next())
    openacc::sumEachSeries(x, y, n);
}

inline void annotated(Timer &timer, const float *x, float *y, int n) {
  while (timer.next()) {
#pragma memcuda launch
    sumEachSeries<<<(n + 255) / 256, 256>>>(x, y, n);
  }
}

inline void adaptive(Timer &timer, const float *x, float *y, int n) {
  while (timer.next()) {
#pragma memcuda launch
    sumEachSeries<<<(n + 255) / 256, 256>>>(x, y, n);
  }
}

inline Variants setUp(Data &data, double scale) {
  int n = scaled(128 << 20, scale);
  const float *x = data.input(n, Uniform{1, 0, 5});
  float *y = data.output(n, [=](int i) { return sumSeries(x[i]); }, /*checkEvery=*/31);
  auto bind = bindArguments(x, y, n);
  return {bind(plain),     bind(managed),  bind(streams), bind(zeroCopy),
          bind(annotated), bind(adaptive), bind(openAcc)};
}

} // namespace bench::series
