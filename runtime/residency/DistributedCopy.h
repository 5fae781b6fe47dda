// A copy or a fill of an array that lies on several GPUs. Each does its own piece, so that the
// array stays where it is.
#pragma once

#include "runtime/residency/Copying.h"
#include "runtime/residency/Residence.h"

namespace memcuda::residency {

class DistributedCopy {
public:
  /// `home` is the current GPU's.
  DistributedCopy(const Copying &copying, Residence &residence, Store &home);

  /// Whether it is such a copy.
  explicit operator bool() const { return !pieces.empty(); }
  /// Both sides must be held by now. Returns false, having written nothing, if they do not fit.
  bool start(SiteRecord &site);

private:
  /// Of the target.
  struct Piece {
    Store *store;
    ByteRange range;
    Residents homes;
  };

  bool isFill() const { return !copying.pattern.empty(); }
  ByteRange sourceOf(const Piece &piece) const;
  void enqueue(const Piece &piece, Queue &queue) const;

  const Copying &copying;
  Residence &residence;
  Store &home;
  /// From the target to the source.
  int64_t distance = 0;
  std::vector<Piece> pieces;
};

} // namespace memcuda::residency
