#include "tool/plan/Partitions.h"

#include "runtime/support/Text.h"
#include "tool/plan/Figures.h"
#include "tool/plan/Files.h"
#include "tool/plan/FlowChart.h"
#include "tool/plan/Table.h"

#include <algorithm>
#include <array>
#include <ostream>

namespace memcuda::plan {
namespace {

using namespace scheduling;

struct Row {
  std::string name;
  Shares shares;
};

const char *bottleneckOf(const Loads &loads) {
  using Resource = std::pair<double, const char *>;
  const std::array<Resource, 6> resources = {{{loads.cpu, "the cores"},
                                              {loads.gpu, "the GPU"},
                                              {loads.up, "uploads"},
                                              {loads.down, "downloads"},
                                              {loads.serial, "one actor"},
                                              {loads.dispatcher, "starting the work"}}};
  return std::ranges::max(resources, {}, &Resource::first).second;
}

Table periodsOf(const PipelinePlan &plan, const std::vector<Row> &rows) {
  Table table = {{"partition", "period", "limited by"}};
  for (const Row &row : rows) {
    const Loads loads = loadsOf(plan.flow, row.shares);
    table.push_back({row.name, durationText(loads.period()), bottleneckOf(loads)});
  }
  if (plan.recorded)
    table.push_back({"measured", durationText(plan.recorded->period)});
  return table;
}

Table actorsOf(const Dataflow &flow, std::span<const Row> steps, const Staging &staging) {
  Table table = {{"actor", "stage"}};
  for (const Row &step : steps)
    table.front().push_back(step.name);
  for (size_t actor = 0; actor < flow.actors.size(); ++actor) {
    table.push_back({flow.actors[actor].name, std::to_string(staging.stages[actor])});
    for (const Row &step : steps)
      table.back().push_back(placeText(step.shares[actor]));
  }
  return table;
}

Table edgesOf(const Dataflow &flow, const Shares &shares, const Staging &staging) {
  Table table = {{"edge", "size", "copies", "goes"}};
  for (size_t index = 0; index < flow.edges.size(); ++index) {
    const Edge &edge = flow.edges[index];
    const auto [up, down] = crossingsOf(edge, shares);
    constexpr std::array ways = {"nowhere", "up", "down", "up and down"};
    table.push_back({edge.name, sizeText(edge.bytes), std::to_string(staging.copies[index]),
                     ways[(up > 0 ? 1 : 0) + (down > 0 ? 2 : 0)]});
  }
  return table;
}

} // namespace

void comparePartitions(const JsonFile &file, const Options &options, std::ostream &out) {
  for (const std::string name : {"--width", "--effort", "--nodes"})
    if (options.has(name))
      throw std::invalid_argument(name + " is for task graphs, and this is a pipeline");
  const PipelinePlan plan = readPipeline(file);
  const Dataflow &flow = plan.flow;
  const Partition steps = partition(flow);
  std::vector<Row> rows = {{"all-gpu", allOnGpu(flow)},
                           {"all-cpu", allOnCpu(flow)},
                           {"suited", steps.suited},
                           {"balanced", steps.balanced},
                           {"refined", steps.refined}};
  if (plan.recorded)
    rows.push_back({"recorded", plan.recorded->shares});
  const std::string wanted = options.text("--algorithm").value_or("refined");
  const auto drawn = std::ranges::find(rows, wanted, &Row::name);
  if (drawn == rows.end())
    throw std::invalid_argument("this pipeline has no partition " + inQuotes(wanted) +
                                "; see --help");

  const auto chartPath = options.text("--svg");
  if (chartPath != "-") {
    const Staging staging = assignStages(flow, steps.refined);
    out << countText(flow.actors.size(), "actor") << " in " << countText(staging.depth, "stage")
        << '\n';
    print(out, periodsOf(plan, rows));
    print(out, actorsOf(flow, std::span(rows).subspan(2), staging));
    print(out, edgesOf(flow, steps.refined, staging));
  }
  if (chartPath)
    writeChart(*chartPath, out,
               [&](std::ostream &chart) { drawFlow(chart, flow, drawn->shares, drawn->name); });
}

} // namespace memcuda::plan
