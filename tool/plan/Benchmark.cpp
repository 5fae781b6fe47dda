#include "tool/plan/Benchmark.h"

#include "runtime/scheduling/Algorithms.h"
#include "tool/plan/Figures.h"
#include "tool/plan/Optimum.h"
#include "tool/plan/RandomProblems.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <ostream>
#include <stdexcept>

namespace memcuda::plan {
namespace {

using namespace scheduling;

constexpr uint64_t searchEffort = 20'000;
constexpr uint64_t optimumNodes = 5'000'000;
constexpr unsigned cpuUnits = 64;
constexpr unsigned gpuUnits = 16;

struct Algorithm {
  const char *name;
  Schedule (*schedule)(const Problem &);
};

/// Only the last searches, and it is never worse than the others.
constexpr std::array<Algorithm, 4> algorithms = {
    {{"List", scheduleByList},
     {"Earliest finish", scheduleByEarliestFinish},
     {"Two, effort 0", [](const Problem &problem) { return scheduleOnTwo(problem, 0); }},
     {"Two, effort 20,000",
      [](const Problem &problem) { return scheduleOnTwo(problem, searchEffort); }}}};

class Ratios {
public:
  void add(double ratio) {
    sum += ratio;
    worst = std::max(worst, ratio);
    ++count;
  }
  double mean() const { return sum / count; }

  unsigned count = 0;
  double worst = 0;

private:
  double sum = 0;
};

void printHead(std::ostream &out, const char *title, std::vector<const char *> columns,
               std::span<const Algorithm> compared) {
  for (const Algorithm &algorithm : compared)
    columns.push_back(algorithm.name);
  out << title << "\n\n|";
  for (const char *column : columns)
    out << ' ' << column << " |";
  out << "\n|";
  for (size_t column = 0; column < columns.size(); ++column)
    out << "---|";
  out << '\n';
}

void measureOnIdentical(std::ostream &out, unsigned problems) {
  constexpr unsigned tasks = 10;
  printHead(out, "List scheduling over the optimum, for 10 tasks on identical processors:",
            {"Processors", "Solved", "Mean", "Worst", "Proved bound"}, {});
  for (const unsigned processors : {2, 3, 4}) {
    Ratios ratios;
    for (unsigned seed = 0; seed < problems; ++seed) {
      const Problem problem = randomOnIdentical(seed, tasks, processors);
      const Schedule listed = scheduleByList(problem);
      if (const auto optimum = findOptimum(problem, listed, optimumNodes))
        ratios.add(listed.makespan / optimum->makespan);
    }
    out << "| " << processors << " | " << ratios.count << " of " << problems << " | "
        << fixedText(ratios.mean(), 3) << " | " << fixedText(ratios.worst, 3) << " | "
        << fixedText(2 - 1.0 / processors, 3) << " |\n"
        << std::flush;
  }
}

void measureOnTwo(std::ostream &out, unsigned problems) {
  struct Size {
    unsigned tasks, cpuUnits, gpuUnits;
  };
  printHead(out, "\nAbove the optimum on a CPU and a GPU, on average and at worst:",
            {"Tasks", "Units", "Solved"}, algorithms);
  for (const Size size : {Size{8, 1, 1}, Size{8, 4, 2}, Size{10, 1, 1}, Size{10, 4, 2}}) {
    std::array<Ratios, algorithms.size()> ratios;
    for (unsigned seed = 0; seed < problems; ++seed) {
      const Problem problem = randomOnCpuAndGpu(seed, size.tasks, size.cpuUnits, size.gpuUnits);
      std::array<Schedule, algorithms.size()> schedules;
      for (size_t index = 0; index < algorithms.size(); ++index)
        schedules[index] = algorithms[index].schedule(problem);
      if (const auto optimum = findOptimum(problem, schedules.back(), optimumNodes))
        for (size_t index = 0; index < algorithms.size(); ++index)
          ratios[index].add(schedules[index].makespan / optimum->makespan);
    }
    out << "| " << size.tasks << " | " << size.cpuUnits << " and " << size.gpuUnits << " | "
        << ratios[0].count << " of " << problems << " |";
    for (const Ratios &each : ratios)
      out << ' ' << fixedText(100 * (each.mean() - 1), 2) << "%, "
          << fixedText(100 * (each.worst - 1), 0) << "% |";
    out << '\n' << std::flush;
  }
}

/// By processor time, which other programs disturb less than the clock's.
void measureSpeed(std::ostream &out, unsigned mostTasks) {
  constexpr unsigned fewestProblems = 4;
  const auto compared = std::span(algorithms).first(algorithms.size() - 1);
  printHead(
      out, "\nMicroseconds for each task, and makespan over the lower bound, with 64 and 16 units:",
      {"Tasks"}, compared);
  for (unsigned tasks = 10; tasks <= mostTasks; tasks *= 10) {
    const unsigned problems = std::max(fewestProblems, std::min(mostTasks, 40'000U) / tasks);
    std::vector<std::clock_t> ticks(compared.size());
    std::vector<Ratios> ratios(compared.size());
    for (unsigned seed = 0; seed < problems; ++seed) {
      const Problem problem = randomOnCpuAndGpu(seed, tasks, cpuUnits, gpuUnits);
      const double bound = lowerBound(problem);
      for (size_t index = 0; index < compared.size(); ++index) {
        const std::clock_t start = std::clock();
        ratios[index].add(compared[index].schedule(problem).makespan / bound);
        ticks[index] += std::clock() - start;
      }
    }
    out << "| " << tasks << " |";
    for (size_t index = 0; index < compared.size(); ++index)
      out << ' ' << fixedText(1e6 * ticks[index] / CLOCKS_PER_SEC / problems / tasks, 2) << ", "
          << fixedText(ratios[index].mean(), 2) << " |";
    out << '\n' << std::flush;
  }
}

} // namespace

bool asksForBenchmark(Arguments arguments) {
  return std::ranges::count(arguments, "--benchmark") > 0;
}

std::string_view benchmarkHelp() {
  return R"(
Measure the algorithms on seeded problems:
  --benchmark           their distance from the optimum, and their time for each task
  --problems N          how many of each size to solve exactly (200)
  --most-tasks N        the largest graph to time (100000)
)";
}

void runBenchmark(Arguments arguments, std::ostream &out) {
  const Options options(arguments, {"--problems", "--most-tasks"}, {"--benchmark"});
  if (!options.files.empty())
    throw std::invalid_argument("--benchmark makes its own problems, and takes no file");
  const unsigned problems = options.number("--problems", 200, 1, 1'000'000);
  const unsigned mostTasks = options.number("--most-tasks", 100'000, 10, 10'000'000);
  measureOnIdentical(out, problems);
  measureOnTwo(out, problems);
  measureSpeed(out, mostTasks);
}

} // namespace memcuda::plan
