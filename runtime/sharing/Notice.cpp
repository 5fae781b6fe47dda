#include "runtime/sharing/Notice.h"

#include <vector>

namespace memcuda::sharing {
namespace {

/// False for a NaN.
bool isWithin(double value, double most) { return value >= 0 && value <= most; }

} // namespace

bool Notice::isCredible(int64_t now) const {
  auto cores = static_cast<double>(affinity.size());
  auto isPossible = [](const GpuUse &use) {
    return isWithin(use.shares.kernels, 1) && isWithin(use.shares.link, 1);
  };
  return validUntil > now && validUntil <= now + longestLife && affinity.any() &&
         isWithin(coresWanted, cores) && isWithin(coresUsed, cores) &&
         std::ranges::all_of(gpus, isPossible);
}

double Notice::partOn(const CoreSet &cores) const {
  return static_cast<double>((affinity & cores).count()) / static_cast<double>(affinity.count());
}

double fairCores(const CoreSet &affinity, unsigned threads, std::span<const Notice> others,
                 double unlistedCores) {
  auto cores = static_cast<double>(affinity.count());
  // Threads that stage transfers also wait. What they leave is shared out, up to a point, since a
  // program that has only just begun has used nothing yet.
  constexpr double headroom = 1.1;
  double assured = 0.75 * cores / static_cast<double>(others.size() + 1);
  std::vector<double> wants = {unlistedCores};
  for (const Notice &other : others) {
    double part = other.partOn(affinity);
    wants.push_back(
        std::min(other.coresWanted * part, std::max(headroom * other.coresUsed * part, assured)));
  }
  std::ranges::sort(wants);

  double left = cores;
  auto claimants = static_cast<double>(wants.size() + 1);
  for (double wanted : wants) {
    if (wanted > left / claimants)
      break;
    left -= wanted;
    --claimants;
  }
  // More threads than cores are the program's own choice, and no sign of other load.
  return std::min<double>(threads, left / claimants * std::max(1.0, threads / cores));
}

GpuShares sharesOn(const GpuUuid &gpu, std::span<const Notice> notices) {
  GpuShares sum;
  for (const Notice &notice : notices)
    for (const Notice::GpuUse &use : notice.gpus)
      if (use.uuid == gpu) {
        sum.kernels += use.shares.kernels;
        sum.link += use.shares.link;
      }
  return sum;
}

} // namespace memcuda::sharing
