// Some ranges of memory on their way from one rank to another.
#pragma once

#include "runtime/cluster/Network.h"
#include "runtime/footprint/ByteSet.h"

#include <memory>

namespace memcuda::cluster {

/// Long ranges travel from where they are to where they belong, and short ones together, by way of
/// a buffer. The two ends have ranges of the same sizes, in the same order.
class Parcel {
public:
  /// With `needsBuffer` it has one whatever the sizes.
  explicit Parcel(std::vector<ByteRange> ranges, bool needsBuffer = false);

  /// They call `done` on the network's thread, and the parcel must last until then. Memory that
  /// does not exist may be sent from a buffer.
  void send(Network &network, int to, uint64_t label, Network::Done done);
  void receive(Network &network, int from, uint64_t label, Network::Done done);

  /// Puts what a buffer has received in its place.
  void unpack() const;
  /// The same by `place(range, received)`.
  void unpack(const std::function<void(ByteRange, const std::byte *)> &place) const;

private:
  Network::Pieces pieces() const;
  /// Adds it to the timeline when it is over.
  Network::Done timed(bool isSent, Network::Done done) const;

  std::vector<ByteRange> ranges;
  int64_t bytes = 0;
  bool isOnePiece;
  std::unique_ptr<std::byte[]> buffer;
};

} // namespace memcuda::cluster
