#include "runtime/spread/SpreadLaunch.h"

#include "runtime/cluster/Ranks.h"
#include "runtime/launch/Arguments.h"
#include "runtime/launch/CudaStart.h"
#include "runtime/launch/Machine.h"
#include "runtime/residency/Residence.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/spread/Gpus.h"
#include "runtime/spread/Policy.h"
#include "runtime/support/Failure.h"

namespace memcuda::spread {
namespace {

struct Shared {
  /// Two launches whose parts lock bytes in different orders could wait for each other.
  std::mutex mutex;
  Policy policy;
};

Shared &shared() {
  static Shared &instance = *new Shared;
  return instance;
}

bool isForced() {
  return (usesAllGpus() && mayHaveOtherGpus()) ||
         (cluster::Ranks::get() && settings().ranks == Breadth::All);
}

/// What can be told without a footprint.
bool mayBeCut(const abi::Clauses &clauses, const KernelCall &call) {
  constexpr uint64_t fewThreads = 16 * KiB;
  const abi::KernelTable &table = *call.kernel->table;
  if (clauses.async || call.filter || call.part || table.chunkObstacle || settings().check ||
      residency::thisThread.use || volume(call.shape.grid) == 1)
    return false;
  return isForced() || table.hasHiddenWork ||
         volume(call.shape.grid) * volume(call.shape.block) > fewThreads;
}

/// The program has the device address of exposed data, and a capture takes one stream.
bool isTiedToHome(const tasks::Description &what) {
  residency::Locked residence;
  return residence->captures > 0 || residence->hasEnded() ||
         !residence->ledger.claims().select(what.touched, &residency::Claim::exposedIn).empty();
}

/// A rank gets several parts of a launch whose data passes, so that it receives one while it works
/// on another.
void subdivide(Policy::Choice &choice, const WholeLaunch &launch) {
  constexpr double pieceBytes = 1 * MiB;
  constexpr double mostPieces = 8;
  Policy::Choice finer;
  for (size_t index = 0; index < choice.targets.size(); ++index) {
    double bytes = choice.shares[index] * static_cast<double>(launch.what.bytes);
    auto pieces = static_cast<size_t>(
        choice.targets[index].rank == 0 ? 1 : std::clamp(bytes / pieceBytes, 1.0, mostPieces));
    finer.targets.insert(finer.targets.end(), pieces, choice.targets[index]);
    finer.shares.insert(finer.shares.end(), pieces,
                        choice.shares[index] / static_cast<double>(pieces));
  }
  choice = std::move(finer);
}

void learnFromParts(Policy::Experience &experience, const WholeLaunch &launch,
                    std::span<const Part> parts, std::span<const double> seconds) {
  for (size_t index = 0; index < parts.size(); ++index) {
    const auto &[rank, gpu] = parts[index].target;
    if (rank != 0)
      continue;
    double whole = seconds[index] * static_cast<double>(volume(launch.call.shape.grid)) /
                   static_cast<double>(parts[index].call.blocks().count());
    // Other shares mean other plans, so a small change is not worth having.
    double &known = experience.secondsOnGpus[gpu ? static_cast<int>(*gpu) : -1];
    if (experience.spread.runs <= 2 || std::abs(whole - known) > 0.1 * known)
      known = experience.spread.runs <= 2 ? whole : (known + whole) / 2;
  }
}

class Spreader {
public:
  Spreader(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
           Counters &counters, Hints hints, const RunHere &runHere)
      : clauses(clauses), call(call), site(site), counters(counters), hints(hints),
        runHere(runHere) {}

