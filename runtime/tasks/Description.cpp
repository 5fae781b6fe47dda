#include "runtime/tasks/Description.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Analysis.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Widening.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/planning/Chunks.h"

#include "runtime/spread/Variables.h"

#include <cstring>
#include <utility>

namespace memcuda::tasks {
namespace {

// No program has these addresses, so they can stand for things that have none.
constexpr ByteRange standardOutput = {1, 2};
constexpr ByteRange unnamedVariables = {2, 3};

/// Remembering launches that never come again would cost more than describing them.
bool hasComeBefore(const LaunchKey &key) {
  static std::array<std::atomic<uint32_t>, 4096> marks;
  size_t hash = std::hash<std::string>()(key.bytes);
  auto mark = static_cast<uint32_t>(hash / marks.size());
  // Two launches that take turns must not hide each other for ever.
  std::atomic<uint32_t> &first = marks[hash % marks.size()];
  std::atomic<uint32_t> &second = marks[(hash ^ 1) % marks.size()];
  if (first == mark || second == mark)
    return true;
  second = first.exchange(mark);
  return false;
}

ByteRange rangeOf(MemoryRegion region) {
  return {static_cast<Address>(region.begin), static_cast<Address>(region.end)};
}

bool hasNoFootprint(const abi::KernelTable &table) {
  auto isUntraced = [](const abi::Access &access) {
    return access.indirect || access.pointer == abi::none;
  };
  return table.effects.readsTextures || table.effects.usesSurfaces ||
         std::ranges::any_of(table.accesses, isUntraced);
}

/// Its real place, since the program can make a pointer of it.
ByteRange placeOf(const KernelVariable &variable) {
  if (gpuMode() != GpuMode::Cuda && !variable.storage.empty())
    return {addressOf(variable.storage.data()),
            addressOf(variable.storage.data() + variable.storage.size())};
  if (gpuMode() != GpuMode::Cuda || !variable.symbol)
    return unnamedVariables;
  Address first = addressOf(addressOfVariable(variable.symbol));
  return variable.storage.empty() ? hull(rangeOf(classify(first)), {first, first + 1})
                                  : ByteRange{first, first + std::ssize(variable.storage)};
}

/// A description, and what must still hold for it to be used again.
struct Remembered {
  Description description;
  std::vector<std::pair<Address, MemoryRegion>> regions;
  std::vector<Address> probes;
  std::vector<std::pair<const KernelVariable *, ByteRange>> variables;
  mutable std::atomic<Era> confirmedIn = noEra;

  /// Looking takes system calls, which cost more than a small launch.
  bool isCurrentIn(Era era) const {
    if (era != noEra && confirmedIn == era)
      return true;
    bool holds = isCurrent();
    confirmedIn = holds && !description.isVisible ? era : noEra;
    return holds;
  }

  bool isCurrent() const {
    auto isUnchanged = [](const auto &entry) {
      MemoryRegion now = classify(entry.first);
      const MemoryRegion &then = entry.second;
      return now.kind == then.kind && now.begin == then.begin && now.end == then.end;
    };
    auto isInPlace = [](const auto &entry) { return placeOf(*entry.first) == entry.second; };
    return std::ranges::all_of(regions, isUnchanged) && areReadable(probes) &&
           std::ranges::all_of(variables, isInPlace);
  }
};

using Descriptions = LaunchCache<const Remembered, 4096>;

class Describer {
public:
  Describer(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site,
            Description &result)
      : clauses(clauses), call(call), table(*call.kernel->table), site(site),
        analysis(clauses, call, site), result(result) {}

  void describe() {
    checkNullPointers(call, analysis.arguments);
    analysis.analyseWithoutValues();
    if (analysis.obstacles.needsOwnAddresses() || analysis.mayNeedLoadedValues())
      return;
    isWidened = analysis.isAllOnHost() && !call.filter && widenIfFine(*analysis.footprints);
    result.order = {};
    result.suitsCpu = analysis.obstacles.toCpu.empty() && !analysis.hasStrays() &&
                      (table.usedVariables.empty() || gpuMode() != GpuMode::Cuda);
    result.suitsGpu = call.kernel->onCpu || gpuMode() == GpuMode::Cuda;
    if (analysis.footprints)
      describeHostMemory(*analysis.footprints);
    describeDeviceMemory();
    describeOtherEffects();
    result.runsAtOnce = call.filter || !freezeClauses() || (result.isVisible && !result.suitsGpu);
    describeTravel();
  }

  void describeCuts() {
    if (!result.mayTravel)
      return;
    result.flags = spread::flagsOf(*analysis.footprints);
    AxisOrder order = bestAxisOrder(*analysis.footprints);
    auto longer = std::ranges::find_if(order, [&](int axis) { return call.shape.grid[axis] > 1; });
    result.slowestAxis = longer == order.end() ? 0 : *longer;
  }

