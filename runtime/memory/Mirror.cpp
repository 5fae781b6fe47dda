#include "runtime/memory/Mirror.h"

#include "runtime/support/Arithmetic.h"

namespace memcuda {
namespace {

ByteRange roundedOutwards(ByteRange range, int64_t unit) {
  return {floorDivide(range.begin, unit) * unit, alignUp(range.end, unit)};
}

} // namespace

Mirror::Mirror(Gpu &gpu, DevicePool &pool) : gpu(gpu), pool(pool), granule(gpu.granuleBytes()) {}

Mirror::~Mirror() {
  while (!backings.empty())
    drop(backings.begin()->second);
}

ByteRange Mirror::inGranules(ByteRange range) const { return roundedOutwards(range, granule); }

std::optional<int64_t> Mirror::distanceOf(ByteRange range) const {
  for (const Zone &zone : zones)
    if (zone.host.contains(range))
      return zone.distance();
  return std::nullopt;
}

ByteRange Mirror::zonesCrossedBy(ByteRange range) const {
  ByteRange crossed;
  for (const Zone &zone : zones)
    if (!intersect(zone.host, range).empty())
      crossed = hull(crossed, zone.host);
  return crossed;
}

bool Mirror::addZone(ByteRange range) {
  range =
      roundedOutwards(hull(range, zonesCrossedBy(range)), std::max(granule, Gpu::addressAlignment));
  std::erase_if(zones, [&](const Zone &zone) { return range.contains(zone.host); });
  // Addresses cost nothing, unless the process has a limit on them.
  for (int64_t slack : {64 * GiB, 1 * GiB, int64_t{0}}) {
    ByteRange wide = range.widenedBy(slack);
    for (const Zone &zone : zones) {
      if (zone.host.end <= range.begin)
        wide.begin = std::max(wide.begin, zone.host.end);
      else
        wide.end = std::min(wide.end, zone.host.begin);
    }
    if (std::shared_ptr<std::byte> device = gpu.reserveAddresses(wide.size())) {
      zones.push_back({wide, std::move(device)});
      return true;
    }
  }
  return false;
}

std::vector<ByteRange> Mirror::missingBackings(ByteRange range) const {
  // Large backings take few calls to make, and small ones free no more than is needed.
  int64_t largest = alignUp(std::clamp(pool.limit / 16, granule, 256 * MiB), granule);
  std::vector<ByteRange> missing;
  ByteRange rest = inGranules(range);
  for (auto next = backings.upper_bound(rest.begin); !rest.empty(); ++next) {
    bool isLast = next == backings.end() || next->second.host.begin >= rest.end;
    Address gapEnd = isLast ? rest.end : next->second.host.begin;
    for (Address at = rest.begin; at < gapEnd; at += largest)
      missing.push_back({at, std::min(at + largest, gapEnd)});
    if (isLast)
      break;
    rest.begin = next->first;
  }
  return missing;
}

Mirror::Backing *Mirror::back(ByteRange missing) {
  std::optional<int64_t> distance = distanceOf(missing);
  if (!distance || !pool.reserve(missing.size()))
    return nullptr;
  auto attempt = [&] {
    return gpu.backAddresses(bytesAt(missing.begin + *distance), missing.size());
  };
  std::shared_ptr<void> memory = attempt();
  if (!memory && pool.releaseIdle())
    memory = attempt();
  if (!memory) {
    pool.unreserve(missing.size());
    return nullptr;
  }
  return &(backings[missing.end] = {missing, 0, std::move(memory)});
}

void Mirror::drop(const Backing &backing) {
  ByteRange host = backing.host;
  backings.erase(host.end);
  pool.unreserve(host.size());
}

std::vector<Mirror::Backing *> Mirror::backingsOf(ByteRange range) {
  std::vector<Backing *> found;
  for (auto next = backings.upper_bound(range.begin);
       next != backings.end() && next->second.host.begin < range.end; ++next)
    found.push_back(&next->second);
  return found;
}

} // namespace memcuda
