#include "samples/bench/Residency.h"

#include "runtime/support/Placement.h"

#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>

namespace bench {

using namespace memcuda::placement;

namespace {

using Clock = std::chrono::steady_clock;
using Version = Solver::Version;

double milliseconds(Clock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

template <class Work> double millisecondsOf(Work work) {
  Clock::time_point start = Clock::now();
  work();
  return milliseconds(Clock::now() - start);
}

struct Run {
  double whole;
  Laps laps;
};

Run runOnce(Solver &solver, Version version) {
  Run run{};
  solver.reset(version);
  run.whole = millisecondsOf([&] { solver.run(version, run.laps); });
  checkCuda(cudaGetLastError(), "a CUDA call failed");
  solver.check();
  return run;
}

template <class Measure> double medianOver(const std::vector<Run> &runs, Measure measure) {
  std::vector<double> values(runs.size());
  std::ranges::transform(runs, values.begin(), measure);
  return median(values);
}

double stepMilliseconds(const std::vector<Run> &runs) {
  const Laps &any = runs.front().laps;
  int last = any.count - 2;
  double sum = 0;
  for (int lap = 1; lap <= last; ++lap)
    sum += medianOver(runs, [&](const Run &run) {
      return milliseconds(run.laps.times[lap] - run.laps.times[lap - 1]);
    });
  return sum / (any.stepsDone[last] - any.stepsDone[0]);
}

/// The first number of that name in a file of MEMCUDA_STATS, which is the total.
size_t statistic(const std::string &file, const std::string &name) {
  std::ifstream text(file);
  size_t value = 0;
  for (std::string word; text >> word;)
    if (word == '"' + name + "\":" && text >> value)
      return value;
  throw std::runtime_error("the statistics have no " + name);
}

/// Runs this program again, since memcuda reads its variables only once.
std::pair<size_t, double> runProbe(const Sample &sample, const Options &options) {
  std::array<char, 256> command{};
  std::snprintf(command.data(), command.size(), "/proc/%d/exe --probe --runs %d --scale %.17g %s",
                getpid(), options.runs, options.scale, std::string(sample.name).c_str());
  // NOLINTNEXTLINE(bugprone-command-processor): none of the words comes from outside.
  FILE *output = popen(command.data(), "r");
  require(output != nullptr, "cannot start a process");
  std::array<char, 64> line{};
  bool answered = std::fgets(line.data(), line.size(), output) != nullptr;
  require(pclose(output) == 0 && answered, "the measuring process failed");
  char *rest = nullptr;
  size_t bytes = std::strtoull(line.data(), &rest, 10);
  return {bytes, std::strtod(rest, nullptr)};
}

} // namespace

SolverTimes measureSolver(const SolverSample &sample, const Options &options) {
  std::unique_ptr<Solver> solver = sample.setUp(options.scale);
  std::vector<Version> versions;
  for (Version version : {Version::Twin, Version::Pinned, Version::Pageable})
    if (solver->has(version) && (options.baselines || version != Version::Twin))
      versions.push_back(version);

  SolverTimes times = {.bytes = solver->bytes()};
  for (Version version : versions) {
    Laps laps = runOnce(*solver, version).laps;
    int steps = laps.stepsDone[laps.count - 1];
    require(times.steps == 0 || times.steps == steps, "the versions take different steps");
    times.steps = steps;
  }

  std::array<std::vector<Run>, 3> runs;
  for (int round = 0; round < options.runs; ++round) {
    for (Version version : versions)
      runs[size_t(version)].push_back(runOnce(*solver, version));
    // None always comes first.
    std::ranges::rotate(versions, versions.begin() + 1);
  }
  for (Version version : versions) {
    auto index = size_t(version);
    times.whole[index] = medianOver(runs[index], [](const Run &run) { return run.whole; });
    times.step[index] = stepMilliseconds(runs[index]);
  }
  return times;
}

IssuingTimes measureIssuing(const Options &options) {
  // Short runs are noisy, and cheap.
  constexpr int moreRuns = 5;
  // So small a launch would run on the CPU.
  setCpuShare(0);
  std::array<cudaStream_t, 2> streams = {};
  checkCuda(cudaStreamCreate(&streams[1]), "creating a stream");
  IssuingTimes times;
  for (size_t stream = 0; stream < streams.size(); ++stream) {
    std::array<std::vector<double>, 3> taken;
    for (int round = 0; round < options.runs * moreRuns; ++round)
      for (Issuer issuer : {Issuer::Plain, Issuer::Kept, Issuer::Unasked})
        taken[size_t(issuer)].push_back(options.baselines || issuer != Issuer::Plain
                                            ? timeIssuing(issuer, streams[stream])
                                            : unmeasured);
    std::ranges::transform(taken, times[stream].begin(), median);
  }
  return times;
}

PinningTimes measurePinning(const Options &options) {
  constexpr int mostRuns = 3, gibibyte = 1 << 30;
  const size_t bytes = scaled(gibibyte / 2, options.scale);
  memcuda::allocator<char> allocator;
  // The context and the threads are there before any timing.
  constexpr size_t warmUpBytes = 32 << 20;
  char *warmUp = allocator.allocate(warmUpBytes);

  std::vector<char *> blocks(std::min(options.runs, mostRuns));
  auto perGibibyte = [&](auto before, auto allocate) {
    std::vector<double> times;
    for (char *&block : blocks) {
      before(block);
      times.push_back(millisecondsOf([&] { allocate(block); }) * gibibyte / double(bytes));
      cudaPointerAttributes attributes{};
      checkCuda(cudaPointerGetAttributes(&attributes, block), "examining a block");
      require(attributes.type == cudaMemoryTypeHost, "a block is not pinned");
    }
    return median(times);
  };
  auto nothing = [](char *) {};
  auto allocate = [&](char *&block) { block = allocator.allocate(bytes); };
  auto deallocate = [&](char *block) { allocator.deallocate(block, bytes); };

  PinningTimes times;
  times.fresh = perGibibyte(nothing, allocate);
  times.recycled = perGibibyte(deallocate, allocate);
  std::ranges::for_each(blocks, deallocate);
  allocator.deallocate(warmUp, warmUpBytes);
  if (options.baselines) {
    times.mallocHost = perGibibyte(nothing, [&](char *&block) {
      checkCuda(cudaMallocHost(&block, bytes), "allocating pinned memory");
    });
    std::ranges::for_each(blocks, cudaFreeHost);
  }
  return times;
}

CappedTimes measureCapped(const Sample &sample, const Options &options) {
  CappedTimes times;
  unsetenv("MEMCUDA_GPU_MEMORY");
  std::tie(times.bytes, times.uncapped) = runProbe(sample, options);

  times.cap = times.bytes / 4;
  std::string file = std::filesystem::temp_directory_path() / "memcuda-XXXXXX";
  require(close(mkstemp(file.data())) == 0, "cannot make a temporary file");
  std::unique_ptr<const char, decltype(&unlink)> removal(file.c_str(), unlink);
  setenv("MEMCUDA_GPU_MEMORY", std::to_string(times.cap).c_str(), 1);
  setenv("MEMCUDA_STATS", file.c_str(), 1);
  times.capped = runProbe(sample, options).second;

  times.peak = statistic(file, "peak_gpu_bytes");
  require(times.peak <= times.cap, "the peak exceeds the cap");
  require(statistic(file, "blocks_on_cpu") == 0, "under the cap, blocks ran on the CPU");
  return times;
}

void probe(const Sample &sample, const Options &options) {
  Data data(Memory::Pageable);
  Variants variants = sample.setUp(data, options.scale);
  setCpuShare(0);
  Timer timer(data, options.runs);
  variants.annotated(timer);
  std::printf("%zu %g\n", data.bytes(), timer.medianMilliseconds());
}

} // namespace bench
