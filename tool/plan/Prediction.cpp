#include "tool/plan/Prediction.h"

#include "runtime/scheduling/spread/Nodes.h"
#include "runtime/support/Text.h"
#include "tool/plan/ClusterReader.h"
#include "tool/plan/Figures.h"
#include "tool/plan/Files.h"
#include "tool/plan/FlowChart.h"
#include "tool/plan/Limits.h"
#include "tool/plan/PipelineReader.h"
#include "tool/plan/Table.h"

#ifdef MEMCUDA_HAS_METIS
#include "runtime/cluster/Metis.h"
#endif

#include <ostream>
#include <set>

namespace memcuda::plan {
namespace {

using namespace scheduling;

struct Prediction {
  Prediction(const Dataflow &flow, const Cluster &cluster)
      : spread(spreadPipeline(flow, cluster)), period(loadsOf(flow, cluster, spread).period()),
        nodes(nodesUsed(spread)), limit(limitOf(flow, cluster, spread)) {}

  std::string rateText() const { return fixedText(1 / period, period > 0.1 ? 3 : 1); }

  Spread spread;
  double period;
  size_t nodes;
  std::string limit;
};

/// Null if every actor has a node that can run it.
const Actor *findHomeless(const Dataflow &flow, std::span<const ClusterNode> nodes) {
  for (const Actor &actor : flow.actors)
    if (std::ranges::none_of(actor.staysHome ? nodes.first(1) : nodes,
                             [&](const ClusterNode &node) { return canRun(actor, node); }))
      return &actor;
  return nullptr;
}

/// "0-3, 8".
std::string rangesText(const std::set<NodeIndex> &nodes) {
  std::string text;
  for (NodeIndex node : nodes) {
    if (node == 0 || !nodes.contains(node - 1))
      text += (text.empty() ? "" : ", ") + std::to_string(node);
    else if (!nodes.contains(node + 1))
      text += "-" + std::to_string(node);
  }
  return text;
}

std::vector<std::string> actorRow(const Actor &actor, const std::vector<Place> &turns,
                                  unsigned stage) {
  std::set<NodeIndex> nodes;
  std::set<std::pair<NodeIndex, std::optional<unsigned>>> places;
  double onCores = 0;
  for (Place place : turns) {
    nodes.insert(place.node);
    places.insert({place.node, place.gpu});
    onCores += place.gpu ? 0 : 1;
  }
  return {std::to_string(stage), actor.name, placeText(onCores / turns.size()),
          std::to_string(places.size()), rangesText(nodes)};
}

/// The actors and the messages between them, by their stages.
Table stagesOf(const Dataflow &flow, const Cluster &cluster, const Spread &spread,
               const Staging &staging) {
  std::vector<std::pair<unsigned, std::vector<std::string>>> rows;
  rows.reserve(flow.actors.size() + flow.edges.size());
  for (ActorIndex actor = 0; actor < flow.actors.size(); ++actor)
    rows.emplace_back(staging.stages[actor],
                      actorRow(flow.actors[actor], spread.turns[actor], staging.stages[actor]));
  for (const Message &message : messagesOf(flow, cluster, spread))
    rows.push_back(
        {message.stage,
         {std::to_string(message.stage), "send " + flow.edges[message.edge].name, "network"}});
  sortBy(rows, [](const auto &row) { return row.first; });
  Table table = {{"stage", "actor", "on", "replicas", "nodes"}};
  for (auto &[stage, cells] : rows)
    table.push_back(std::move(cells));
  return table;
}

Table edgesOf(const Dataflow &flow, const Cluster &cluster, const Spread &spread,
              const Staging &staging) {
  Table table = {{"edge", "size", "copies", "messages an iteration"}};
  for (size_t edge = 0; edge < flow.edges.size(); ++edge)
    table.push_back({flow.edges[edge].name, sizeText(flow.edges[edge].bytes),
                     std::to_string(staging.copies[edge]), "none"});
  for (const Message &message : messagesOf(flow, cluster, spread))
    table[message.edge + 1].back() =
        fixedText(message.perIteration, 2) + ", of " + durationText(message.seconds);
  return table;
}

/// On the first 1, 2, 3, 4, 8, 16 and more of the nodes, and last on all.
Table scalingOf(const Dataflow &flow, const Cluster &cluster, const Prediction &onAll) {
  Table table = {{"nodes", "used", "period", "a second", "speed-up", "limited by"}};
  std::optional<double> firstPeriod;
  auto addRow = [&](size_t count, const Prediction &row) {
    firstPeriod = firstPeriod.value_or(row.period);
    table.push_back({std::to_string(count), std::to_string(row.nodes), durationText(row.period),
                     row.rateText(), fixedText(*firstPeriod / row.period, 2), row.limit});
  };
  for (size_t count = 1; count < cluster.nodes.size(); count += count < 4 ? 1 : count) {
    Cluster part = cluster;
    part.nodes.resize(count);
    if (!findHomeless(flow, part.nodes))
      addRow(count, Prediction(flow, part));
  }
  addRow(cluster.nodes.size(), onAll);
  return table;
}

void printPrediction(std::ostream &out, const Dataflow &flow, const Cluster &cluster) {
  const Prediction best(flow, cluster);
  const Staging staging = assignStages(flow, cluster, best.spread);
  out << countText(flow.actors.size(), "actor") << " on " << best.nodes << " of "
      << countText(cluster.nodes.size(), "node") << ", with "
      << countText(staging.depth, "iteration") << " in flight\n"
      << "predicted period: " << durationText(best.period) << ", or " << best.rateText()
      << " iterations a second\n"
      << "limited by: " << best.limit << '\n';
  if (best.nodes < cluster.nodes.size() && !cluster.usesAllNodes) {
    Cluster forced = cluster;
    forced.usesAllNodes = true;
    const Prediction onAll(flow, forced);
    out << "with --all-nodes: " << durationText(onAll.period) << ", limited by " << onAll.limit
        << '\n';
  }
  print(out, stagesOf(flow, cluster, best.spread, staging));
  print(out, edgesOf(flow, cluster, best.spread, staging));
  out << "\nSimulated scaling, from the model and not from runs:\n";
  print(out, scalingOf(flow, cluster, best));
}

} // namespace

bool asksForPrediction(Arguments arguments) {
  return std::ranges::any_of(arguments, [](std::string_view argument) {
    return argument == "--cluster" || argument.starts_with("--cluster=") ||
           argument == "--all-nodes";
  });
}

std::string_view predictionHelp() {
  return R"(
Predict the throughput of PIPELINE on a cluster, and simulate its scaling:
  --cluster CLUSTER     a file that describes the nodes (- for standard input)
  --all-nodes           give every node work even where that is slower, like MEMCUDA_RANKS=all
)";
}

