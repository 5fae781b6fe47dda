#include "runtime/spread/Flags.h"

#include "runtime/memory/HostMemory.h"
#include "runtime/support/Arithmetic.h"

#include <cstring>

namespace memcuda::spread {
namespace {

constexpr int64_t mostBytes = 64;

bool isAlone(const LaunchFootprints &launch, uint32_t pointer) {
  const std::vector<abi::Pointer> &pointers = launch.inputs().table.pointers;
  for (uint32_t other = 0; other < pointers.size(); ++other)
    if (other != pointer &&
        (pointers[other].family == pointers[pointer].family ||
         !intersect(launch.whole()[other].span, launch.whole()[pointer].span).empty()))
      return false;
  return true;
}

} // namespace

std::vector<Flag> flagsOf(const LaunchFootprints &launch) {
  const abi::KernelTable &table = launch.inputs().table;
  std::vector<Flag> flags;
  for (uint32_t index = 0; index < table.pointers.size(); ++index) {
    const PointerFootprint &footprint = launch.whole()[index];
    const abi::Pointer &pointer = table.pointers[index];
    bool onlyStores = std::ranges::all_of(table.accesses, [&](const abi::Access &access) {
      return access.pointer != index || access.kind == abi::AccessKind::Write;
    });
    ByteRange bytes = footprint.span;
    if (onlyStores && !bytes.empty() && bytes.size() <= mostBytes && footprint.unsure == bytes &&
        pointer.storeBytes != 0 && bytes.begin % pointer.storeBytes == 0 &&
        bytes.size() % pointer.storeBytes == 0 && pointer.alignment <= mostBytes &&
        isAlone(launch, index))
      flags.push_back({index, bytes, pointer.storeBytes});
  }
  return flags;
}

FlagCopy::FlagCopy(const Flag &flag, KernelCall &call)
    : flag(flag), memory(2 * mostBytes),
      distance(alignLike(addressOf(memory.data()), flag.bytes.begin, mostBytes) -
               flag.bytes.begin) {
  call.movePointer(call.kernel->table->pointers[flag.pointer].offset, distance);
}

void FlagCopy::fill() {
  before.resize(flag.bytes.size());
  copyReadable(before.data(), flag.bytes);
  std::ranges::copy(before, bytesAt(range().begin));
}

void FlagCopy::merge() const {
  for (int64_t offset = 0; offset < flag.bytes.size(); offset += flag.valueBytes) {
    const std::byte *value = bytesAt(range().begin + offset);
    if (std::memcmp(value, &before[offset], flag.valueBytes) != 0)
      std::memcpy(bytesAt(flag.bytes.begin + offset), value, flag.valueBytes);
  }
}

} // namespace memcuda::spread
