#include "runtime/residency/DistributedCopy.h"

#include "runtime/trace/Trace.h"

namespace memcuda::residency {

DistributedCopy::DistributedCopy(const Copying &copying, Residence &residence, Store &home)
    : copying(copying), residence(residence), home(home) {
  const ByteSet &to = copying.to.bytes;
  const ByteSet &leading = isFill() ? to : copying.from.bytes;
  if (!residence.hasSeveralStores() || to.rangeCount() != 1 || leading.rangeCount() != 1 ||
      copying.to.isHostSide || copying.from.isHostSide || residence.captures > 0 ||
      !residence.ledger.claims().select(to | leading, &Claim::exposedIn).empty())
    return;
  distance = leading.hull().begin - to.hull().begin;
  std::vector<Piece> found;
  residence.forEachStore([&](Store &store) {
    if (ByteRange owned = store.owned(leading).hull(); !owned.empty())
      found.push_back({&store, {owned.begin - distance, owned.end - distance}});
  });
  std::ranges::sort(found, {}, [](const Piece &piece) { return piece.range.begin; });
  if (found.size() < 2)
    return;
  // The edges that no kernel has written go with their neighbours.
  found.front().range.begin = to.hull().begin;
  for (size_t index = 0; index < found.size(); ++index) {
    Address next = index + 1 < found.size() ? found[index + 1].range.begin : to.hull().end;
    if (found[index].range.end > next)
      return;
    found[index].range.end = next;
  }
  pieces = std::move(found);
}

ByteRange DistributedCopy::sourceOf(const Piece &piece) const {
  return isFill() ? ByteRange{}
                  : ByteRange{piece.range.begin + distance, piece.range.end + distance};
}

void DistributedCopy::enqueue(const Piece &piece, Queue &queue) const {
  auto onDevice = [&](ByteRange range) {
    return bytesAt(range.begin + piece.homes.homeOf(range)->distance);
  };
  auto bytes = static_cast<size_t>(piece.range.size());
  trace::GpuSpan span(queue, trace::Activity::DeviceCopy, bytes);
  if (!isFill())
    return queue.copy(std::array{Copy{onDevice(piece.range), onDevice(sourceOf(piece)), bytes}});
  std::vector<std::byte> pattern = copying.pattern;
  int64_t phase = (piece.range.begin - copying.to.bytes.hull().begin) % std::ssize(pattern);
  std::ranges::rotate(pattern, pattern.begin() + phase);
  queue.fill({onDevice(piece.range), bytes}, pattern);
}

bool DistributedCopy::start(SiteRecord &site) {
  for (Piece &piece : pieces) {
    std::optional<std::vector<Home>> homes;
    piece.store->gpu.visit([&] {
      homes = piece.store->house(ByteSet(std::vector{piece.range, sourceOf(piece)}));
      if (homes)
        residence.bringTo(*piece.store, sourceOf(piece), site);
    });
    if (!homes)
      return false;
    piece.homes = {std::move(*homes)};
  }
  for (const Piece &piece : pieces) {
    Store &store = *piece.store;
    std::unique_ptr<Marker> end;
    store.gpu.visit([&] {
      ProgramStream stream = &store == &home ? copying.stream : store.gpu.spareStream();
      std::unique_ptr<Queue> queue = store.gpu.queueOf(stream);
      Accesses accesses = {sourceOf(piece), piece.range};
      uint64_t receipt = 0;
      store.work.orderBefore(*queue, store.gpu.identify(stream), accesses);
      enqueue(piece, *queue);
      store.work.add(queue.get(), store.gpu.identify(stream), accesses, receipt);
      end = &store == &home ? nullptr : queue->mark();
    });
    residence.ledger.recordWrite(piece.range, store.memory, Changed::All,
                                 writerOf(site, "a copy's target"));
    if (end)
      home.gpu.queueOf(copying.stream)->waitFor(*end);
  }
  return true;
}

} // namespace memcuda::residency
