// The routes of blocks that run on the GPU.
#pragma once

#include "runtime/launch/Analysis.h"
#include "runtime/launch/InPlace.h"
#include "runtime/launch/LaunchCache.h"
#include "runtime/launch/PinnedRoutes.h"
#include "runtime/launch/Resident.h"

namespace memcuda {

class GpuRoutes {
public:
  /// `getReady` locks the contested bytes, after earlier work if it is told to wait for that.
  GpuRoutes(const abi::Clauses &clauses, const KernelCall &call, Analysis &analysis,
            std::shared_ptr<Station> station, SiteRecord &site, Counters &counters, Hints hints,
            std::function<void(bool waits)> getReady)
      : clauses(clauses), call(call), analysis(analysis), station(std::move(station)), site(site),
        counters(counters), hints(hints), getReady(std::move(getReady)) {}

  void capture();

  /// Gives back the blocks that it could not run, and in `problem` why. With `mayCrawl`, arrays
  /// that do not fit stay in place.
  BlockSet run(const BlockSet &blocks, bool mayCrawl);
  /// Runs those of the blocks that the team grants it, on copies that do not stay.
  void runBeside(const BlockSet &blocks, CpuTeam &team, const Company &company);

  std::string problem;

private:
  bool isGpuShared() const;
  PassOutcome runWhereDataFits(const BlockSet &blocks);
  void runAsItIs(const BlockSet &blocks, bool waits);
  PassOutcome runOnPinned(PinnedRoutes &routes);
  PassOutcome runOnCopies(const BlockSet &blocks, CpuTeam *team = nullptr,
                          const Company *company = nullptr);
  std::optional<LaunchKey> keyOfPlan(const std::vector<PointerTraits> &traits,
                                     const Company *company) const;
  BlockSet runPartlyInPlace(BlockSet blocks, bool mayCrawl);
  ResidentLaunch residentLaunch() const;

  const abi::Clauses &clauses;
  const KernelCall &call;
  Analysis &analysis;
  const std::shared_ptr<Station> station;
  SiteRecord &site;
  Counters &counters;
  Hints hints;
  std::function<void(bool waits)> getReady;
};

} // namespace memcuda
