// Improves a layout by small moves.
#include "runtime/scheduling/spread/FirstLevel.h"

#include <algorithm>

namespace memcuda::scheduling {
namespace {

/// The most neighbours that move together.
constexpr ActorIndex longestGroup = 8;
/// Bounds the time for huge pipelines: the actors and edges that all trials together may visit.
constexpr int64_t mostEffort = 4'000'000;

class Refiner {
public:
  Refiner(const Estimates &estimates, Nodes nodes, Layout start)
      : layout(std::move(start)), estimates(estimates), nodes(nodes), tally(estimates, layout),
        score(tally.score()) {}

  void run() {
    constexpr int mostPasses = 12;
    constexpr double leastGain = 0.999;
    for (int pass = 0; pass < mostPasses && effort < mostEffort; ++pass) {
      const double before = score;
      moveNeighbours();
      for (const auto &[itinerary, count] : Layout(layout))
        moveTurns(itinerary);
      if (score > leastGain * before)
        return;
    }
  }

  Layout layout;

private:
  NodeIndex idlest() {
    return std::ranges::min(nodes, {}, [&](NodeIndex node) { return tally.loadOf(node); });
  }

  /// Keeps the score if the tally is better than before.
  bool accepts() {
    constexpr double margin = 1 - 1e-6;
    const double result = tally.score();
    if (!(result < margin * score))
      return false;
    score = result;
    return true;
  }

  void shift(const Itinerary &from, const Itinerary &to, int count) {
    tally.add(from, -count);
    tally.add(to, count);
    effort += static_cast<int64_t>(from.size() + estimates.flow.edges.size());
  }

  /// Some actors go to one node in all turns: the first, the idlest, or a stateful neighbour's.
  void moveNeighbours() {
    const ActorIndex count = estimates.actorCount();
    for (ActorIndex first = 0; first < count; ++first)
      for (ActorIndex end = first + 1; end <= std::min(count, first + longestGroup); ++end) {
        if (estimates.isPinned(end - 1) || effort >= mostEffort)
          break;
        const bool followsWhole = first == 0 || !estimates.isDealt(first - 1);
        const bool precedesWhole = end == count || !estimates.isDealt(end);
        const Itinerary &any = layout.begin()->first;
        std::vector<NodeIndex> targets;
        if (followsWhole)
          targets.push_back(first == 0 ? 0 : any[first - 1]);
        if (precedesWhole)
          targets.push_back(end == count ? 0 : any[end]);
        if (!estimates.isDealt(first) && !estimates.isDealt(end - 1))
          targets.insert(targets.end(), {0, idlest()});
        for (auto target = targets.begin(); target != targets.end(); ++target)
          if (std::find(targets.begin(), target, *target) == target)
            offerForAll(first, end, *target);
      }
  }

  void offerForAll(ActorIndex first, ActorIndex end, NodeIndex target) {
    for (ActorIndex actor = first; actor < end; ++actor)
      if (!estimates.allows(actor, target))
        return;
    auto moved = [&](const Itinerary &itinerary) -> const Itinerary & {
      trial = itinerary;
      std::fill(trial.begin() + first, trial.begin() + end, target);
      return trial;
    };
    auto isUnmoved = [&](const auto &entry) { return moved(entry.first) == entry.first; };
    if (std::ranges::all_of(layout, isUnmoved))
      return;

    for (const auto &[itinerary, count] : layout)
      shift(itinerary, moved(itinerary), count);
    tally.updateCycle(trial);
    effort += static_cast<int64_t>(estimates.carriedReads * estimates.flow.edges.size());
    if (accepts()) {
      Layout changed;
      for (const auto &[itinerary, count] : layout)
        changed[moved(itinerary)] += count;
      layout = std::move(changed);
      return;
    }
    for (const auto &[itinerary, count] : layout)
      shift(itinerary, moved(itinerary), -count);
    tally.updateCycle(layout.begin()->first);
  }

  void moveTurns(const Itinerary &from) {
    if (effort >= mostEffort)
      return;
    const NodeIndex idle = idlest();
    auto visitsIdle = [&](const auto &entry) {
      return std::ranges::count(entry.first, idle) > 0 ? entry.second : 0;
    };
    offer(from, Itinerary(std::ranges::max_element(layout, {}, visitsIdle)->first));

    // Each stretch on one node leaves it, or hands its ends to its neighbours.
    const ActorIndex count = from.size();
    for (ActorIndex first = 0, end = 0; first < count; first = end) {
      while (end < count && from[end] == from[first])
        ++end;
      for (NodeIndex target : {NodeIndex{0}, idle}) {
        offerRange(from, 0, count, from[first], target);
        offerRange(from, first, end, from[first], target);
      }
      for (ActorIndex length = 1; length <= std::min(end - first, longestGroup); ++length) {
        offerRange(from, first, first + length, from[first], first == 0 ? 0 : from[first - 1]);
        offerRange(from, end - length, end, from[first], end == count ? 0 : from[end]);
      }
    }
  }

  /// Moves those dealt actors of a range that are on `source`.
  void offerRange(const Itinerary &from, ActorIndex first, ActorIndex end, NodeIndex source,
                  NodeIndex target) {
    if (source == target)
      return;
    trial = from;
    for (ActorIndex actor = first; actor < end; ++actor)
      if (from[actor] == source && estimates.isDealt(actor) && estimates.allows(actor, target))
        trial[actor] = target;
    offer(from, trial);
  }

  /// Changes one turn after another, while that helps.
  void offer(const Itinerary &from, const Itinerary &to) {
    const auto entry = layout.find(from);
    if (entry == layout.end() || from == to)
      return;
    int moved = 0;
    for (; moved < entry->second; ++moved) {
      shift(from, to, 1);
      if (!accepts()) {
        shift(from, to, -1);
        break;
      }
    }
    if (moved == 0)
      return;
    layout[to] += moved;
    entry->second -= moved;
    if (entry->second == 0)
      layout.erase(entry);
  }

  const Estimates &estimates;
  const Nodes nodes;
  Tally tally;
  double score;
  int64_t effort = 0;
  Itinerary trial;
};

} // namespace

Layout refine(const Estimates &estimates, Nodes nodes, Layout layout) {
  Refiner refiner(estimates, nodes, std::move(layout));
  refiner.run();
  return std::move(refiner.layout);
}

} // namespace memcuda::scheduling
