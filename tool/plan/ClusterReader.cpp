#include "tool/plan/ClusterReader.h"

#include "tool/plan/Fields.h"

#include <algorithm>

namespace memcuda::plan {
namespace {

using namespace scheduling;

constexpr int64_t clusterFileVersion = 1;
constexpr size_t mostNodes = 1024;
constexpr size_t mostGpus = 16;
constexpr double mostCores = 1e6;

void checkClusterVersion(const Field &version) {
  const std::string known = std::to_string(clusterFileVersion);
  if (!version)
    version.fail("'version' is missing; a cluster starts with \"version\": " + known);
  if (const int64_t given = version.wholeNumber(1, INT32_MAX); given > clusterFileVersion)
    version.fail("version " + std::to_string(given) +
                 " needs a newer memcuda-plan; this one reads version " + known);
}

double readSpeed(const Field &field) {
  constexpr double most = 1e6;
  const double speed = field ? field.number(0, most) : 1;
  if (speed < 1 / most)
    field.fail("a speed must be at least 0.000001");
  return speed;
}

std::vector<double> readGpus(const Field &kind, size_t fallback) {
  const Field gpus = kind["gpus"];
  std::vector<double> speeds;
  if (!gpus.is(JsonValue::Kind::List)) {
    speeds.assign(gpus ? gpus.wholeNumber(0, mostGpus) : fallback, readSpeed(kind["gpuSpeed"]));
    return speeds;
  }
  if (const Field speed = kind["gpuSpeed"])
    speed.fail("'gpus' already lists the speeds");
  std::ranges::transform(gpus.items(), std::back_inserter(speeds), readSpeed);
  if (speeds.size() > mostGpus)
    gpus.fail("a node has at most " + std::to_string(mostGpus) + " GPUs");
  return speeds;
}

ClusterNode readNode(const Field &kind, const Dataflow &flow) {
  kind.allowKeys({"count", "cores", "cpuSpeed", "gpus", "gpuSpeed", "linkBytesPerSecond",
                  "networkBytesPerSecond", "latency"});
  const bool hadGpu =
      std::ranges::any_of(flow.actors, [](const Actor &actor) { return actor.gpuSeconds < never; });
  const ClusterNode usual;
  return {.cores = kind["cores"] ? kind["cores"].number(1, mostCores) : flow.platform.cores,
          .cpuSpeed = readSpeed(kind["cpuSpeed"]),
          .gpuSpeeds = readGpus(kind, hadGpu ? 1 : 0),
          .linkBytesPerSecond = kind["linkBytesPerSecond"].rateOr(flow.platform.bytesPerSecond),
          .networkBytesPerSecond =
              kind["networkBytesPerSecond"].rateOr(usual.networkBytesPerSecond),
          .latency = kind["latency"].secondsOr(usual.latency)};
}

} // namespace

std::vector<ClusterNode> readCluster(const JsonFile &file, const Dataflow &flow) {
  const Field root(file, "the cluster");
  checkClusterVersion(root["version"]);
  root.allowKeys({"version", "nodes"});
  const std::string sizes = "a cluster has from 1 to " + std::to_string(mostNodes) + " nodes";
  std::vector<ClusterNode> nodes;
  for (const Field &kind : root["nodes"].items()) {
    const ClusterNode node = readNode(kind, flow);
    nodes.insert(nodes.end(), kind["count"] ? kind["count"].wholeNumber(1, mostNodes) : 1, node);
    if (nodes.size() > mostNodes)
      kind.fail(sizes);
  }
  if (nodes.empty())
    root["nodes"].fail(sizes);
  return nodes;
}

} // namespace memcuda::plan
