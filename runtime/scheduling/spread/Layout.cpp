#include "runtime/scheduling/spread/Layout.h"

#include "runtime/scheduling/Overheads.h"
#include "runtime/scheduling/spread/Nodes.h"
#include "runtime/scheduling/spread/Routes.h"

#include <cmath>
#include <set>
#include <utility>

namespace memcuda::scheduling {
namespace {

/// The score is a norm of the loads, whose exponent is two to this power.
constexpr int squarings = 5;

} // namespace

int turnsIn(const Layout &layout) {
  int turns = 0;
  for (const auto &[itinerary, count] : layout)
    turns += count;
  return turns;
}

size_t nodesIn(const Layout &layout) {
  std::set<NodeIndex> used = {0};
  for (const auto &[itinerary, count] : layout)
    used.insert(itinerary.begin(), itinerary.end());
  return used.size();
}

Tally::Tally(const Estimates &estimates, const Layout &layout)
    : estimates(estimates), turns(turnsIn(layout)), nodes(estimates.cluster.nodes.size()),
      counts(nodes.size() * estimates.actorCount()) {
  for (const auto &[itinerary, count] : layout)
    add(itinerary, count);
  updateCycle(layout.begin()->first);
  scale = period();
  for (NodeIndex node = 0; node < nodes.size(); ++node)
    touch(node);
}

void Tally::add(const Itinerary &itinerary, int count) {
  for (ActorIndex actor = 0; actor < itinerary.size(); ++actor) {
    const NodeIndex node = itinerary[actor];
    counts[node * itinerary.size() + actor] += count;
    remoteLaunches += node != 0 ? count : 0;
    touch(node);
  }
  touch(0);
  for (const Edge &edge : estimates.flow.edges)
    addEdge(edge, itinerary, count);
}

void Tally::addEdge(const Edge &edge, const Itinerary &itinerary, int count) {
  OfNode &source = nodes[edge.from ? itinerary[*edge.from] : 0];
  source.mark = ++lastMark;
  auto sendTo = [&](OfNode &target) {
    if (std::exchange(target.mark, lastMark) == lastMark)
      return;
    const double bytes = static_cast<double>(edge.bytes) * count;
    source.sent += bytes;
    target.received += bytes;
    source.messages += count;
    target.messages += count;
    messages += count;
  };
  if (edge.to.empty())
    sendTo(nodes[0]);
  for (ActorIndex reader : edge.to)
    sendTo(nodes[itinerary[reader]]);
}

void Tally::updateCycle(const Itinerary &itinerary) {
  if (estimates.carriedReads == 0)
    return;
  std::vector<Place> places;
  for (ActorIndex actor = 0; actor < itinerary.size(); ++actor) {
    const ClusterNode &node = estimates.cluster.nodes[itinerary[actor]];
    places.push_back({itinerary[actor], quickestDevice(estimates.flow.actors[actor], node)});
  }
  cycle = longestCycle(estimates.flow, estimates.cluster, places);
}

void Tally::touch(NodeIndex node) {
  if (!std::exchange(nodes[node].isStale, true))
    stale.push_back(node);
}

void Tally::refresh() {
  for (NodeIndex index : stale) {
    OfNode &node = nodes[index];
    const auto own =
        std::span(counts).subspan(index * estimates.actorCount(), estimates.actorCount());
    const double rate = estimates.cluster.nodes[index].networkBytesPerSecond;
    const double messaging = coreSecondsOfMessages(node.messages, node.sent + node.received) /
                             estimates.cluster.nodes[index].cores;
    const double work = estimates.workOf(index, own, messaging) / turns;
    const double sending = node.sent / rate / turns;
    const double receiving = node.received / rate / turns;
    const double thread =
        estimates.dispatchingOf(index, own) / turns + (index == 0 ? directing() : 0);
    node.load = std::max({work, sending, receiving, thread});
    node.penalty = penaltyOf(work) + penaltyOf(sending) + penaltyOf(receiving) + penaltyOf(thread);
    node.sending = sending;
    node.isStale = false;
  }
  stale.clear();
}

double Tally::directing() const {
  return (remoteLaunches * perRemoteLaunch + messages * perMessage) / turns;
}

double Tally::penaltyOf(double seconds) const {
  // Smaller loads would make subnormal numbers, which are slow.
  constexpr double least = 1e-8;
  double ratio = std::max(least, seconds / scale);
  for (int step = 0; step < squarings; ++step)
    ratio *= ratio;
  return ratio;
}

double Tally::period() {
  refresh();
  return std::max(cycle, std::ranges::max_element(nodes, {}, &OfNode::load)->load);
}

double Tally::score() {
  refresh();
  double sum = penaltyOf(cycle);
  double sending = 0;
  for (const OfNode &node : nodes) {
    sum += node.penalty;
    sending += node.sending;
  }
  // Among equals, the one with fewer commands and less traffic for each node is better.
  constexpr double weight = 0.02;
  return scale * std::pow(sum, 1.0 / (1 << squarings)) +
         weight * (directing() + sending * turnsPerNode / turns);
}

double Tally::loadOf(NodeIndex node) {
  refresh();
  return nodes[node].load;
}

} // namespace memcuda::scheduling
