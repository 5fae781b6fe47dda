#include "runtime/calls/AddressMap.h"

#include "runtime/calls/StandInInternal.h"

#include <algorithm>
#include <mutex>

namespace memcuda::standin {
namespace {

constexpr size_t pageBytes = 4096;

bool takesDeviceMemory(Origin origin) { return origin == Origin::Device || origin == Origin::Pool; }

size_t deviceBytesOf(const Block &block) {
  return takesDeviceMemory(block.origin) ? block.end - block.begin : 0;
}

} // namespace

MemoryKind Block::kind() const {
  if (takesDeviceMemory(origin) || origin == Origin::Variable)
    return MemoryKind::Device;
  return origin == Origin::Managed ? MemoryKind::Managed : MemoryKind::Pinned;
}

void *AddressMap::allocate(Origin origin, size_t bytes, unsigned flags) {
  int device = currentDevice();
  std::unique_lock lock(mutex);
  if (bytes > (takesDeviceMemory(origin) ? freeBytesOn(device) : deviceModel().totalGlobalMem))
    return nullptr;

  // Programs get away with two things on a GPU: fresh memory is zero, and a read just outside an
  // allocation does not fault. Hence calloc, and a margin on both sides.
  size_t boundary = bytes >= pageBytes ? pageBytes : alignment;
  std::unique_ptr<void, Free> storage(std::calloc(bytes + 3 * boundary, 1));
  if (!storage)
    return nullptr;
  uintptr_t begin = (reinterpret_cast<uintptr_t>(storage.get()) / boundary + 2) * boundary;
  Block block{origin, begin, begin + bytes, device, flags};

  // The program may have freed this memory while it was registered.
  auto stale = firstEndingAfter(block.begin);
  while (stale != entries.end() && stale->first < block.end)
    stale = erase(stale);
  insert({block, std::move(storage)});
  return reinterpret_cast<void *>(begin);
}

bool AddressMap::adopt(Origin origin, std::span<std::byte> memory, unsigned flags) {
  auto begin = reinterpret_cast<uintptr_t>(memory.data());
  Block block{origin, begin, begin + memory.size(), currentDevice(), flags};
  std::unique_lock lock(mutex);
  auto next = firstEndingAfter(block.begin);
  if (next != entries.end() && next->first < block.end)
    return false;
  insert({block, nullptr});
  return true;
}

bool AddressMap::release(const void *pointer, std::initializer_list<Origin> origins) {
  std::unique_lock lock(mutex);
  auto entry = entries.find(reinterpret_cast<uintptr_t>(pointer));
  if (entry == entries.end() || std::ranges::count(origins, entry->second.block.origin) == 0)
    return false;
  erase(entry);
  return true;
}

void AddressMap::releaseAllOn(int device) {
  std::unique_lock lock(mutex);
  for (auto entry = entries.begin(); entry != entries.end();) {
    const Block &block = entry->second.block;
    bool ends =
        block.device == device && block.origin != Origin::Variable && block.origin != Origin::Pool;
    entry = ends ? erase(entry) : std::next(entry);
  }
}

std::optional<Block> AddressMap::find(const void *pointer) const {
  if (!everUsed.load(std::memory_order_acquire))
    return std::nullopt;
  auto address = reinterpret_cast<uintptr_t>(pointer);
  std::shared_lock lock(mutex);
  auto next = entries.upper_bound(address);
  if (next == entries.begin())
    return std::nullopt;
  const auto &[block, storage] = std::prev(next)->second;
  // Only the margin of our own storage ensures that the end is not the start of another object.
  if (address < block.end || (address == block.end && storage))
    return block;
  return std::nullopt;
}

size_t AddressMap::freeBytes() const {
  std::shared_lock lock(mutex);
  return freeBytesOn(currentDevice());
}

AddressMap::Entries::iterator AddressMap::firstEndingAfter(uintptr_t address) {
  auto next = entries.upper_bound(address);
  if (next != entries.begin() && std::prev(next)->second.block.end > address)
    --next;
  return next;
}

AddressMap::Entries::iterator AddressMap::erase(Entries::iterator entry) {
  usedBytes[entry->second.block.device] -= deviceBytesOf(entry->second.block);
  return entries.erase(entry);
}

void AddressMap::insert(Entry entry) {
  Block block = entry.block;
  usedBytes[block.device] += deviceBytesOf(block);
  entries.emplace(block.begin, std::move(entry));
  everUsed.store(true, std::memory_order_release);
}

size_t AddressMap::freeBytesOn(int device) const {
  auto used = usedBytes.find(device);
  return deviceModel().totalGlobalMem - (used == usedBytes.end() ? 0 : used->second);
}

AddressMap &addressMap() { return processWide<AddressMap>(); }

MemoryRegion classify(uintptr_t address) {
  std::optional<Block> block = addressMap().find(reinterpret_cast<const void *>(address));
  if (!block)
    return {};
  // Emulated GPUs share one set of variables.
  return {block->kind(), block->begin, block->end,
          block->origin == Origin::Variable ? -1 : block->device};
}

} // namespace memcuda::standin
