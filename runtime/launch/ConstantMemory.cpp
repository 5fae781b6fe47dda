#include "runtime/launch/ConstantMemory.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Registry.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/residency/Residency.h"

#include <cstring>

namespace memcuda {

Address ConstantMemory::variableAddress(uint32_t variable) {
  return addressOf(kernel.variables[variable].storage.data());
}

std::optional<uint64_t> ConstantMemory::load(Address address, unsigned bytes) {
  if (auto known = values.find({address, bytes}); known != values.end())
    return known->second;
  if (frozen)
    return std::nullopt;
  return values[{address, bytes}] = read({address, address + bytes});
}

std::optional<uint64_t> ConstantMemory::read(ByteRange range) const {
  uint64_t value = 0;
  auto into = std::as_writable_bytes(std::span(&value, 1)).first(range.size());
  for (uint32_t index : kernel.table->usedVariables) {
    const KernelVariable &variable = kernel.variables[index];
    Address begin = addressOf(variable.storage.data());
    if (!ByteRange{begin, begin + std::ssize(variable.storage)}.contains(range))
      continue;
    if (gpuMode() == GpuMode::Cuda && registry::isConfinedToGpu(kernel, index))
      return std::nullopt;
    if (gpuMode() == GpuMode::Cuda && variable.symbol)
      readVariable(variable.symbol, range.begin - begin, into, stream);
    else
      std::memcpy(into.data(), bytesAt(range.begin), into.size());
    return value;
  }

  // Writes to device memory have no footprint, so nothing would show that the value changes.
  MemoryKind kind = classify(range.begin).kind;
  if (kind == MemoryKind::Device || kind == MemoryKind::Managed ||
      !areReadable(std::array{range.begin, range.end - 1}))
    return std::nullopt;
  residency::bringHome(range);
  std::memcpy(into.data(), bytesAt(range.begin), into.size());
  return value;
}

bool ConstantMemory::isChangedBy(const Footprint &footprint) const {
  for (const auto &[place, value] : values) {
    ByteRange range = {place.first, place.first + place.second};
    for (const PointerFootprint &pointer : footprint)
      if (value && (pointer.unbounded || pointer.indirect || !(pointer.written() & range).empty()))
        return true;
  }
  return false;
}

} // namespace memcuda
