#include "tool/plan/Comparison.h"

#include "runtime/scheduling/Algorithms.h"
#include "tool/plan/Figures.h"
#include "tool/plan/Files.h"
#include "tool/plan/Gantt.h"
#include "tool/plan/Optimum.h"
#include "tool/plan/Partitions.h"
#include "tool/plan/Validation.h"

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <ostream>

namespace memcuda::plan {
namespace {

using namespace scheduling;

constexpr uint64_t defaultEffort = 1'000'000;
constexpr uint64_t defaultNodes = 1'000'000;
constexpr uint64_t mostSteps = 1'000'000'000'000;
constexpr int defaultWidth = 1200;

struct Row {
  std::string_view algorithm;
  std::optional<Schedule> schedule;
  std::string whyNone;

  double makespan() const { return schedule ? schedule->makespan : never; }
};

/// Beyond this, a node of the search is slow, and the search hopeless.
bool isSmall(const Problem &problem) {
  unsigned units = 0;
  for (const Processor &processor : problem.machine.processors)
    units += processor.units;
  return problem.tasks.size() <= 20 && problem.data.size() <= 64 &&
         problem.machine.processors.size() <= 16 && units <= 1024;
}

/// The first of the shortest.
const Row &bestOf(std::span<const Row> rows) {
  return *std::ranges::min_element(rows, {}, &Row::makespan);
}

Row optimumRow(const Problem &problem, const Schedule &known, double bound, uint64_t nodes) {
  if (known.makespan <= bound * (1 + 1e-10))
    return {"optimum", known};
  if (!isSmall(problem))
    return {"optimum", std::nullopt, "the plan is too large to search"};
  return {"optimum", findOptimum(problem, known, nodes), "the search needs more --nodes"};
}

/// The last is the recorded one.
std::vector<Row> compare(const Plan &plan, double bound, uint64_t effort, uint64_t nodes) {
  const Problem &problem = plan.problem;
  std::vector<Row> rows = {{"list", scheduleByList(problem)},
                           {"earliest-finish", scheduleByEarliestFinish(problem)},
                           {"two-processor", std::nullopt, "it needs exactly two processors"}};
  if (problem.machine.processors.size() == 2)
    rows.back().schedule = scheduleOnTwo(problem, effort);
  rows.push_back(optimumRow(problem, *bestOf(rows).schedule, bound, nodes));
  for (const Row &row : rows)
    if (const auto violation = row.schedule ? findViolation(problem, *row.schedule) : std::nullopt)
      throw std::logic_error("a bug in " + inQuotes(row.algorithm) + ": " + *violation);
  rows.push_back({"recorded", plan.recorded, "the plan has no recorded run"});
  return rows;
}

void printTable(std::ostream &out, const Plan &plan, const std::vector<Row> &rows, double bound) {
  const auto start = [&](std::string_view name, std::string_view makespan) -> std::ostream & {
    return out << std::left << std::setw(16) << name << std::right << std::setw(10) << makespan;
  };
  out << countText(plan.problem.tasks.size(), "task") << " on "
      << countText(plan.problem.machine.processors.size(), "processor") << '\n';
  start("algorithm", "makespan") << "  above the bound\n";
  start("lower bound", durationText(bound)) << '\n';
  for (const Row &row : rows) {
    if (row.schedule)
      start(row.algorithm, durationText(row.makespan()))
          << std::setw(17) << excessText(row.makespan(), bound) << '\n';
    else if (row.algorithm == "optimum")
      start(row.algorithm, "unknown") << "  " << row.whyNone << '\n';
  }
}

const Row &chooseRow(const std::vector<Row> &rows, const std::optional<std::string> &algorithm) {
  if (!algorithm)
    return bestOf(std::span(rows).first(rows.size() - 1));
  const auto row = std::ranges::find(rows, *algorithm, &Row::algorithm);
  if (row == rows.end())
    throw std::invalid_argument("there is no algorithm " + inQuotes(*algorithm) + "; see --help");
  if (!row->schedule)
    throw std::runtime_error("cannot draw " + inQuotes(*algorithm) + ": " + row->whyNone);
  return *row;
}

void checkOptions(const Options &options) {
  if (options.files.size() != 1)
    throw std::invalid_argument("one plan file is needed; see --help");
  for (const std::string name : {"--algorithm", "--width"})
    if (options.has(name) && !options.has("--svg"))
      throw std::invalid_argument(name + " is for the chart, and needs --svg");

  std::error_code oneIsMissing;
  if (options.has("--svg") &&
      std::filesystem::equivalent(*options.text("--svg"), options.files[0], oneIsMissing))
    throw std::invalid_argument("the chart would overwrite the plan file");
}

} // namespace

std::string_view comparisonHelp() {
  return R"(
Schedule the task graph in FILE (- for standard input), and compare the makespans:
  --svg OUT             draw a Gantt chart (- for standard output, in place of the table)
  --algorithm NAME      which schedule to draw (the shortest): list, earliest-finish,
                        two-processor, optimum or recorded
  --width PIXELS        of the chart (1200)
  --effort N            how many tasks the two-processor search may place (1000000)
  --nodes N             how many nodes the search for the optimum may visit (1000000)

If FILE holds a pipeline, divide it between the CPU and the GPU, and compare the periods:
  --svg OUT             draw its graph
  --algorithm NAME      which partition to draw (refined): all-gpu, all-cpu, suited,
                        balanced, refined or recorded
)";
}

void runComparison(Arguments arguments, std::ostream &out) {
  const Options options(arguments, {"--svg", "--algorithm", "--width", "--effort", "--nodes"});
  checkOptions(options);
  const int width = options.number("--width", defaultWidth, 400, 30'000);
  const uint64_t effort = options.number("--effort", defaultEffort, 0, mostSteps);
  const uint64_t nodes = options.number("--nodes", defaultNodes, 0, mostSteps);
  const auto chartPath = options.text("--svg");

  const JsonFile file = loadJson(options.files[0]);
  if (describesPipeline(file))
    return comparePartitions(file, options, out);
  const Plan plan = readPlan(file);
  const double bound = lowerBound(plan.problem);
  const std::vector<Row> rows = compare(plan, bound, effort, nodes);
  const Row &row = chooseRow(rows, options.text("--algorithm"));
  if (chartPath != "-")
    printTable(out, plan, rows, bound);
  if (!chartPath)
    return;

  const ChartStyle style{std::string(row.algorithm) + ": " + durationText(row.makespan()), bound,
                         width};
  writeChart(*chartPath, out,
             [&](std::ostream &chart) { drawGantt(chart, plan, *row.schedule, style); });
}

} // namespace memcuda::plan
