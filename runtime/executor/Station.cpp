#include "runtime/executor/Station.h"

namespace memcuda {

Slot &Ring::operator[](size_t index) {
  Slot &slot = slots[index];
  if (slot.queue)
    return slot;
  {
    std::scoped_lock lock(mutex);
    if (!memory) {
      int64_t bytes = slotBytes * static_cast<int64_t>(slots.size());
      auto mapping = std::make_unique<Mapping>(bytes);
      pinning = gpu.pin(mapping->data(), bytes);
      memory = std::move(mapping);
    }
  }
  slot = {memory->data() + slotBytes * index, gpu.makeQueue()};
  return slot;
}

Station::Station(std::unique_ptr<Gpu> device, unsigned workers, int64_t memoryLimit)
    : gpu(std::move(device)), pool(*gpu, memoryLimit),
      workerRing(*gpu, std::min(workers, mostStagers) * slotsPerStager, pieceBytes),
      shortRing(*gpu, shortSlots, pieceBytes), streamRing(*gpu, streamSlots, streamPieceBytes) {}

void Station::finishStreamWork() {
  std::scoped_lock lock(streamMutex);
  // Every launch ends in this queue, once its other work is done.
  if (streamKernels)
    streamKernels->finish();
}

} // namespace memcuda
