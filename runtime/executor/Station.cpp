#include "runtime/executor/Station.h"

#include "runtime/memory/Nodes.h"
#include "runtime/trace/Trace.h"

namespace memcuda {

Slot::Slot(Gpu &gpu, int64_t bytes) : memory(bytes), buffer(memory.data()) {
  trace::Span span(trace::Activity::Pinning, bytes);
  // The copy engines then stay off the link between the sockets, whichever core made the slot.
  if (std::optional<unsigned> node = gpu.nearestNode())
    preferNode({buffer, static_cast<size_t>(bytes)}, *node);
  // CUDA would fault the pages in under its lock, where threads cannot do it side by side.
  for (int64_t page = 0; page < bytes; page += pageBytes)
    buffer[page] = {};
  pinning = gpu.pin(buffer, bytes);
  if (!pinning) {
    pinning = gpu.allocateManaged(bytes);
    buffer = static_cast<std::byte *>(pinning.get());
  }
  queue = gpu.makeQueue();
  ++made;
}

Slot &Ring::operator[](size_t index) {
  if (!slots[index])
    slots[index] = std::make_unique<Slot>(gpu, slotBytes);
  return *slots[index];
}

Station::Station(std::unique_ptr<Gpu> device, unsigned workers, int64_t memoryLimit, int ordinal)
    : ordinal(ordinal), gpu(std::move(device)), pool(*gpu, memoryLimit),
      workerRing(*gpu, std::min(workers, mostStagers) * slotsPerStager, pieceBytes),
      callerRing(*gpu, callerSeats * slotsPerStager, pieceBytes),
      streamRing(*gpu, streamSlots, streamPieceBytes), smallRing(*gpu, smallSlots, pieceBytes) {}

std::optional<Station::Seat> Station::takeSeat() {
  for (unsigned number = 0; number < callerSeats; ++number)
    if (std::unique_lock ownership(seatOwners[number], std::try_to_lock); ownership)
      return Seat{number, std::move(ownership)};
  return std::nullopt;
}

const Station::DirectQueues &Station::directQueuesOf(const Seat &seat) {
  DirectQueues &queues = directQueues[seat.number];
  for (std::unique_ptr<Queue> &queue : queues)
    if (!queue)
      queue = gpu->makeQueue();
  return queues;
}

std::shared_ptr<Queue> Station::takeLane(bool isUrgent) {
  std::vector<std::unique_ptr<Queue>> &idle = idleLanes[isUrgent ? 1 : 0];
  std::unique_lock lock(laneMutex);
  if (idle.empty())
    idle.push_back(gpu->makeLane(isUrgent));
  Queue *lane = idle.back().release();
  idle.pop_back();
  lock.unlock();
  return {lane, [this, &idle](Queue *dropped) {
            std::scoped_lock returning(laneMutex);
            idle.emplace_back(dropped);
          }};
}

bool Station::hasStreamWork() {
  std::scoped_lock lock(streamMutex);
  return streamEnds && !streamEnds->isIdle();
}

void Station::finishStreamWork() {
  std::scoped_lock lock(streamMutex);
  if (streamEnds)
    streamEnds->finish();
}

} // namespace memcuda
