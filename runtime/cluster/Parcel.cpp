#include "runtime/cluster/Parcel.h"

#include "runtime/memory/HostMemory.h"
#include "runtime/support/Arithmetic.h"
#include "runtime/trace/Timeline.h"

#include <cstring>

namespace memcuda::cluster {

Parcel::Parcel(std::vector<ByteRange> all, bool needsBuffer) : ranges(std::move(all)) {
  // A message costs about as much as copying this does.
  constexpr int64_t longBytes = 32 * KiB;
  for (ByteRange range : ranges)
    bytes += range.size();
  isOnePiece = ranges.size() > 1 && bytes < longBytes * std::ssize(ranges);
  if (isOnePiece || needsBuffer)
    buffer = std::make_unique_for_overwrite<std::byte[]>(bytes);
}

Network::Pieces Parcel::pieces() const {
  if (isOnePiece)
    return {{buffer.get(), static_cast<size_t>(bytes)}};
  Network::Pieces all;
  int64_t offset = 0;
  for (ByteRange range : ranges) {
    all.emplace_back(buffer ? buffer.get() + offset : bytesAt(range.begin), range.size());
    offset += range.size();
  }
  return all;
}

Network::Done Parcel::timed(bool isSent, Network::Done done) const {
  trace::Timeline *timeline = trace::timeline();
  if (!timeline)
    return done;
  trace::Origin origin = trace::currentOrigin();
  trace::Timeline::Entry entry = {
      .lane = {.kind = isSent ? trace::Lane::Kind::Send : trace::Lane::Kind::Receive},
      .period = {nanosecondsNow(), 0},
      .activity = isSent ? trace::Activity::Send : trace::Activity::Receive,
      .amount = static_cast<uint64_t>(bytes),
      .site = origin.site,
      .turn = origin.turn.number};
  return [timeline, entry, done = std::move(done)]() mutable {
    entry.period.end = nanosecondsNow();
    timeline->add(entry);
    done();
  };
}

void Parcel::send(Network &network, int to, uint64_t label, Network::Done done) {
  if (buffer)
    gatherReadable(buffer.get(), ranges);
  network.send(to, label, pieces(), timed(/*isSent=*/true, std::move(done)));
}

void Parcel::receive(Network &network, int from, uint64_t label, Network::Done done) {
  network.receive(from, label, pieces(), timed(/*isSent=*/false, std::move(done)));
}

void Parcel::unpack(const std::function<void(ByteRange, const std::byte *)> &place) const {
  if (!buffer)
    return;
  const std::byte *next = buffer.get();
  for (ByteRange range : ranges) {
    place(range, next);
    next += range.size();
  }
}

void Parcel::unpack() const {
  unpack([](ByteRange range, const std::byte *received) {
    std::memcpy(bytesAt(range.begin), received, range.size());
  });
}

} // namespace memcuda::cluster
