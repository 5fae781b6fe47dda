#include "runtime/launch/Tiny.h"

#include "runtime/launch/LaunchCache.h"
#include "runtime/launch/Machine.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/memory/RangeLock.h"
#include "runtime/residency/Residency.h"
#include "runtime/split/CpuTeam.h"
#include "runtime/trace/Trace.h"

namespace memcuda {
namespace {

struct TinyLaunch {
  std::vector<Address> pointers;
  std::vector<Address> probes;
  ByteSet needed;
  ByteSet written;
  ByteSet contested;
  /// How many runs in a row have taken too long.
  std::atomic<unsigned> slowRuns = 0;
};

using TinyLaunches = LaunchCache<TinyLaunch, 4096>;

/// One slow run is more likely an interrupt than a change in the data.
constexpr unsigned mostSlowRuns = 3;

bool isOnHost(Address pointer) {
  MemoryKind kind = classify(pointer).kind;
  return kind == MemoryKind::Pageable || kind == MemoryKind::Pinned;
}

} // namespace

void rememberTiny(const abi::Clauses &clauses, const KernelCall &call, const SiteRecord &site,
                  const Analysis &analysis) {
  const abi::KernelTable &table = *call.kernel->table;
  // Nothing could stop a launch whose arguments had made it a long one.
  if (table.hasHiddenWork || !table.usedVariables.empty() || !analysis.isAllOnHost() ||
      !analysis.hasLastingFootprints())
    return;
  auto launch = std::make_shared<TinyLaunch>();
  for (const HostPointer &pointer : analysis.arguments.pointers)
    if (pointer.tracked)
      launch->pointers.push_back(pointer.value);
  const Touched &all = analysis.footprints->touched();
  launch->probes = probesOf(*analysis.footprints);
  launch->needed = all.needed();
  launch->written = all.written();
  launch->contested = all.unsure;
  TinyLaunches::get().put({clauses, call, site, nullptr}, std::move(launch));
}

bool replayTiny(const abi::Clauses &clauses, const KernelCall &call, const SiteRecord &site,
                Counters &counters) {
  std::shared_ptr<TinyLaunch> launch = TinyLaunches::get().find({clauses, call, site, nullptr});
  if (!launch || launch->slowRuns >= mostSlowRuns || residency::isAnythingOnGpus())
    return false;
  std::shared_ptr<Station> station = Machine::get().currentGpu();
  if ((station && station->gpu->isCapturing(clauses.stream)) ||
      !std::ranges::all_of(launch->pointers, isOnHost) || !areReadable(launch->probes))
    return false;
  if (station)
    station->gpu->waitForStream(clauses.stream);

  RangeLock exclusive(residency::holdsAnything() ? launch->written : launch->contested);
  residency::HostWork work(launch->needed, launch->written);
  counters.blocksOnCpu += call.blocks().count();
  trace::noteRoute(trace::Route::Tiny);
  trace::Span span(trace::Activity::CpuBlocks, call.blocks().count());
  double start = secondsNow();
  runOnCpu(call, {call.blocks()});
  launch->slowRuns = secondsNow() - start > 2 * tinySeconds ? launch->slowRuns + 1 : 0;
  span.end();
  work.finish();
  return true;
}

} // namespace memcuda
