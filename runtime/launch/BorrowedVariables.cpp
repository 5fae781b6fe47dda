#include "runtime/launch/BorrowedVariables.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Machine.h"

namespace memcuda {
namespace {

/// As offsets.
std::vector<ByteRange> differences(std::span<const std::byte> now,
                                   std::span<const std::byte> before) {
  std::vector<ByteRange> ranges;
  for (int64_t at = 0; at < std::ssize(now); ++at) {
    if (now[at] == before[at])
      continue;
    if (ranges.empty() || ranges.back().end != at)
      ranges.push_back({at, at});
    ++ranges.back().end;
  }
  return ranges;
}

void writeRanges(const KernelVariable &variable, const std::vector<ByteRange> &ranges,
                 ProgramStream stream) {
  std::shared_ptr<Station> station = Machine::get().currentGpu();
  std::unique_ptr<Queue> queue = station->gpu->queueOf(stream);
  std::span<const std::byte> value = variable.storage;
  std::byte *to = addressOfVariable(variable.symbol);
  // Many ranges cross the link together, and the GPU puts them in their places.
  constexpr size_t fewRanges = 4;
  DevicePool::Block whole =
      ranges.size() > fewRanges ? station->pool.acquire(std::ssize(value), [] {}) : nullptr;
  if (whole) {
    queue->write(whole.get(), value);
    std::vector<Copy> copies;
    copies.reserve(ranges.size());
    for (ByteRange range : ranges)
      copies.push_back(
          {to + range.begin, whole.get() + range.begin, static_cast<size_t>(range.size())});
    queue->copy(copies);
  } else {
    for (ByteRange range : ranges)
      queue->write(to + range.begin, value.subspan(range.begin, range.size()));
  }
  queue->finish();
}

} // namespace

BorrowedVariables::BorrowedVariables(const Kernel &kernel, ProgramStream stream) : stream(stream) {
  static std::mutex &copies = *new std::mutex;
  if (kernel.table->usedVariables.empty() || gpuMode() != GpuMode::Cuda)
    return;
  lock = std::unique_lock(copies);
  for (uint32_t index : kernel.table->usedVariables)
    if (const KernelVariable &variable = kernel.variables[index]; variable.symbol)
      readVariable(variable.symbol, 0, variable.storage, stream);
  for (uint32_t index : kernel.table->writtenVariables)
    if (const KernelVariable &variable = kernel.variables[index]; variable.symbol)
      written.push_back({&variable, {variable.storage.begin(), variable.storage.end()}});
}

void BorrowedVariables::giveBack() const {
  for (const auto &[variable, before] : written)
    if (std::vector<ByteRange> changed = differences(variable->storage, before); !changed.empty())
      writeRanges(*variable, changed, stream);
}

} // namespace memcuda
