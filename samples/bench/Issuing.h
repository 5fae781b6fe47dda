// The host's time for a launch whose data is already on the GPU.
#pragma once

#include "samples/bench/Residency.h"
#include "samples/vector_add/VectorAdd.h"

namespace bench::issuing {

constexpr int length = 1024;
/// Far fewer than fill CUDA's queue, which would make the host wait for the GPU.
constexpr int launchesPerBatch = 100;
constexpr int batches = 6;

/// The microseconds per launch in the best batch. The first is never that: it has the uploads.
class BatchTimer {
public:
  void start() { started = std::chrono::steady_clock::now(); }
  void stop() {
    std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - started;
    best = std::fmin(best, time.count() / launchesPerBatch);
  }

  double best = INFINITY;

private:
  std::chrono::steady_clock::time_point started;
};

inline double plain(const float *ones, float *a, float *b, cudaStream_t stream) {
  DeviceArray<float> deviceOnes(length), deviceA(length), deviceB(length);
  cudaMemcpy(deviceOnes, ones, length * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpy(deviceA, a, length * sizeof(float), cudaMemcpyHostToDevice);
  float *from = deviceA, *to = deviceB;
  BatchTimer timer;
  for (int batch = 0; batch < batches; ++batch) {
    timer.start();
    for (int i = 0; i < launchesPerBatch; ++i, std::swap(from, to))
      add<<<length / 256, 256, 0, stream>>>(deviceOnes, from, to, length);
    timer.stop();
    cudaStreamSynchronize(stream);
  }
  cudaMemcpy(a, deviceA, length * sizeof(float), cudaMemcpyDeviceToHost);
  cudaMemcpy(b, deviceB, length * sizeof(float), cudaMemcpyDeviceToHost);
  return timer.best;
}

inline double unasked(const float *ones, float *a, float *b, cudaStream_t stream) {
  BatchTimer timer;
  for (int batch = 0; batch < batches; ++batch) {
    timer.start();
    for (int i = 0; i < launchesPerBatch; ++i, std::swap(a, b))
#pragma memcuda launch
      add<<<length / 256, 256, 0, stream>>>(ones, a, b, length);
    timer.stop();
    cudaStreamSynchronize(stream);
  }
  return timer.best;
}

inline double kept(const float *ones, float *a, float *b, cudaStream_t stream) {
  double time = 0;
#pragma memcuda data keep(ones[0 : length], a[0 : length], b[0 : length])
  time = unasked(ones, a, b, stream);
  return time;
}

inline double measure(Issuer issuer, cudaStream_t stream) {
  memcuda::vector<float> ones(length, 1), a(length), b(length);
  auto *variant = issuer == Issuer::Plain ? plain : issuer == Issuer::Kept ? kept : unasked;
  double time = variant(ones.data(), a.data(), b.data(), stream);
  checkCuda(cudaGetLastError(), "a CUDA call failed");
  constexpr float sum = batches * launchesPerBatch;
  require(a == memcuda::vector<float>(length, sum) && b == memcuda::vector<float>(length, sum - 1),
          "a sum is wrong");
  return time;
}

} // namespace bench::issuing