  void launch() {
    if (runWhereItsMemoryIs())
      return;
    Policy &policy = shared().policy;
    std::unique_lock lock(shared().mutex, std::defer_lock);
    if (!mayBeCut(clauses, call) || !lock.try_lock() ||
        (!policy.isWorthALook(site, call) && !isForced())) {
      lock = {};
      return runHere(clauses, call, counters, hints);
    }

    std::shared_ptr<const tasks::Description> what;
    // A launch that is wrong gets its error on the usual route.
    failureOf([&] { what = describe(); });
    Policy::Experience *experience = nullptr;
    if (what && what->mayTravel && !isTiedToHome(*what)) {
      WholeLaunch whole = {clauses, call, site, *what};
      experience = &policy.experienceOf(whole);
      if (runInParts(whole, *experience))
        return policy.noteLook(site, call, /*wasPromising=*/true);
    }
    policy.noteLook(site, call, policy.isPromising() && !cannotBeCut);
    lock.unlock();
    double begin = secondsNow();
    runHere(clauses, call, counters, hints);
    if (experience && lock.try_lock())
      experience->alone.add(secondsNow() - begin);
  }

private:
  /// The footprint alone is no reason to start CUDA.
  std::shared_ptr<const tasks::Description> describe() {
    std::optional<WithoutGpu> withoutGpu;
    if (!isForced() && call.kernel->onCpu && call.kernel->table->usedVariables.empty() &&
        cudastart::isPending())
      withoutGpu.emplace();
    home = Machine::get().currentGpu();
    if (home && home->gpu->isCapturing(clauses.stream))
      return nullptr;
    return tasks::describeForCutting(clauses, call, site);
  }

  bool runWhereItsMemoryIs() {
    if (cudastart::isPending() || gpuCount() < 2 || residency::thisThread.use)
      return false;
    std::optional<int> owner = gpuOfPointers(call);
    std::shared_ptr<Station> current = owner ? Machine::get().currentGpu() : nullptr;
    if (!owner || current->ordinal == *owner || current->gpu->isCapturing(clauses.stream))
      return false;
    std::shared_ptr<Station> station = startGpu(*owner);
    if (!station)
      return false;
    current->gpu->waitForStream(clauses.stream);
    onGpu(*station, [&] {
      abi::Clauses there = clauses;
      there.stream = legacyStream();
      there.async = false;
      runHere(there, call, counters, hints);
      station->gpu->waitForStream(there.stream);
    });
    return true;
  }

  bool runInParts(const WholeLaunch &whole, Policy::Experience &experience) {
    const Staying &effects = whole.what.effects;
    bool stays = isTiedToGpu(clauses, site, {effects.needed, effects.sure, effects.unsure}, hints);
    Policy &policy = shared().policy;
    std::optional<Policy::Choice> choice =
        stays ? policy.chooseStaying(whole, home.get()) : policy.choosePassing(whole, home.get());
    if (!choice)
      return false;
    if (!stays)
      subdivide(*choice, whole);
    std::vector<Part> parts;
    failureOf([&] { parts = cutIntoParts(whole, choice->targets, choice->shares); });
    policy.charge(secondsNow() - start);
    cannotBeCut = parts.size() < 2;
    if (cannotBeCut)
      return false;
    home = Machine::get().currentGpu();
    std::optional<std::vector<double>> seconds =
        runParts({whole, parts, home, stays, hints, runHere, counters});
    if (seconds && !stays) {
      experience.spread.add(secondsNow() - start);
      learnFromParts(experience, whole, parts, *seconds);
    }
    return seconds.has_value();
  }

  const abi::Clauses &clauses;
  const KernelCall &call;
  SiteRecord &site;
  Counters &counters;
  Hints hints;
  const RunHere &runHere;
  std::shared_ptr<Station> home;
  const double start = secondsNow();
  bool cannotBeCut = false;
};

} // namespace

bool hasOtherDevices() {
  return cluster::Ranks::get() || ((usesAllGpus() || !cudastart::isPending()) && gpuCount() > 1);
}

void launch(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
            Counters &counters, Hints hints, const RunHere &runHere) {
  Spreader(clauses, call, site, counters, hints, runHere).launch();
}

} // namespace memcuda::spread