  bool isRepeatable() const {
    auto isPerBlock = [](const auto &section) { return section.evaluate != nullptr; };
    return !result.runsAtOnce && !isWidened && std::ranges::none_of(clauses.sections, isPerBlock) &&
           (!analysis.footprints || (analysis.hasLastingFootprints() && !analysis.hasStrays()));
  }

  void listConditions(Remembered &remembered) const {
    for (const HostPointer &pointer : analysis.arguments.pointers)
      if (pointer.value != 0)
        remembered.regions.emplace_back(pointer.value, classify(pointer.value));
    for (uint32_t index : table.usedVariables)
      remembered.variables.emplace_back(&call.kernel->variables[index],
                                        placeOf(call.kernel->variables[index]));
    if (analysis.footprints)
      remembered.probes = probesOf(*analysis.footprints);
  }

private:
  void describeHostMemory(const LaunchFootprints &footprints) {
    const Footprint &whole = footprints.whole();
    const Touched &all = footprints.touched();
    result.touched = all.all();
    result.written = all.written();
    result.order = {all.read, result.written};
    result.effects = {whole, result.touched, table, site};
    result.bytes = result.touched.bytes();

    ByteSet certain = all.sure;
    for (const PointerFootprint &pointer : whole) {
      ByteSet needed = pointer.read | pointer.unsure;
      if (pointer.isWidened && !pointer.written().empty())
        result.order.writes |= pointer.read;
      (pointer.isLoose || pointer.isWidened ? result.loose : certain) |= needed;
      if (!needed.empty())
        result.inputs.push_back(std::move(needed));
    }
    result.loose -= certain;

    if (result.suitsCpu && std::ranges::any_of(whole, &PointerFootprint::hasAtomics))
      result.reductions = Reductions(footprints);
    describeWindows(footprints);
  }

  void describeWindows(const LaunchFootprints &footprints) {
    std::vector<PointerTraits> traits = analysis.traits();
    std::vector<ByteRange> spans = spansOf({&footprints.whole(), 1});
    result.windows = windowRanges(footprints, traits, spans);
    for (size_t index = 0; index < traits.size(); ++index) {
      ByteRange array;
      for (size_t other = 0; other < traits.size(); ++other)
        if (traits[other].array == traits[index].array)
          array = hull(array, spans[other]);
      if (!array.empty())
        result.pointers.push_back({table.pointers[index].offset, array});
      result.isDoubtful = result.isDoubtful || traits[index].doubtful;
      result.hasPinnedData = result.hasPinnedData || !traits[index].pinned.empty();
      if (traits[index].ordered || table.pointers[index].alignment > Gpu::addressAlignment)
        result.suitsGpu = false;
    }
  }

  void describeTravel() {
    // Only an ordinary launch follows its device pointers to another GPU.
    if (std::optional<int> owner =
            result.isVisible && gpuCount() > 1 ? gpuOfPointers(call) : std::nullopt)
      result.runsAtOnce = result.runsAtOnce || Machine::get().currentGpu()->ordinal != *owner;
    // More shared memory is something that the program allows for one GPU.
    constexpr size_t usualSharedBytes = 48 * KiB;
    result.mayTravel = analysis.footprints && !result.runsAtOnce && result.suitsGpu &&
                       !result.isVisible && !table.effects.prints && !table.deviceTie &&
                       call.shape.sharedBytes <= usualSharedBytes &&
                       spread::canCopyVariables(*call.kernel);
    if (!result.mayTravel)
      return;
    result.mayLeaveRank =
        call.kernel->onCpu && call.kernel->number.unit != KernelNumber::lateUnit &&
        !analysis.hasStrays() &&
        std::ranges::none_of(analysis.footprints->whole(), &PointerFootprint::reliesOnKept);
  }

  /// Nothing moves for these pointers. Their footprints only say what must wait.
  void describeDeviceMemory() {
    std::vector<HostPointer> pointers = analysis.arguments.pointers;
    for (uint32_t index = 0; index < pointers.size(); ++index) {
      HostPointer &pointer = pointers[index];
      pointer = {.value = pointer.value,
                 .tracked = !pointer.tracked && pointer.value != 0 && isUsed(table, index),
                 .allocation = rangeOf(analysis.arguments.regions[index])};
      result.isVisible = result.isVisible || pointer.tracked;
    }
    if (!result.isVisible)
      return;
    LaunchFootprints footprints({table, call.arguments, call.shape}, std::move(pointers));
    for (const PointerFootprint &pointer : footprints.whole()) {
      // A pointer that lies outside its array is taken for a part of another.
      bool isUnknown = pointer.unbounded || pointer.readsOutside || pointer.writesOutside ||
                       (!pointer.span.empty() && pointer.hullOfSets().empty());
      result.order.reads |= pointer.read;
      result.order.writes |= isUnknown ? ByteSet(allMemory) : pointer.written();
    }
    result.bytes += footprints.touched().all().bytes();
  }

  void describeOtherEffects() {
    for (uint32_t index : table.usedVariables)
      result.order.reads |= placeOf(call.kernel->variables[index]);
    for (uint32_t index : table.writtenVariables)
      result.order.writes |= placeOf(call.kernel->variables[index]);
    if (table.effects.prints)
      result.order.writes |= standardOutput;
  }

