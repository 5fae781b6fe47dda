#include "runtime/sharing/Workload.h"

namespace memcuda::sharing {

void Workload::Sum::add(int ordinal, const Claim &claim, double weight) {
  cores += weight * claim.cores;
  if (ordinal < 0 || ordinal >= mostGpus)
    return;
  gpus[ordinal].kernels += weight * claim.gpu.kernels;
  gpus[ordinal].link += weight * claim.gpu.link;
}

void Workload::Sum::raiseTo(const Sum &other) {
  cores = std::max(cores, other.cores);
  for (int ordinal = 0; ordinal < mostGpus; ++ordinal)
    gpus[ordinal] = {std::max(gpus[ordinal].kernels, other.gpus[ordinal].kernels),
                     std::max(gpus[ordinal].link, other.gpus[ordinal].link)};
}

bool Workload::Sum::isEmpty() const {
  return cores == 0 &&
         std::ranges::all_of(gpus, [](GpuShares gpu) { return gpu.kernels + gpu.link == 0; });
}

void Workload::begin(int ordinal, const Claim &claim) {
  ++openClaims;
  open.add(ordinal, claim, 1);
  lingersUntil = 0;
}

void Workload::end(int ordinal, const Claim &claim, int64_t nanoseconds, bool isBrief,
                   int64_t now) {
  constexpr int64_t longestLinger = 10'000'000;
  if (isBrief) {
    briefSoFar.add(ordinal, claim, static_cast<double>(nanoseconds));
  } else {
    lingering = open;
    lingersUntil = now + std::min(nanoseconds, longestLinger);
  }
  open.add(ordinal, claim, -1);
  // Rounding errors must not add up.
  if (--openClaims == 0)
    open = {};
}

void Workload::endPeriod(int64_t nanoseconds, unsigned busyGpus) {
  auto period = static_cast<double>(std::max<int64_t>(nanoseconds, 1));
  briefAverage.cores = briefSoFar.cores / period;
  for (int ordinal = 0; ordinal < mostGpus; ++ordinal) {
    const GpuShares &sum = briefSoFar.gpus[ordinal];
    bool isBusy = (busyGpus >> ordinal & 1) != 0;
    briefAverage.gpus[ordinal] = {isBusy ? 1 : sum.kernels / period, sum.link / period};
  }
  briefSoFar = {};
}

void Workload::describe(Notice &notice, int64_t now) const {
  Sum all = open;
  all.raiseTo(briefAverage);
  notice.validUntil = all.isEmpty() ? lingersUntil : now + Notice::longestLife;
  if (now < lingersUntil)
    all.raiseTo(lingering);
  notice.coresWanted = std::clamp(all.cores, 0.0, static_cast<double>(notice.affinity.count()));
  for (int ordinal = 0; ordinal < mostGpus; ++ordinal)
    notice.gpus[ordinal].shares = {std::clamp(all.gpus[ordinal].kernels, 0.0, 1.0),
                                   std::clamp(all.gpus[ordinal].link, 0.0, 1.0)};
}

} // namespace memcuda::sharing
