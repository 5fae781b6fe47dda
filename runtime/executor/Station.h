// A GPU together with what the executor keeps for it: device memory, and pinned staging slots.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/memory/DevicePool.h"
#include "runtime/memory/Mapping.h"
#include "runtime/planning/Packing.h"

#include <atomic>
#include <mutex>

namespace memcuda {

/// A buffer with a queue of its own. It is free whenever the queue is idle. It is pinned, or else
/// managed memory.
struct Slot {
  Slot(Gpu &gpu, int64_t bytes);

  /// How many the process has made.
  static inline std::atomic<unsigned> made = 0;

  Mapping memory;
  std::byte *buffer;
  std::shared_ptr<void> pinning;
  std::unique_ptr<Queue> queue;
};

/// Slots that are made when first used, each by the thread that uses it.
class Ring {
public:
  Ring(Gpu &gpu, size_t count, int64_t stagedBytes)
      : gpu(gpu), slotBytes(alignUp(Packer::slotBytesFor(stagedBytes), pageBytes)), slots(count) {}

  /// Threads may ask for different slots at once.
  Slot &operator[](size_t index);
  size_t size() const { return slots.size(); }
  /// The host memory that it takes when all slots exist.
  int64_t bytes() const { return slotBytes * std::ssize(slots); }

private:
  Gpu &gpu;
  int64_t slotBytes;
  std::vector<std::unique_ptr<Slot>> slots;
};

struct Station {
  /// Enough threads to fill the fastest link, each with enough slots never to wait for it.
  static constexpr unsigned mostStagers = 32;
  static constexpr unsigned slotsPerStager = 2;
  /// Smaller pieces spend their time in CUDA's calls; larger ones gain nothing.
  static constexpr int64_t pieceBytes = 2 * MiB;
  /// Pinned memory needs no slot, but is cut so that chunks can start.
  static constexpr int64_t directPieceBytes = 8 * MiB;
  /// A smaller transfer gets smaller pieces, so that it still uses every worker.
  static Packer::Sizes piecesFor(int64_t bytes, unsigned threads) {
    return {std::clamp(bytes / (slotsPerStager * threads), 256 * KiB, pieceBytes),
            directPieceBytes};
  }
  /// How many launching threads can stage for themselves at once.
  static constexpr unsigned callerSeats = 4;
  /// Work in a stream pays for a host callback per piece, so its pieces are larger.
  static constexpr int64_t streamPieceBytes = 16 * MiB;
  static constexpr unsigned streamSlots = 4;
  static constexpr unsigned smallSlots = 8;

  /// The right to use one stager's share of `callerRing`.
  struct Seat {
    unsigned number;
    std::unique_lock<std::mutex> ownership;
  };

  /// For plans that stage nothing: one for uploads, one for downloads, and the rest for kernels,
  /// so that a chunk fills the multiprocessors that the one before it has left.
  using DirectQueues = std::array<std::unique_ptr<Queue>, 6>;

  Station(std::unique_ptr<Gpu> device, unsigned workers, int64_t memoryLimit, int ordinal = 0);
  /// Nothing if all are taken.
  std::optional<Seat> takeSeat();
  Slot &slotOf(const Seat &seat) { return callerRing[seat.number * slotsPerStager]; }
  const DirectQueues &directQueuesOf(const Seat &seat);
  /// A queue for tasks' kernels. It goes back to `idleLanes` when it is dropped.
  std::shared_ptr<Queue> takeLane(bool isUrgent);
  /// Waits for all `async` launches.
  void finishStreamWork();
  bool hasStreamWork();

  const int ordinal;
  std::unique_ptr<Gpu> gpu;
  DevicePool pool;
  Ring workerRing;
  Ring callerRing;
  std::array<std::mutex, callerSeats> seatOwners;
  std::array<DirectQueues, callerSeats> directQueues;

  std::mutex laneMutex;
  /// The ordinary ones and the urgent ones.
  std::array<std::vector<std::unique_ptr<Queue>>, 2> idleLanes;
  /// As tasks have lately found it, in bytes a second: staged, and for pinned memory.
  std::array<std::atomic<double>, 2> linkRates = {20e9, 40e9};

  /// The values that the runtime has given its variables, by their symbols.
  std::mutex variableMutex;
  std::map<const void *, std::vector<std::byte>> variables;

  /// Shared by all `async` launches. A slot needs no owner, since its queue keeps its users apart.
  std::mutex streamMutex;
  Ring streamRing;
  /// Small ones get a slot each, so that they run side by side. Each slot's last stream is known.
  Ring smallRing;
  std::vector<uint64_t> smallSlotUsers;
  /// It waits for the end of each of them.
  std::unique_ptr<Queue> streamEnds;
};

} // namespace memcuda
