// Work on kept data that is in the program's streams and may not have finished.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/footprint/ByteSet.h"

#include <list>
#include <optional>

namespace memcuda::residency {

struct Accesses {
  ByteSet reads;
  ByteSet writes;

  bool conflictWith(const Accesses &other) const {
    return writes.intersects(other.reads) || writes.intersects(other.writes) ||
           reads.intersects(other.writes);
  }
};

/// Work that is in none of the program's streams, and that its owner orders by itself.
class SideWork {
public:
  virtual ~SideWork() = default;

  /// Returns when none of it conflicts. It goes on without the Residence's lock.
  virtual void await(const Accesses &accesses) = 0;
};

/// For one GPU. Not thread-safe.
class Outstanding {
public:
  /// Stands for work that may be in any stream, as a library's is.
  static constexpr uint64_t anyStream = UINT64_MAX;
  /// For one of the runtime's own queues.
  static uint64_t idOf(const Queue &queue) { return anyStream - addressOf(&queue); }
  using Markers = std::vector<std::shared_ptr<Marker>>;

  explicit Outstanding(Gpu &gpu) : gpu(gpu) {}

  /// Makes `queue`, which is the stream with that `id`, wait for other streams' conflicting work.
  /// Conflicting side work is waited for here and now, unless it is the caller's `own`.
  void orderBefore(Queue &queue, uint64_t id, const Accesses &accesses,
                   const SideWork *own = nullptr);
  /// The same for all streams.
  void orderAllStreamsBefore(const Accesses &accesses);
  /// Records work that was just put into `queue`. `receipt` starts as 0, and saves the effort when
  /// the same accesses come again. The legacy stream and `anyStream` need no queue.
  void add(Queue *queue, uint64_t id, const Accesses &accesses, uint64_t &receipt);

  /// The ends of the conflicting work, but for that in the stream `except`.
  Markers markersFor(const Accesses &accesses, std::optional<uint64_t> except = std::nullopt,
                     const SideWork *own = nullptr);
  /// Forgets the work before these markers, which have been reached.
  void forget(const Markers &markers);
  void waitFor(const Accesses &accesses, const SideWork *own = nullptr);
  void waitForSideWork(const Accesses &accesses, const SideWork *own = nullptr) const;
  void waitForAll() { waitFor({{}, allMemory}); }

  /// Whether there is conflicting work, and the legacy stream's next work would come after it all.
  bool legacyStreamCovers(const Accesses &accesses) const;
  /// The legacy stream has been waited for since the last `add`.
  void forgetLegacyStream();
  void clear() { batches.clear(); }

  std::vector<SideWork *> sideWork;

private:
  struct Batch {
    uint64_t stream;
    uint64_t receipt;
    Accesses accesses;
    /// Other streams may be destroyed, so theirs moves with each launch. The legacy stream and
    /// `anyStream` get one only when something has to wait.
    std::shared_ptr<Marker> end;
    /// Once something waits for it, later work starts another batch.
    bool closed = false;
    std::optional<uint64_t> lastFollower;

    /// Whether that stream's next work comes after it.
    bool precedes(uint64_t id) const {
      return stream == id || lastFollower == id || lastFollower == anyStream;
    }
  };

  void close(Batch &batch);
  void forgetFinished();

  Gpu &gpu;
  std::list<Batch> batches;
  uint64_t receipts = 0;
  size_t tidyAt = 8;
};

} // namespace memcuda::residency
