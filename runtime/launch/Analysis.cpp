#include "runtime/launch/Analysis.h"

#include "runtime/filter/Filter.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Resident.h"
#include "runtime/launch/Widening.h"
#include "runtime/residency/Residency.h"
#include "runtime/trace/Trace.h"

namespace memcuda {
namespace {

/// A looser footprint may cost this much traffic.
constexpr int64_t fewBytes = 64 * KiB;

} // namespace

void Analysis::analyse(const std::function<void()> &waitForEarlierWork) {
  trace::Span span(trace::Activity::Analysis);
  bool followsPointers = std::ranges::any_of(table.accesses, &abi::Access::indirect);
  bool hasBlockSections = std::ranges::any_of(
      clauses.sections, [](const auto &section) { return section.evaluate != nullptr; });
  arguments.bindAllocations();
  if (hasBlockSections && !followsPointers && canIgnoreSections())
    return check();
  if (arguments.anyOnHost() && (followsPointers || (hasBlockSections && !clauses.async)))
    waitForEarlierWork();
  arguments.bindSections();

  isRepeatable = !followsPointers && !hasBlockSections && !call.filter;
  if (std::ranges::count(table.nodes, abi::Op::Load, &abi::Node::op) == 0) {
    derive(&memory);
  } else if (!canIgnoreLoadedValues()) {
    if (arguments.anyOnHost())
      waitForEarlierWork();
    derive(&memory);
    isRepeatable = false;
  }
  memory.freeze();
  if (footprints && memory.isChangedBy(footprints->whole()))
    derive(nullptr);
  check();
  if (isAllOnHost() && mayStayOnGpu() && !call.filter && settings().cpuShare.value_or(0) == 0)
    widenIfScattered(*footprints, clauses);
}

void Analysis::analyseWithoutValues() {
  trace::Span span(trace::Activity::Analysis);
  arguments.bindAllocations();
  arguments.bindSections();
  derive(nullptr);
  check();
}

void Analysis::derive(LaunchMemory *values) {
  do {
    if (!arguments.anyOnHost())
      return footprints.reset();
    footprints.emplace(KernelInputs{table, call.arguments, call.shape, values, {}, call.part},
                       arguments.pointers, call.filter != nullptr);
  } while (arguments.placeByFootprint(footprints->whole()));
}

bool Analysis::mayStayOnGpu() const {
  return gpuMode() != GpuMode::None && mayBeResident() && !settings().check &&
         clauses.placement != abi::Placement::Cpu;
}

/// Per-block sections take time for every block, and gain nothing once whole arrays are on the GPU.
bool Analysis::canIgnoreSections() {
  if (!mayStayOnGpu() || !residency::holdsAnything() || call.filter ||
      settings().cpuShare.value_or(0) > 0)
    return false;
  derive(nullptr);
  auto isLoose = [](const PointerFootprint &pointer) {
    return pointer.unbounded || pointer.doubtful || pointer.reliesOnKept;
  };
  if (!footprints || std::ranges::any_of(footprints->whole(), isLoose))
    return false;
  ByteSet touched = footprints->touched().all();
  int64_t away = (touched - residency::onGpusAmong(touched)).bytes();
  return away <= fewBytes && away < touched.bytes();
}

bool Analysis::mayNeedLoadedValues() const {
  if (!footprints || std::ranges::count(table.nodes, abi::Op::Load, &abi::Node::op) == 0)
    return false;
  for (uint32_t index = 0; index < table.pointers.size(); ++index) {
    const PointerFootprint &pointer = footprints->whole()[index];
    bool isNeverBounded = std::ranges::any_of(table.accesses, [&](const abi::Access &access) {
      return access.pointer == index && !access.bounded;
    });
    if (pointer.unbounded || pointer.doubtful || (pointer.reliesOnKept && !isNeverBounded))
      return true;
  }
  return false;
}

/// Reading a value would stall the GPU, to narrow a footprint that stays there anyway.
bool Analysis::canIgnoreLoadedValues() {
  if (!mayStayOnGpu())
    return false;
  derive(nullptr);
  if (!footprints)
    return true;
  if (mayNeedLoadedValues())
    return false;
  ByteSet touched = footprints->touched().all();
  int64_t passing = passingAmong(clauses, touched).bytes();
  return passing <= fewBytes && passing < touched.bytes();
}

void Analysis::check() {
  // The filter may be what keeps the kernel within its arrays.
  if (footprints && call.filter && mayLeaveBounds(*footprints))
    footprints->narrowTo(call.filter->survivors());
  if (footprints)
    strays = checkBounds(*footprints, site);
  for (size_t index = 0; index < table.pointers.size(); ++index)
    if (table.pointers[index].escapes && arguments.pointers[index].tracked)
      residency::noteEscapedAddress();
  obstacles = findObstacles(call, arguments, footprints ? &*footprints : nullptr);
}

void Analysis::leaveInPlace(const std::vector<bool> &pointers) {
  isRepeatable = false;
  for (size_t index = 0; index < pointers.size(); ++index)
    arguments.pointers[index].tracked = arguments.pointers[index].tracked && !pointers[index];
  if (footprints)
    derive(footprints->inputs().memory);
}

std::vector<PointerTraits> Analysis::traits() const {
  std::vector<PointerTraits> result = arguments.traits();
  // The footprints of a filter's survivors have doubts of their own, and fewer.
  for (size_t index = 0; index < result.size(); ++index)
    result[index].doubtful = strays[index] || (footprints->whole()[index].doubtful && !call.filter);
  return result;
}

ByteSet Analysis::contestedBytes() const {
  ByteSet bytes;
  if (gpuMode() == GpuMode::Cuda)
    for (uint32_t index : table.writtenVariables) {
      std::span<std::byte> storage = call.kernel->variables[index].storage;
      bytes |= ByteRange{addressOf(storage.data()), addressOf(storage.data() + storage.size())};
    }
  if (obstacles.followsHostPointers)
    bytes |= arguments.sectionsTouched().written();
  if (!footprints)
    return bytes;
  // Even on the CPU alone, another launch may be adding up in private copies.
  auto mayUpdateAnything = [&](const abi::Access &access) {
    return access.kind == abi::AccessKind::Atomic &&
           (access.indirect || access.pointer == abi::none ||
            footprints->whole()[access.pointer].unbounded);
  };
  if (!obstacles.toCopying.empty() && std::ranges::any_of(table.accesses, mayUpdateAnything))
    return allMemory;
  // Kept bytes that another launch only may write go back whole.
  for (const PointerFootprint &pointer : footprints->whole())
    bytes |= residency::holdsAnything() ? pointer.written() : pointer.unsure;
  return bytes;
}

bool Analysis::hasLastingFootprints() const {
  return isRepeatable && std::ranges::none_of(footprints->whole(), &PointerFootprint::reliesOnKept);
}

bool Analysis::isAllOnHost() const {
  for (uint32_t index = 0; index < table.pointers.size(); ++index)
    if (const HostPointer &pointer = arguments.pointers[index];
        !pointer.tracked && pointer.value != 0 && isUsed(table, index))
      return false;
  return footprints && !hasStrays() && !obstacles.needsOwnAddresses() &&
         std::ranges::none_of(table.accesses, &abi::Access::indirect);
}

} // namespace memcuda
