// Turns a Spread into a software pipeline over the whole cluster.
#include "runtime/scheduling/Overheads.h"
#include "runtime/scheduling/spread/Nodes.h"
#include "runtime/scheduling/spread/Routes.h"

#include <cmath>
#include <map>
#include <set>

namespace memcuda::scheduling {
namespace {

/// What is known of an actor over all its turns.
struct Timing {
  /// Of its slowest place.
  double latency = 0;
  /// How many more iterations than its stages hold may be waiting for it.
  unsigned spare = 0;
  bool usesCores = false;
  /// It leaves room on a GPU that would set the pace if its kernels ran one after another.
  bool runsApart = false;
  /// From the start of its stage to its own end, with the kernels that it follows there.
  double elapsed = 0;
  /// The first stage after it.
  unsigned end = 0;
};

/// The stages in which some bytes are in use.
struct Lifetime {
  unsigned first = UINT32_MAX;
  unsigned end = 0;
  unsigned spare = 0;
  bool touchesHost = false;
};

class Stager {
public:
  Stager(const Dataflow &flow, const Cluster &cluster, const Spread &spread)
      : flow(flow), cluster(cluster), spread(spread),
        period(loadsOf(flow, cluster, spread).period()), timings(flow.actors.size()) {
    staging.stages.resize(flow.actors.size());
    findTimings();
    findSpares();
    std::vector<std::vector<const Edge *>> inputs(flow.actors.size());
    for (const Edge &edge : flow.edges)
      for (ActorIndex reader : edge.to)
        if (!isCarried(edge, reader))
          inputs[reader].push_back(&edge);
    for (ActorIndex actor = 0; actor < flow.actors.size(); ++actor)
      placeActor(actor, inputs[actor]);
  }

  Staging finish() {
    std::map<std::string, Lifetime> lifetimes;
    for (const Edge &edge : flow.edges)
      extend(lifetimes[edge.name], edge);
    unsigned spare = 0;
    for (const Timing &timing : timings) {
      staging.depth = std::max(staging.depth, timing.end);
      spare = std::max(spare, timing.spare);
    }
    for (const Edge &edge : flow.edges) {
      const Lifetime &lifetime = lifetimes[edge.name];
      const bool hasCopies = edge.isBuffer && lifetime.first < lifetime.end;
      staging.copies.push_back(hasCopies ? lifetime.end - lifetime.first + lifetime.spare : 1);
      staging.touchesHost.push_back(lifetime.touchesHost);
      staging.depth = std::max(staging.depth, lifetime.end);
    }
    staging.depth += spare;
    return std::move(staging);
  }

  Message messageOf(size_t index) const {
    const Edge &edge = flow.edges[index];
    const uint64_t turns = turnsOf(edge, spread);
    Message message = {.edge = index};
    std::vector<Place> targets;
    for (uint64_t turn = 0; turn < turns; ++turn) {
      findTargets(edge, spread, turn, targets);
      std::set<NodeIndex> reached;
      for (Place target : targets) {
        const Route route(cluster, edge.bytes, sourceOf(edge, spread, turn), target);
        if (!route.network || !reached.insert(target.node).second)
          continue;
        message.perIteration += 1.0 / turns;
        message.seconds = std::max(message.seconds, *route.network);
        message.stage = std::max(message.stage, writtenBy(edge) + stagesFor(route.down));
      }
    }
    return message;
  }

private:
  unsigned stagesFor(std::optional<double> seconds) const {
    constexpr double rounding = 1e-6;
    constexpr double most = 1 << 16;
    if (!seconds)
      return 0;
    const double periods = *seconds / period;
    return periods > 1 ? static_cast<unsigned>(std::ceil(std::min(periods - rounding, most))) : 1;
  }

  void findTimings() {
    std::map<std::pair<NodeIndex, unsigned>, double> inSequence;
    for (ActorIndex actor = 0; actor < timings.size(); ++actor) {
      Timing &timing = timings[actor];
      for (Place place : spread.turns[actor]) {
        const double latency = latencyOf(flow.actors[actor], cluster.nodes[place.node], place.gpu);
        timing.latency = std::max(timing.latency, latency);
        timing.usesCores = timing.usesCores || !place.gpu;
        if (place.gpu)
          inSequence[{place.node, *place.gpu}] += latency / spread.turns[actor].size();
      }
    }
    const bool setsPace = std::ranges::any_of(
        inSequence, [&](const auto &entry) { return entry.second > period + 2 * roundTrip; });
    for (ActorIndex actor = 0; actor < timings.size(); ++actor)
      timings[actor].runsApart =
          setsPace && flow.actors[actor].gpuShare <= 0.5 && timings[actor].latency > roundTrip;
  }

