// Times `tasks` beside other ways to run the same launches, and prints Markdown.
//
// usage: task_benchmark [small] [NAME...]
//
// A name is that of a mix, or `overhead`. `small` shrinks the work and leaves out plain CUDA, so
// that it runs without a GPU.
#include "../../runtime/support/Placement.h"
#include "../../test/gpu/RealGpu.h"
#include "Overhead.h"
#include "Variants.h"

#include <memcuda/memcuda.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <string>

namespace {

struct Mix {
  const char *name;
  std::vector<Kind> kinds;
};

struct Variant {
  std::function<void()> run;
  std::optional<double> cpuShare;
  std::vector<double> times = {};
};

double millisecondsOf(const std::function<void()> &work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// The variants take turns, so that noise hits them alike. The first rounds only warm them up.
void takeTurns(std::vector<Variant> &variants, int rounds, const std::function<void()> &reset,
               const std::function<bool()> &isRight) {
  for (int round = -rounds / 3; round < rounds; ++round) {
    for (Variant &variant : variants) {
      // Checking takes longer than the runs do.
      bool isChecked = round == -rounds / 3 || round == rounds - 1;
      if (isChecked)
        reset();
      memcuda::placement::setCpuShare(variant.cpuShare);
      double time = millisecondsOf(variant.run);
      if (isChecked && !isRight())
        throw std::runtime_error("variant " + std::to_string(&variant - variants.data()) +
                                 " gave a wrong result");
      if (round >= 0)
        variant.times.push_back(time);
    }
  }
}

template <class Vector> void timeMix(const Mix &mix, bool isSmall) {
  constexpr bool isPinned = !std::is_same_v<Vector, std::vector<float>>;
  std::vector<Job> jobs = makeJobs(mix.kinds, 16, isSmall ? 32 : 1);
  size_t count = elementsOf(jobs);
  Vector first(count), second(count), ping(count), pong(count), result(count);
  fillInputs(jobs, first.data(), second.data());
  Pools pools = {first.data(), second.data(), ping.data(), pong.data(), result.data()};

  std::vector<Variant> variants = {{[&] { runKept(jobs, pools); }, std::nullopt},
                                   {[&] { runAsTasks(jobs, pools); }, 0},
                                   {[&] { runAsTasks(jobs, pools); }, std::nullopt}};
  std::optional<DeviceSide> device;
  if (!isSmall) {
    device.emplace(jobs);
    variants.push_back({[&] { device->runInOrder(jobs, pools); }, 0});
    variants.push_back({[&] { device->runInStreams(jobs, pools, isPinned); }, 0});
  }
  variants[isSmall ? 0 : 3].run();
  const std::vector<float> expected(result.begin(), result.end());
  auto isClose = [](float one, float other) { return std::abs(one - other) < 1e-3f; };
  takeTurns(
      variants, isSmall ? 1 : 9, [&] { std::fill(result.begin(), result.end(), -1); },
      [&] { return std::equal(result.begin(), result.end(), expected.begin(), isClose); });

  auto timeOf = [&](size_t index) {
    return index < variants.size() ? median(variants[index].times) : NAN;
  };
  double kept = timeOf(0), tasks = timeOf(2), plain = timeOf(3), streams = timeOf(4);
  std::printf("| %s | %s | %.1f | %.1f | %.1f | %.1f | %.1f | %.2fx | %.2fx | %.2fx |\n", mix.name,
              isPinned ? "pinned" : "pageable", plain, streams, kept, timeOf(1), tasks,
              plain / tasks, streams / tasks, kept / tasks);
  std::fflush(stdout);
}

void timeOverhead(const char *name, GraphShape shape, int count) {
  constexpr int cellCount = 1024;
  std::vector<CellStep> steps = makeSteps(shape, count, cellCount);
  std::vector<unsigned> cells(size_t{cellCount} * cellSize), expected = cells;
  doStepsOnHost(steps, expected);
  std::vector<Variant> variants = {{[&] { launchStepsAsTasks(steps, cells); }, std::nullopt},
                                   {[&] { launchStepsAsTasks(steps, cells); }, 0},
                                   {[&] { launchSteps(steps, cells); }, std::nullopt}};
  takeTurns(
      variants, 3, [&] { std::fill(cells.begin(), cells.end(), 0); },
      [&] { return cells == expected; });
  std::printf("| %s | %d |", name, count);
  for (const Variant &variant : variants)
    std::printf(" %.1f |", median(variant.times) * 1000 / count);
  std::printf("\n");
  std::fflush(stdout);
}

void run(const std::function<bool(const char *)> &isWanted, bool isSmall) {
  const Mix mixes[] = {{"mixed", {Kind::Image, Kind::Matrix, Kind::Springs, Kind::Vectors}},
                       {"images", {Kind::Image}},
                       {"matrices", {Kind::Matrix}},
                       {"springs", {Kind::Springs}},
                       {"vectors", {Kind::Vectors}}};
  std::puts("| 64 launches, ms | memory | plain | streams | `data keep` | `tasks`, GPU only | "
            "`tasks` | over plain | over streams | over `data keep` |\n"
            "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|");
  for (const Mix &mix : mixes) {
    if (!isWanted(mix.name))
      continue;
    timeMix<std::vector<float>>(mix, isSmall);
    timeMix<memcuda::vector<float>>(mix, isSmall);
  }
  if (!isWanted("overhead"))
    return;
  std::puts("\n| µs a launch | launches | `tasks` | `tasks`, GPU only | without `tasks` |\n"
            "|---|--:|--:|--:|--:|");
  int count = isSmall ? 300 : 100'000;
  timeOverhead("one chain", GraphShape::Chain, count);
  timeOverhead("64 chains", GraphShape::Chains, count);
  timeOverhead("random", GraphShape::Random, count / 10);
  timeOverhead("random", GraphShape::Random, count);
}

} // namespace

int main(int count, char **words) {
  constexpr int skipped = 77;
  std::vector<std::string> names(words + 1, words + count);
  bool isSmall = !names.empty() && names.front() == "small";
  names.erase(names.begin(), names.begin() + (isSmall ? 1 : 0));
  auto isWanted = [&](const char *name) {
    return names.empty() || std::count(names.begin(), names.end(), name) > 0;
  };
  if (!isSmall && !hasRealGpu() && names != std::vector<std::string>{"overhead"}) {
    std::fputs("task_benchmark: only `overhead` and `small` run without a GPU\n", stderr);
    return skipped;
  }
  try {
    run(isWanted, isSmall);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "task_benchmark: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
