#include "test/unit/scheduling/ClusterSimulation.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace memcuda::scheduling {
namespace {

enum class Kind { Cores, Gpu, Up, Down, Sending, Receiving };
using Resource = std::tuple<Kind, NodeIndex, unsigned>;
using StepIndex = size_t;

/// It starts when the steps before it have ended, and is slower without its `part` of a resource.
struct Step {
  double seconds = 0;
  std::vector<Resource> resources;
  double part = 1;
  /// A stage has a thread of its own, which need not wait for a launch to end.
  bool goesFirst = false;
  unsigned waitsFor = 0;
  std::vector<StepIndex> followers;
  double rate = 0;
  double end = 0;
};

class Simulation {
public:
  Simulation(const Dataflow &flow, const Cluster &cluster, const Spread &spread,
             const Staging &staging)
      : flow(flow), cluster(cluster), spread(spread), staging(staging) {}

  double period() {
    constexpr size_t measured = 1152;
    const size_t warmUp = 4 * staging.depth;
    for (size_t iteration = 0; iteration <= 2 * warmUp + measured; ++iteration)
      addIteration(iteration);
    run();
    return (steps[ends[warmUp + measured]].end - steps[ends[warmUp]].end) / measured;
  }

private:
  StepIndex add(Step step, std::optional<StepIndex> earlier) {
    steps.push_back(std::move(step));
    if (earlier)
      order(*earlier, steps.size() - 1);
    return steps.size() - 1;
  }

  void order(StepIndex first, StepIndex second) {
    steps[first].followers.push_back(second);
    ++steps[second].waitsFor;
  }

  Step launchOf(const Actor &actor, Place place) const {
    const ClusterNode &node = cluster.nodes[place.node];
    if (place.gpu)
      return {actor.gpuSeconds / node.gpuSpeeds[*place.gpu],
              {{Kind::Gpu, place.node, *place.gpu}},
              actor.gpuShare};
    const double width = std::min(actor.cpuWidth, node.cores);
    return {actor.cpuSeconds / node.cpuSpeed / width,
            {{Kind::Cores, place.node, 0}},
            width / node.cores,
            actor.isStage};
  }

  /// Gives the step after which the bytes are at `to`. `copies` has the places that get them
  /// anyway.
  using Copies = std::map<std::pair<NodeIndex, std::optional<unsigned>>, StepIndex>;
  StepIndex bring(double bytes, Place from, Place to, Copies &copies) {
    if (auto known = copies.find({to.node, to.gpu}); known != copies.end())
      return known->second;
    const ClusterNode &source = cluster.nodes[from.node];
    const ClusterNode &target = cluster.nodes[to.node];
    const double onLink = bytes / target.linkBytesPerSecond;
    StepIndex last = 0;
    if (to.gpu) {
      const Place before = from.node == to.node ? from : Place{to.node};
      last = add({onLink, {{Kind::Up, to.node, *to.gpu}}}, bring(bytes, from, before, copies));
    } else if (from.node == to.node) {
      last = add({onLink, {{Kind::Down, from.node, *from.gpu}}}, bring(bytes, from, from, copies));
    } else {
      last = add({bytes / std::min(source.networkBytesPerSecond, target.networkBytesPerSecond),
                  {{Kind::Sending, from.node, 0}, {Kind::Receiving, to.node, 0}}},
                 bring(bytes, from, {from.node}, copies));
      last = add({std::max(source.latency, target.latency)}, last);
    }
    return copies[{to.node, to.gpu}] = last;
  }

  void addIteration(size_t iteration) {
    const StepIndex begin = add({}, std::nullopt);
    if (iteration >= staging.depth)
      order(ends[iteration - staging.depth], begin);
    ends.push_back(add({}, iteration > 0 ? ends.back() : begin));
    std::vector<StepIndex> &own = launches.emplace_back();
    for (ActorIndex actor = 0; actor < flow.actors.size(); ++actor) {
      own.push_back(add(launchOf(flow.actors[actor], spread.placeOf(actor, iteration)), begin));
      order(own.back(), ends.back());
      if (flow.actors[actor].isStateful && iteration > 0)
        order(launches[iteration - 1][actor], own.back());
    }
    for (size_t edge = 0; edge < flow.edges.size(); ++edge)
      addEdge(flow.edges[edge], staging.copies[edge], iteration, begin);
  }

  void addEdge(const Edge &edge, unsigned copyCount, size_t iteration, StepIndex begin) {
    auto written = [&](size_t turn) {
      const Place from = edge.from ? spread.placeOf(*edge.from, turn) : Place{};
      return std::pair(
          from, Copies{{{from.node, from.gpu}, edge.from ? launches[turn][*edge.from] : begin}});
    };
    auto [from, copies] = written(iteration);
    if (edge.to.empty())
      order(bring(edge.bytes, from, {}, copies), ends.back());
    for (ActorIndex reader : edge.to) {
      const Place to = spread.placeOf(reader, iteration);
      if (!edge.from || reader > *edge.from) {
        order(bring(edge.bytes, from, to, copies), launches[iteration][reader]);
        if (edge.isBuffer && edge.from && iteration >= copyCount)
          order(launches[iteration - copyCount][reader], launches[iteration][*edge.from]);
      } else if (iteration > 0) {
        auto [earlier, earlierCopies] = written(iteration - 1);
        order(bring(edge.bytes, earlier, to, earlierCopies), launches[iteration][reader]);
      }
    }
  }

  /// Steps are served in the order in which they became ready. Each has what those before it leave.
  void setRates(std::span<const StepIndex> active) {
    std::map<Resource, double> taken;
    for (StepIndex index : active) {
      Step &step = steps[index];
      double part = step.part;
      for (const Resource &resource : step.resources)
        part = std::min(part, 1 - taken[resource]);
      for (const Resource &resource : step.resources)
        taken[resource] += part;
      step.rate = part / step.part;
    }
  }

  void run() {
    std::vector<StepIndex> active;
    for (StepIndex index = 0; index < steps.size(); ++index)
      if (steps[index].waitsFor == 0)
        active.push_back(index);
    auto timeLeft = [&](StepIndex index) {
      const Step &step = steps[index];
      return step.rate > 1e-9 ? step.seconds / step.rate : never;
    };
    for (double now = 0; !active.empty();) {
      setRates(active);
      const StepIndex next = std::ranges::min(active, {}, timeLeft);
      const double wait = timeLeft(next);
      for (StepIndex index : active)
        steps[index].seconds -= wait * steps[index].rate;
      steps[next].end = now += wait;
      std::erase(active, next);
      for (StepIndex follower : steps[next].followers)
        if (--steps[follower].waitsFor == 0)
          active.insert(steps[follower].goesFirst ? active.begin() : active.end(), follower);
    }
  }

  const Dataflow &flow;
  const Cluster &cluster;
  const Spread &spread;
  const Staging &staging;
  std::vector<Step> steps;
  /// For each iteration: its actors' steps, and the one that ends it.
  std::vector<std::vector<StepIndex>> launches;
  std::vector<StepIndex> ends;
};

} // namespace

double simulatePeriod(const Dataflow &flow, const Cluster &cluster, const Spread &spread,
                      const Staging &staging) {
  return Simulation(flow, cluster, spread, staging).period();
}

} // namespace memcuda::scheduling
