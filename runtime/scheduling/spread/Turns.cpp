// Puts the turns of a layout in order.
#include "runtime/scheduling/spread/FirstLevel.h"
#include "runtime/scheduling/spread/SecondLevel.h"
#include "runtime/scheduling/spread/Sorting.h"

#include <algorithm>

namespace memcuda::scheduling {
namespace {

using Turns = std::vector<Layout::const_iterator>;

/// A short run should meet every node too.
void beginInRotation(const Estimates &estimates, Turns &turns) {
  auto next = turns.begin();
  for (int round = 0; round < earlyVisits; ++round)
    for (NodeIndex node : estimates.order) {
      auto turn = std::find_if(next, turns.end(), [&](Layout::const_iterator entry) {
        for (ActorIndex actor = 0; actor < estimates.actorCount(); ++actor)
          if (estimates.isDealt(actor) && entry->first[actor] == node)
            return true;
        return false;
      });
      if (turn != turns.end())
        std::rotate(next++, turn, turn + 1);
    }
}

} // namespace

Turns orderTurns(const Estimates &estimates, const Layout &layout) {
  // Each itinerary has a phase of its own, so that those with few turns do not come together.
  constexpr double goldenRatio = 0.6180339887498949;
  std::vector<std::pair<double, Layout::const_iterator>> moments;
  double phase = 0;
  for (auto entry = layout.begin(); entry != layout.end(); ++entry) {
    for (int turn = 0; turn < entry->second; ++turn)
      moments.emplace_back((turn + phase) / entry->second, entry);
    phase += phase + goldenRatio < 1 ? goldenRatio : goldenRatio - 1;
  }
  sortBy(moments, [](const auto &moment) { return moment.first; });

  Turns turns;
  turns.reserve(moments.size());
  for (const auto &[moment, entry] : moments)
    turns.push_back(entry);
  if (estimates.cluster.usesAllNodes)
    beginInRotation(estimates, turns);
  return turns;
}

} // namespace memcuda::scheduling
