// How kept data goes from one GPU to another.
#include "runtime/residency/Store.h"
#include "runtime/support/DeviceTotals.h"
#include "runtime/support/Failure.h"
#include "runtime/trace/Trace.h"

namespace memcuda::residency {

bool Store::openTo(const Store &peer, const ByteSet &bytes) {
  uint64_t bit = uint64_t{1} << peer.station->ordinal;
  for (ByteRange range : bytes.withGapsClosed(gpu.granuleBytes())) {
    for (Mirror::Backing *backing : data.backingsOf(range)) {
      ByteRange host = backing->host;
      if ((backing->openTo & bit) == 0 &&
          !gpu.openAddresses(bytesAt(host.begin + data.distanceOf(host).value_or(0)), host.size(),
                             peer.gpu))
        return false;
      backing->openTo |= bit;
    }
  }
  return true;
}

void Store::takeFrom(Store &peer, const ByteSet &wanted, SiteRecord &site) {
  ByteSet bytes = peer.owned(wanted);
  if (bytes.empty())
    return;
  // What cannot go directly goes by way of the host, which also reports a fault.
  bool isOpen = false;
  Outstanding::Markers writers;
  peer.gpu.visit([&] {
    isOpen = peer.gpu.faults() == peer.faultsSeen && peer.openTo(*this, bytes);
    if (isOpen)
      writers = peer.work.markersFor({bytes, {}});
  });
  if (!isOpen)
    return;

  std::vector<Copy> copies;
  for (const Home &from : peer.homesOf(bytes))
    for (const Home &to : homesOf(bytes & from.host))
      for (ByteRange range : bytes &to.host)
        copies.push_back({bytesAt(range.begin + to.distance), bytesAt(range.begin + from.distance),
                          static_cast<size_t>(range.size())});

  hasPartners = peer.hasPartners = true;
  if (!arrivals)
    arrivals = gpu.makeQueue();
  uint64_t stream = Outstanding::idOf(*arrivals);
  for (const std::shared_ptr<Marker> &writer : writers)
    arrivals->waitFor(*writer);
  work.orderBefore(*arrivals, stream, {{}, bytes});
  try {
    trace::GpuSpan span(*arrivals, trace::Activity::DeviceCopy, bytes.bytes());
    arrivals->copy(copies);
    span.end();
    // Neither end may be overwritten or evicted before it is over.
    std::array<uint64_t, 2> receipts = {};
    work.add(arrivals.get(), stream, {{}, bytes}, receipts[0]);
    peer.work.add(arrivals.get(), stream, {bytes, {}}, receipts[1]);
  } catch (...) {
    failureOf([&] { arrivals->finish(); });
    throw;
  }
  ledger.recordCopy(bytes, memory);
  site.add({.bytesBetweenGpus = static_cast<uint64_t>(bytes.bytes())});
  bytesExchanged += bytes.bytes();
}

void Store::forgetPartnersFailures() {
  if (arrivals)
    failureOf([&] { arrivals->finish(); });
  for (ProgramStream stream : {gpu.spareStream(), legacyStream()})
    failureOf([&] { gpu.waitForStream(stream); });
  hasFaulted();
}

} // namespace memcuda::residency
