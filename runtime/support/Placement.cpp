#include "runtime/support/Placement.h"

#include "runtime/cpu/Processor.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Registry.h"
#include "runtime/support/Settings.h"
#include "runtime/support/Sites.h"

namespace memcuda::placement {

void setCpuShare(std::optional<double> share) {
  // Each launch reads the share anew.
  settingsToChange().cpuShare = share;
}

void setTechniques(bool hidesTransfers, bool replays, bool tunes) {
  settingsToChange().techniques = {hidesTransfers, replays, tunes};
}

std::optional<Dim3> tunedBlock(const char *kernel) {
  std::optional<Dim3> block;
  for (const SiteRecord *site : allSites())
    if (std::vector<Tuning> tunings = site->tunings(); site->kernel == kernel && !tunings.empty())
      block = tunings.back().block;
  return block;
}

int cpuThreads() { return settings().threads; }

BlockCounts blocksSoFar() {
  Counters total;
  for (const SiteRecord *site : allSites())
    total += site->counters();
  return {total.blocksOnCpu, total.blocksOnGpu};
}

const Kernel *kernelAt(const void *function) { return registry::findKernel(function); }

Gpu *currentGpu() {
  std::shared_ptr<Station> station = Machine::get().currentGpu();
  return station ? station->gpu.get() : nullptr;
}

abi::CpuLevel cpuLevel() { return memcuda::cpuLevel(); }

} // namespace memcuda::placement