void runPrediction(Arguments arguments, std::ostream &out) {
  const Options options(arguments, {"--cluster"}, {"--all-nodes"});
  if (!options.has("--cluster"))
    throw std::invalid_argument("--all-nodes needs --cluster");
  if (options.files.size() != 1)
    throw std::invalid_argument("one plan file is needed; see --help");
  if (options.files[0] == "-" && options.text("--cluster") == "-")
    throw std::invalid_argument("only one of the two files can be standard input");
  const JsonFile file = loadJson(options.files[0]);
  if (file.root().find("tasks") != nullptr && !describesPipeline(file))
    throw std::invalid_argument("--cluster is for pipelines, and this is a task graph");
  if (!describesPipeline(file))
    file.fail(file.root().offset, "--cluster needs a pipeline, and this has no 'actors'");

  const Dataflow flow = readPipeline(file).flow;
  Cluster cluster = {.nodes = readCluster(loadJson(*options.text("--cluster")), flow),
                     .usesAllNodes = options.has("--all-nodes")};
#ifdef MEMCUDA_HAS_METIS
  cluster.cut = cluster::cutWithMetis;
#endif
  if (const Actor *actor = findHomeless(flow, cluster.nodes))
    throw std::runtime_error("actor " + inQuotes(actor->name) + " needs a GPU, and " +
                             (actor->staysHome ? "the first node" : "the cluster") + " has none");
  printPrediction(out, flow, cluster);
}

} // namespace memcuda::plan
