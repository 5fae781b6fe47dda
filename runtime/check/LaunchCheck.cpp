#include "runtime/check/LaunchCheck.h"

#include "runtime/check/CheckedRun.h"
#include "runtime/check/Findings.h"
#include "runtime/check/FootprintCheck.h"
#include "runtime/launch/Machine.h"
#include "runtime/residency/Residency.h"

#include <bit>

namespace memcuda::check {
namespace {

/// A store may leave some of its bytes as they were. The GPU aligns each to its size.
ByteSet wholeStores(const ByteSet &changed, const abi::KernelTable &table) {
  uint32_t sizes = sizeof(int);
  for (const abi::Access &access : table.accesses)
    sizes |= access.kind == abi::AccessKind::Read ? 0 : access.bytes;
  int64_t unit = int64_t{1} << std::countr_zero(sizes);
  std::vector<ByteRange> stores;
  for (ByteRange range : changed)
    stores.push_back({range.begin / unit * unit, alignUp(range.end, unit)});
  return ByteSet(std::move(stores));
}

} // namespace

LaunchCheck::LaunchCheck(KeptData &data, const Launch &launch)
    : data(data), launch(launch), culprit(launchText(launch.clauses.site)), promises(launch) {
  if (launch.footprints) {
    touched = unionOf(launch.footprints->whole());
    isOpenEnded = std::ranges::any_of(launch.footprints->whole(), [](const PointerFootprint &part) {
      return part.unbounded || part.indirect;
    });
  }
  for (const Promises::Clause &clause : promises.clauses)
    if (clause.isLoose)
      (clause.section.intent == abi::Intent::In ? touched.read : touched.unsure) |=
          clause.section.bytes;

  ByteSet bounded = touched.all() | promises.named;
  data.reportVanished(bounded, placeText(launch.clauses.site));
  ByteSet reachable = isOpenEnded ? allMemory : bounded;
  kept = data.all() & reachable;
  outdated = data.changedByHost(kept);
  mustWait = launch.clauses.async && !data.all().empty();
  abandoned = residency::keptAmong(bounded) - kept;
}

/// A clause that follows "because", or nothing.
std::string LaunchCheck::obstacleToChecking() const {
  const Kernel &kernel = *launch.call.kernel;
  // The stand-in's device memory is within the CPU's reach.
  if (!kernel.onCpu || (gpuMode() == GpuMode::Cuda && !launch.obstacles.toCpu.empty()))
    return launch.obstacles.toCpu;
  return kernel.checked ? "" : "the kernel was compiled by an older memcuda";
}

ByteSet LaunchCheck::runChecked() {
  CheckedRun checked(promises, kept, outdated);
  checked.run();
  for (const Incident &read : checked.outdatedReads())
    data.reportMissingUpdateDevice(culprit, "the kernel reads", read.bytes, atText(read.where));
  ByteSet written = kept.empty() ? ByteSet() : checked.written() & kept;
  residency::hostWrote(written | abandoned);
  return written;
}

ByteSet LaunchCheck::runAsUsual() {
  // Comparing shows what is written where the footprint cannot.
  ByteSet writable =
      isOpenEnded ? data.onGpu(kept) | (touched.unsure & kept) : touched.unsure & kept;
  if (!kept.empty()) {
    data.reportMissingUpdateDevice(culprit, "the kernel may read", outdated & touched.read);
    outdated -= touched.read | writable;
    data.shareWithGpu(writable);
  }
  launch.runAsUsual();
  residency::bringHome(kept | abandoned);
  // Its stream must not touch host memory while that is protected.
  if (auto station = Machine::get().currentGpu(); station && mustWait)
    station->gpu->waitForStream(launch.clauses.stream);
  if (kept.empty())
    return {};
  return (touched.sure & kept) |
         (wholeStores(data.changedByHost(writable), promises.table) & writable);
}

void LaunchCheck::run() {
  // The kernel sees what it would see in plain memory.
  residency::hostWrote(outdated | abandoned);
  residency::bringHome(kept);

  // Where the footprint tells the whole story, the launch takes its usual, faster route.
  bool isExact = !isOpenEnded && outdated.empty() && !touched.unsure.intersects(kept);
  bool needsChecking = hasPromises() || (!kept.empty() && !isExact);
  std::string obstacle = needsChecking ? obstacleToChecking() : "";
  if (hasPromises() && !obstacle.empty()) {
    if (isNew("note " + culprit))
      note(culprit +
           ": MEMCUDA_CHECK cannot see accesses that depend on data, nor their order, "
           "because " +
           obstacle);
    checkFootprints(promises);
  }
  ByteSet written = needsChecking && obstacle.empty() ? runChecked() : runAsUsual();
  if (kept.empty())
    return;
  data.shareWithGpu((((touched.all() & kept) | data.onGpu(kept)) - outdated) | written);
  data.gpuWrote(culprit, written);
}

} // namespace memcuda::check
