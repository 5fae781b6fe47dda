#include "samples/bench/Limits.h"

#include "samples/bench/Cores.h"

#include <cstring>

namespace bench {
namespace {

double bestRate(size_t bytes, int runs, const std::function<void()> &work) {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (int run = 0; run <= runs; ++run) {
    Clock::time_point start = Clock::now();
    work();
    checkCuda(cudaDeviceSynchronize(), "measuring the link");
    std::chrono::duration<double, std::milli> time = Clock::now() - start;
    best = std::max(best, static_cast<double>(bytes) / time.count());
  }
  return best;
}

} // namespace

double Rates::linkTime(const Times &sample) const {
  auto sent = static_cast<double>(sample.inputBytes);
  auto fetched = static_cast<double>(sample.bytes - sample.inputBytes);
  double overlapped = std::min(sent, fetched);
  return overlapped / bothWays + (sent - overlapped) / up + (fetched - overlapped) / down;
}

double Rates::memoryTime(const Times &sample) const {
  return static_cast<double>(sample.bytes) / memory;
}

Rates measureRates(const Options &options) {
  int bytes = scaled(2000 << 20, options.scale);
  Data data(Memory::PinnedByMemcuda);
  char *from = data.blank<char>(bytes), *to = data.blank<char>(bytes);
  data.reset();
  DeviceArray<char> uploaded(bytes), downloaded(bytes);
  cudaStream_t upward = nullptr, downward = nullptr;
  checkCuda(cudaStreamCreate(&upward), "creating a stream");
  checkCuda(cudaStreamCreate(&downward), "creating a stream");

  auto upload = [&] { cudaMemcpyAsync(uploaded, from, bytes, cudaMemcpyHostToDevice, upward); };
  auto download = [&] { cudaMemcpyAsync(to, downloaded, bytes, cudaMemcpyDeviceToHost, downward); };
  auto both = [&] {
    upload();
    download();
  };
  // Each core reads its part several times, which makes up for starting its thread.
  constexpr int sweeps = 8;
  auto read = [&] {
    inParallel(bytes, [&](int begin, int end) {
      for (int sweep = 0; sweep < sweeps; ++sweep)
        if (std::memchr(from + begin, sweep + 1, end - begin))
          throw std::runtime_error("the blank array has changed");
    });
  };
  return {bestRate(bytes, options.runs, upload), bestRate(bytes, options.runs, download),
          bestRate(bytes, options.runs, both), sweeps * bestRate(bytes, options.runs, read)};
}

} // namespace bench
