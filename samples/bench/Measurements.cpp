#include "samples/bench/Measurements.h"

#include "runtime/support/Placement.h"
#include "samples/bench/Cores.h"
#include "samples/bench/OpenAccLoops.h"

#include <cstdio>

namespace bench {

using namespace memcuda::placement;

namespace {

/// A sample's problem in one kind of memory.
class Trial {
public:
  Trial(const Sample &sample, Memory memory, const Options &options)
      : data(memory), variants(sample.setUp(data, options.scale)), runs(options.runs) {}

  /// Names the variant before it runs, so that a failure follows its name.
  template <class Variant, class... Tools>
  Timer time(const std::string &label, Variant Variants::*variant, Tools &...tools) {
    std::fprintf(stderr, "  %-24s", label.c_str());
    Timer timer(data, runs);
    (variants.*variant)(timer, tools...);
    std::fprintf(stderr, "%10.2f ms\n", timer.medianMilliseconds());
    return timer;
  }

  void warmUp(int launches) {
    Timer timer(data, launches - 1);
    variants.annotated(timer);
  }

  size_t bytes() const { return data.bytes(); }
  size_t inputBytes() const { return data.inputBytes(); }
  bool hasZeroCopy() const { return variants.zeroCopy != nullptr; }
  bool hasOpenAcc() const { return variants.openAcc && openacc::findsGpu(); }

private:
  Data data;
  Variants variants;
  int runs;
};

void measurePageable(const Sample &sample, const Options &options, Times &times) {
  Trial trial(sample, Memory::Pageable, options);
  times.bytes = trial.bytes();
  times.inputBytes = trial.inputBytes();
  Timer annotated = trial.time("memcuda", &Variants::annotated);
  times.cold = annotated.firstMilliseconds();
  times.pageable = annotated.medianMilliseconds();
  if (options.baselines)
    times.plain = trial.time("plain", &Variants::plain).medianMilliseconds();
  if (options.baselines && trial.hasOpenAcc())
    times.openAcc = trial.time("OpenACC", &Variants::openAcc).medianMilliseconds();
}

void measurePinned(const Sample &sample, const Options &options, Times &times) {
  Trial trial(sample, Memory::PinnedByMemcuda, options);
  // The first launches try copies against zero-copy.
  trial.warmUp(3);
  times.pinned = trial.time("memcuda, pinned", &Variants::annotated).medianMilliseconds();
}

void measureExpert(const Sample &sample, const Options &options, Times &times) {
  Trial trial(sample, Memory::Pinned, options);
  for (int pieces : expertPieces) {
    Pipeline pipeline(pieces);
    std::string label = "streams, " + std::to_string(pieces) + " pieces";
    Timer timer = trial.time(label, &Variants::streams, pipeline);
    times.streams = std::fmin(times.streams, timer.medianMilliseconds());
  }
  if (trial.hasZeroCopy())
    times.zeroCopy = trial.time("zero-copy", &Variants::zeroCopy).medianMilliseconds();
}

void measureManaged(const Sample &sample, const Options &options, Times &times) {
  Trial trial(sample, Memory::Managed, options);
  times.managed = trial.time("managed", &Variants::managed).medianMilliseconds();
}

Latency measureLatency(size_t arrayBytes, const Options &options) {
  // Short runs are noisy, and cheap.
  constexpr int moreRuns = 9;
  Data data(Memory::Pageable);
  Variants variants = setUpLatency(data, arrayBytes / sizeof(float));
  auto median = [&](const std::function<void(Timer &)> &variant, std::optional<double> cpuShare) {
    setCpuShare(cpuShare);
    Timer timer(data, options.runs * moreRuns);
    variant(timer);
    return timer.medianMilliseconds();
  };
  return {.arrayBytes = arrayBytes,
          .plain = options.baselines ? median(variants.plain, 0) : unmeasured,
          .annotated = median(variants.annotated, 0),
          .adaptive = median(variants.adaptive, std::nullopt)};
}

} // namespace

Machine describeMachine() {
  cudaDeviceProp properties{};
  checkCuda(cudaGetDeviceProperties(&properties, 0), "asking for the GPU's name");
  return {.gpu = std::to_array(properties.name), .cores = usableCores()};
}

Times measureSample(const Sample &sample, const Options &options) {
  // No variant pays for the context, not even in the cold run.
  checkCuda(cudaFree(nullptr), "starting CUDA");
  setCpuShare(0);
  Times times;
  measurePageable(sample, options, times);
  measurePinned(sample, options, times);
  if (options.baselines) {
    measureExpert(sample, options, times);
    measureManaged(sample, options, times);
  }
  return times;
}

Latencies measureLatencies(const Options &options) {
  constexpr size_t smallest = 4 << 10, largest = 64 << 20;
  Latencies latencies;
  size_t bytes = smallest;
  for (Latency &latency : latencies) {
    latency = measureLatency(bytes, options);
    bytes *= 4;
    if (bytes > largest * options.scale)
      break;
  }
  return latencies;
}

} // namespace bench
