#pragma once

#include "BlackScholes.h"
#include "samples/bench/OpenAccLoops.h"
#include "samples/bench/Sample.h"

namespace bench::black_scholes {

inline void plain(Timer &timer, const float *spot, const float *strike, const float *years,
                  float *call, float *put, int n) {
  DeviceArray<float> deviceSpot(n), deviceStrike(n), deviceYears(n), deviceCall(n), devicePut(n);
  while (timer.next()) {
    cudaMemcpy(deviceSpot, spot, n * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(deviceStrike, strike, n * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemcpy(deviceYears, years, n * sizeof(float), cudaMemcpyHostToDevice);
    priceOptions<<<(n + 255) / 256, 256>>>(deviceSpot, deviceStrike, deviceYears, deviceCall,
                                           devicePut, n);
    cudaMemcpy(call, deviceCall, n * sizeof(float), cudaMemcpyDeviceToHost);
    cudaMemcpy(put, devicePut, n * sizeof(float), cudaMemcpyDeviceToHost);
  }
}

inline void managed(Timer &timer, const float *spot, const float *strike, const float *years,
                    float *call, float *put, int n) {
  while (timer.next()) {
    Prefetch::toGpu(n, spot, strike, years, call, put);
    priceOptions<<<(n + 255) / 256, 256>>>(spot, strike, years, call, put, n);
    Prefetch::toHost(n, call, put);
    cudaDeviceSynchronize();
  }
}

inline void streams(Timer &timer, Pipeline &pipeline, const float *spot, const float *strike,
                    const float *years, float *call, float *put, int n) {
  DeviceArray<float> deviceSpot(n), deviceStrike(n), deviceYears(n), deviceCall(n), devicePut(n);
  while (timer.next()) {
    for (auto [first, count] : pipeline.cut(n)) {
      pipeline.upload(deviceSpot, spot, first, count);
      pipeline.upload(deviceStrike, strike, first, count);
      pipeline.upload(deviceYears, years, first, count);
      priceOptions<<<(count + 255) / 256, 256, 0, pipeline.afterUploads()>>>(
          deviceSpot + first, deviceStrike + first, deviceYears + first, deviceCall + first,
          devicePut + first, count);
      pipeline.download(call, deviceCall, first, count);
      pipeline.download(put, devicePut, first, count);
    }
    cudaDeviceSynchronize();
  }
}

inline void zeroCopy(Timer &timer, const float *spot, const float *strike, const float *years,
                     float *call, float *put, int n) {
  while (timer.next()) {
    priceOptions<<<(n + 255) / 256, 256>>>(spot, strike, years, call, put, n);
    cudaDeviceSynchronize();
  }
}

inline void openAcc(Timer &timer, const float *spot, const float *strike, const float *years,
                    float *call, float *put, int n) {
  while (timer.next())
    openacc::priceOptions(spot, strike, years, call, put, n);
}

inline void annotated(Timer &timer, const float *spot, const float *strike, const float *years,
                      float *call, float *put, int n) {
  while (timer.next()) {
#pragma memcuda launch
    priceOptions<<<(n + 255) / 256, 256>>>(spot, strike, years, call, put, n);
  }
}

inline void adaptive(Timer &timer, const float *spot, const float *strike, const float *years,
                     float *call, float *put, int n) {
  while (timer.next()) {
#pragma memcuda launch
    priceOptions<<<(n + 255) / 256, 256>>>(spot, strike, years, call, put, n);
  }
}

inline Variants setUp(Data &data, double scale) {
  int n = scaled(64 << 20, scale);
  const float *spot = data.input(n, Uniform{1, 5, 30});
  const float *strike = data.input(n, Uniform{2, 5, 30});
  const float *years = data.input(n, Uniform{3, 0.25f, 10});
  auto price = [=](int i) { return priceOption(spot[i], strike[i], years[i]); };
  float *call = data.output(n, [=](int i) { return price(i).call; }, /*checkEvery=*/7);
  float *put = data.output(n, [=](int i) { return price(i).put; }, /*checkEvery=*/7);
  auto bind = bindArguments(spot, strike, years, call, put, n);
  return {bind(plain),     bind(managed),  bind(streams), bind(zeroCopy),
          bind(annotated), bind(adaptive), bind(openAcc)};
}

} // namespace bench::black_scholes