  /// Returns false if a section cannot be put without its expression.
  bool freezeClauses() {
    result.clauses = {clauses.site, clauses.placement};
    for (size_t index = 0; index < clauses.sections.size(); ++index) {
      abi::Clauses::NamedSection named = clauses.sections[index];
      if (named.evaluate) {
        // As one section it no longer lets the launch run in passes, so it has to fit.
        const ByteSet &bytes = analysis.arguments.sections[index].bytes;
        constexpr int64_t surelyFits = 1 * GiB;
        if (bytes.rangeCount() != 1 ||
            result.bytes > std::min(surelyFits, settings().gpuMemory / 2))
          return false;
        named = {named.intent, named.text, sectionFor(index, bytes.hull())};
      }
      result.clauses.sections.push_back(named);
    }
    for (const abi::Clauses::Allocation &allocation : clauses.allocations)
      if (allocation.source == abi::Clauses::Source::Heap)
        result.clauses.allocations.push_back(allocation);
    for (size_t index = 0; index < table.pointers.size(); ++index) {
      ByteRange range = analysis.arguments.pointers[index].allocation;
      if (range.empty())
        continue;
      result.allocations.push_back({bytesAt(range.begin), static_cast<abi::Size>(range.size())});
      result.clauses.allocations.push_back(
          {table.pointers[index].parameter, abi::Clauses::Source::Owner,
           abi::ownerOf(std::as_const(result.allocations.back()))});
    }
    return true;
  }

  /// It keeps the pointer by which the section belongs to its arguments.
  abi::Section sectionFor(size_t index, ByteRange bytes) const {
    const Section *section = &analysis.arguments.sections[index];
    Address base = bytes.begin;
    for (const HostPointer &pointer : analysis.arguments.pointers)
      if (!bytes.contains(pointer.value) && std::ranges::count(pointer.sections, section) > 0)
        base = pointer.value;
    return {bytesAt(base), bytes.begin - base, bytes.size(), 1};
  }

  const abi::Clauses &clauses;
  const KernelCall &call;
  const abi::KernelTable &table;
  SiteRecord &site;
  Analysis analysis;
  Description &result;
  bool isWidened = false;
};

std::shared_ptr<const Description> findOrDescribe(const abi::Clauses &clauses,
                                                  const KernelCall &call, SiteRecord &site, Era era,
                                                  bool isForCutting) {
  checkShape(call.shape);
  if (hasNoFootprint(*call.kernel->table))
    return std::make_shared<Description>();
  LaunchKey key(clauses, call, site, nullptr);
  key.add(isForCutting);
  if (auto known = Descriptions::get().find(key); known && known->isCurrentIn(era))
    return {known, &known->description};

  auto made = std::make_shared<Remembered>();
  Describer describer(clauses, call, site, made->description);
  describer.describe();
  if (isForCutting)
    describer.describeCuts();
  if (describer.isRepeatable() && hasComeBefore(key)) {
    describer.listConditions(*made);
    Descriptions::get().put(std::move(key), made);
  }
  return {made, &made->description};
}

} // namespace

std::optional<double> fixedShareOf(const Description &what) {
  abi::Placement placement = what.clauses.placement;
  if (placement == abi::Placement::Auto)
    return settings().cpuShare;
  return placement == abi::Placement::Cpu ? 1 : 0;
}

Era newEra() {
  static constinit std::atomic<Era> last = noEra;
  return ++last;
}

std::shared_ptr<const Description> describe(const abi::Clauses &clauses, const KernelCall &call,
                                            SiteRecord &site, Era era) {
  return findOrDescribe(clauses, call, site, era, /*isForCutting=*/false);
}

std::shared_ptr<const Description> describeForCutting(const abi::Clauses &clauses,
                                                      const KernelCall &call, SiteRecord &site) {
  return findOrDescribe(clauses, call, site, noEra, /*isForCutting=*/true);
}

std::shared_ptr<const Description> describeRefused(const abi::Clauses &clauses,
                                                   const KernelCall &call) {
  const abi::KernelTable &table = *call.kernel->table;
  auto result = std::make_shared<Description>(Description{.order = {}, .runsAtOnce = false});
  for (const abi::Access &access : table.accesses) {
    if (access.kind == abi::AccessKind::Read || access.pointer == abi::none)
      continue;
    const abi::Pointer &pointer = table.pointers[access.pointer];
    Address value = 0;
    std::memcpy(&value, &call.arguments[pointer.offset], sizeof value);
    ByteRange output = {value, value + access.bytes};
    forEachCandidate(clauses, pointer.parameter, value, [&](abi::Extent extent) {
      Address begin = addressOf(extent.begin);
      if (ByteRange array = {begin, begin + static_cast<Address>(extent.bytes)};
          array.contains(value))
        output.end = array.end;
    });
    if (value != 0)
      result->order.writes |= output;
  }
  return result;
}

} // namespace memcuda::tasks
