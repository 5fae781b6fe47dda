// A GPU together with what the executor keeps for it: device memory, and pinned staging slots.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/memory/DevicePool.h"
#include "runtime/memory/Mapping.h"
#include "runtime/planning/Packing.h"
#include "runtime/support/Knob.h"

#include <mutex>

namespace memcuda {

/// A pinned buffer with a queue of its own. The buffer is free whenever the queue is idle.
struct Slot {
  std::byte *buffer = nullptr;
  std::unique_ptr<Queue> queue;
};

/// Slots in one pinned mapping, which is made when the first is needed.
class Ring {
public:
  Ring(Gpu &gpu, size_t count, int64_t stagedBytes)
      : gpu(gpu), slotBytes(alignUp(Packer::slotBytesFor(stagedBytes), pageBytes)), slots(count) {}

  /// Threads may ask for different slots at once.
  Slot &operator[](size_t index);
  size_t size() const { return slots.size(); }

private:
  Gpu &gpu;
  int64_t slotBytes;
  std::mutex mutex;
  std::unique_ptr<Mapping> memory;
  std::shared_ptr<void> pinning;
  std::vector<Slot> slots;
};

struct Station {
  /// Enough threads to fill the fastest link, each with enough slots never to wait for it.
  static constexpr unsigned mostStagers = 32;
  static inline const unsigned slotsPerStager = knob("X_DEPTH", 3);
  static inline const int64_t pieceBytes = knob("X_PIECE", 1024) * KiB;
  /// A launch that moves no more than this is staged by its own thread.
  static inline const int64_t shortBytes = knob("X_SHORT", 512) * KiB;
  static constexpr unsigned shortSlots = 8;
  /// Work in a stream pays for a host callback per piece, so its pieces are larger.
  static constexpr int64_t streamPieceBytes = 8 * MiB;
  static constexpr unsigned streamSlots = 4;

  Station(std::unique_ptr<Gpu> device, unsigned workers, int64_t memoryLimit);
  /// Waits for the work in `streamRing`.
  void finishStreamWork();

  std::unique_ptr<Gpu> gpu;
  DevicePool pool;
  Ring workerRing;

  Ring shortRing;
  std::array<std::mutex, shortSlots> shortSlotOwners;

  /// Shared by all `async` launches. A slot needs no owner, since its queue keeps its users apart.
  std::mutex streamMutex;
  Ring streamRing;
  std::unique_ptr<Queue> streamKernels;
};

} // namespace memcuda
