#include "tool/plan/PipelineReader.h"

#include "tool/plan/PlanReader.h"

#include <cmath>

namespace memcuda::plan {
namespace {

using namespace scheduling;

constexpr size_t mostActors = 1000;
constexpr double mostCores = 1e6;

Actor readActor(const Field &field) {
  Actor actor = {field["name"].name()};
  if (const Field seconds = field["stage"]) {
    field.allowKeys({"name", "stage"});
    actor.isStage = actor.isStateful = true;
    actor.cpuSeconds = seconds.seconds();
    return actor;
  }
  field.allowKeys({"name", "stage", "stateful", "cpu", "cpuWidth", "gpu", "gpuShare", "staysHome"});
  if (!field["cpu"] && !field["gpu"])
    field.fail("it needs a time: 'cpu', 'gpu' or 'stage'");
  actor.isStateful = field["stateful"].flag();
  actor.staysHome = field["staysHome"].flag();
  actor.cpuSeconds = field["cpu"].secondsOr(never);
  actor.gpuSeconds = field["gpu"].secondsOr(never);
  actor.cpuWidth = field["cpuWidth"] ? field["cpuWidth"].number(1, mostCores) : mostCores;
  actor.gpuShare = field["gpuShare"] ? field["gpuShare"].number(0, 1) : 1;
  return actor;
}

Edge readEdge(const Field &field, const Declarations &actors) {
  field.allowKeys({"name", "bytes", "from", "to", "buffer"});
  Edge edge = {.name = field["name"].name(),
               .bytes = std::llround(field["bytes"].bytes()),
               .isBuffer = field["buffer"].flag()};
  if (const Field writer = field["from"])
    edge.from = actors.indexOf(writer);
  for (const Field &reader : field["to"].items())
    edge.to.push_back(actors.indexOf(reader));
  if (!edge.from && edge.to.empty())
    field.fail("it needs 'from' or 'to'");
  return edge;
}

PipelineRun readRun(const Field &field, const Dataflow &flow, const Declarations &actors) {
  field.allowKeys({"cpuShares", "period"});
  PipelineRun run = {allOnGpu(flow), field["period"].seconds()};
  for (const auto &[name, share] : field["cpuShares"].members())
    run.shares[actors.indexOf(name)] = share.number(0, 1);
  return run;
}

} // namespace

bool describesPipeline(const JsonFile &file) { return file.root().find("actors") != nullptr; }

PipelinePlan readPipeline(const JsonFile &file) {
  const Field root(file);
  checkVersion(root);
  root.allowKeys({"version", "cores", "bytesPerSecond", "actors", "edges", "recorded"});
  Dataflow flow = {{root["cores"].number(1, mostCores)}};
  flow.platform.bytesPerSecond = root["bytesPerSecond"].rateOr(flow.platform.bytesPerSecond);

  Declarations actors("actor");
  for (const Field &field : root["actors"].items())
    flow.actors.push_back(readActor(actors.declareObject(field)));
  if (flow.actors.empty() || flow.actors.size() > mostActors)
    root["actors"].fail("a pipeline has from 1 to " + std::to_string(mostActors) + " actors");
  for (const Field &field : root["edges"].items())
    flow.edges.push_back(readEdge(field.about("edge " + inQuotes(field["name"].name())), actors));

  std::optional<PipelineRun> run;
  if (const Field recorded = root["recorded"])
    run = readRun(recorded, flow, actors);
  return {std::move(flow), std::move(run)};
}

} // namespace memcuda::plan