  /// A replica's turn lasts many periods. Its next input should arrive meanwhile, and whatever else
  /// runs there has to queue behind it.
  void findSpares() {
    using Device = std::pair<NodeIndex, std::optional<unsigned>>;
    std::vector<std::set<Device>> devices(timings.size());
    std::map<Device, double> turnSeconds;
    for (ActorIndex actor = 0; actor < timings.size(); ++actor) {
      for (Place place : spread.turns[actor])
        devices[actor].insert({place.node, place.gpu});
      for (const auto &[index, gpu] : devices[actor]) {
        const ClusterNode &node = cluster.nodes[index];
        if (devices[actor].size() > 1)
          turnSeconds[{index, gpu}] += gpu ? loadOnGpus(flow.actors[actor], node.gpuSpeeds[*gpu])
                                           : loadOnCores(flow.actors[actor], node);
      }
    }
    for (ActorIndex actor = 0; actor < timings.size(); ++actor) {
      unsigned &spare = timings[actor].spare;
      spare = devices[actor].size() - 1;
      for (const Device &device : devices[actor])
        if (turnSeconds.contains(device) && !flow.actors[actor].isStage)
          spare = std::max(spare, stagesFor(turnSeconds[device]));
    }
  }

  unsigned writtenBy(const Edge &edge) const { return edge.from ? timings[*edge.from].end : 0; }

  /// The stages of the longest way to a reader, or else to the first node's memory.
  unsigned stagesOnTheWay(const Edge &edge, std::optional<ActorIndex> reader) const {
    unsigned most = 0;
    for (uint64_t turn = 0, turns = turnsOf(edge, spread); turn < turns; ++turn) {
      const Route route(cluster, edge.bytes, sourceOf(edge, spread, turn),
                        reader ? spread.placeOf(*reader, turn) : Place{});
      most = std::max(most, stagesFor(route.down) + stagesFor(route.network) + stagesFor(route.up));
    }
    return most;
  }

  bool sharesStage(ActorIndex writer, ActorIndex reader) const {
    return !timings[reader].usesCores && !timings[writer].runsApart && !timings[reader].runsApart &&
           spread.turns[writer] == spread.turns[reader];
  }

  void placeActor(ActorIndex actor, std::span<const Edge *const> inputs) {
    unsigned &stage = staging.stages[actor];
    std::vector<ActorIndex> followed;
    for (const Edge *edge : inputs) {
      if (edge->from && sharesStage(*edge->from, actor)) {
        stage = std::max(stage, staging.stages[*edge->from]);
        followed.push_back(*edge->from);
      } else {
        stage = std::max(stage, writtenBy(*edge) + stagesOnTheWay(*edge, actor));
      }
    }
    Timing &timing = timings[actor];
    timing.elapsed = timing.latency;
    for (ActorIndex writer : followed) {
      const double headStart =
          stage > staging.stages[writer] ? (stage - staging.stages[writer]) * period : 0;
      timing.elapsed =
          std::max(timing.elapsed, timings[writer].elapsed - headStart + timing.latency);
    }
    timing.end = stage + stagesFor(timing.elapsed);
  }

  void extend(Lifetime &lifetime, const Edge &edge) const {
    std::vector<ActorIndex> users = edge.to;
    if (edge.from)
      users.push_back(*edge.from);
    else
      lifetime.first = 0;
    if (edge.to.empty())
      lifetime.end = std::max(lifetime.end, writtenBy(edge) + stagesOnTheWay(edge, std::nullopt));
    for (ActorIndex user : users) {
      lifetime.first = std::min(lifetime.first, staging.stages[user]);
      lifetime.end = std::max(lifetime.end, timings[user].end);
      lifetime.spare = std::max(lifetime.spare, timings[user].spare);
      lifetime.touchesHost = lifetime.touchesHost || timings[user].usesCores;
    }
    lifetime.touchesHost = lifetime.touchesHost || !edge.from || edge.to.empty() ||
                           messageOf(&edge - flow.edges.data()).perIteration > 0;
  }

  const Dataflow &flow;
  const Cluster &cluster;
  const Spread &spread;
  const double period;
  std::vector<Timing> timings;
  Staging staging;
};

} // namespace

Staging assignStages(const Dataflow &flow, const Cluster &cluster, const Spread &spread) {
  return Stager(flow, cluster, spread).finish();
}

std::vector<Message> messagesOf(const Dataflow &flow, const Cluster &cluster,
                                const Spread &spread) {
  const Stager stager(flow, cluster, spread);
  std::vector<Message> messages;
  for (size_t edge = 0; edge < flow.edges.size(); ++edge)
    if (const Message message = stager.messageOf(edge); message.perIteration > 0)
      messages.push_back(message);
  return messages;
}

} // namespace memcuda::scheduling
