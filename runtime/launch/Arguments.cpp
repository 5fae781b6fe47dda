#include "runtime/launch/Arguments.h"

#include "runtime/filter/Filter.h"
#include "runtime/footprint/Derive.h"
#include "runtime/launch/Machine.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/residency/Residency.h"
#include "runtime/residency/ThisThread.h"
#include "runtime/support/Sections.h"

#include <cstring>
#include <stdexcept>

namespace memcuda {
namespace {

ByteRange rangeOf(abi::Extent extent) {
  return {addressOf(extent.begin), addressOf(extent.begin) + static_cast<Address>(extent.bytes)};
}

ByteRange rangeOf(MemoryRegion region) {
  return {static_cast<Address>(region.begin), static_cast<Address>(region.end)};
}

bool isOnHost(MemoryRegion region) {
  return region.kind == MemoryKind::Pageable || region.kind == MemoryKind::Pinned;
}

bool namesHostMemory(const Section &section) {
  Address first = section.bytes.hull().begin;
  return first >= pageBytes && isOnHost(classify(first));
}

} // namespace

KernelCall packCall(const Kernel &kernel, const Shape &shape, void **arguments) {
  KernelCall call = {&kernel, shape, std::vector<std::byte>(kernel.table->argumentBytes())};
  for (const abi::Parameter &parameter : kernel.table->parameters)
    std::memcpy(&call.arguments[parameter.offset], *arguments++, parameter.bytes);
  return call;
}

std::string argumentText(const abi::KernelTable &table, size_t pointer) {
  return "argument '" + table.pointers[pointer].name + "'";
}

bool isUsed(const abi::KernelTable &table, uint32_t pointer) {
  return std::ranges::find(table.accesses, pointer, &abi::Access::pointer) != table.accesses.end();
}

std::optional<int> gpuOfPointers(const KernelCall &call) {
  const abi::KernelTable &table = *call.kernel->table;
  // Variables and textures are the current GPU's, as in plain CUDA.
  if (!table.usedVariables.empty() || table.effects.readsTextures || table.effects.usesSurfaces)
    return std::nullopt;
  std::optional<int> owner;
  for (uint32_t index = 0; index < table.pointers.size(); ++index) {
    Address value = call.pointerAt(table.pointers[index].offset);
    MemoryRegion region = value != 0 && isUsed(table, index) ? classify(value) : MemoryRegion{};
    if (region.kind != MemoryKind::Device)
      continue;
    if (region.gpu < 0 || owner.value_or(region.gpu) != region.gpu)
      return std::nullopt;
    owner = region.gpu;
  }
  return owner;
}

bool forEachCandidate(const abi::Clauses &clauses, uint32_t parameter, Address value,
                      const std::function<void(abi::Extent)> &visit) {
  bool isKnown = false;
  for (const abi::Clauses::Allocation &hint : clauses.allocations) {
    if (hint.parameter != parameter)
      continue;
    if (hint.source == abi::Clauses::Source::Owner) {
      visit(hint.owner.measure(hint.owner.object));
    } else if (hint.source == abi::Clauses::Source::Heap) {
      isKnown = true;
      visit(abi::heapBlockAround(bytesAt(value)));
      visit(abi::heapBlockAround(bytesAt(value - 1)));
    } else {
      for (const abi::Loan *loan = innermostLoan(); loan; loan = loan->outer)
        visit(loan->owner.measure(loan->owner.object));
    }
  }
  return isKnown;
}

Arguments::Arguments(const KernelCall &call, const abi::Clauses &clauses)
    : call(call), clauses(clauses) {
  for (const abi::Pointer &pointer : call.kernel->table->pointers) {
    Address value = 0;
    std::memcpy(&value, &call.arguments[pointer.offset], sizeof value);
    pointers.push_back({value});
    regions.emplace_back();
    place(pointers.size() - 1, value == 0 ? MemoryRegion{} : classify(value));
  }
  placeEndPointers();
}

void Arguments::place(size_t pointer, MemoryRegion region) {
  regions[pointer] = region;
  pointers[pointer].tracked = isOnHost(region) && pointers[pointer].value != 0;
}

/// The end of one array may be the start of any kind of memory. If the kernel only compares it
/// with a pointer into that array, it belongs to the array.
void Arguments::placeEndPointers() {
  const abi::KernelTable &table = *call.kernel->table;
  for (uint32_t end = 0; end < pointers.size(); ++end) {
    for (size_t begin = 0; begin < pointers.size(); ++begin) {
      ByteRange array = {pointers[begin].value, pointers[end].value};
      if (table.pointers[begin].family != table.pointers[end].family || array.begin == 0 ||
          array.empty() || pointers[begin].tracked == pointers[end].tracked || isUsed(table, end))
        continue;
      MemoryRegion last = classify(array.end - 1);
      if (pointers[begin].tracked ? isOnHost(last) && isMapped(array) : !isOnHost(last))
        place(end, regions[begin]);
    }
  }
}

bool Arguments::placeByFootprint(const Footprint &footprint) {
  bool changed = false;
  for (size_t index = 0; index < pointers.size(); ++index) {
    ByteRange span = footprint[index].span;
    const HostPointer &pointer = pointers[index];
    if (span.empty() || span.contains(pointer.value) || !pointer.allocation.empty())
      continue;
    MemoryRegion region = classify(std::clamp(pointer.value, span.begin, span.end - 1));
    if (isOnHost(region) || (footprint[index].doubtful && areReadable({&pointer.value, 1})))
      continue;
    place(index, region);
    changed = true;
  }
  return changed;
}

bool Arguments::anyOnHost() const { return std::ranges::any_of(pointers, &HostPointer::tracked); }

void Arguments::bindSections() {
  const Shape &shape = call.shape;
  sections.reserve(clauses.sections.size());
  for (const abi::Clauses::NamedSection &named : clauses.sections) {
    Section &section = sections.emplace_back(Section{named.intent});
    Address base = addressOf(named.section.pointer);
    bool isOneArray = true;
    if (named.evaluate) {
      auto evaluate = [&named, &shape, filter = call.filter](Dim3 block) {
        residency::PerBlockCode hostCode;
        abi::Section each = named.evaluate(named.closure, blockOf(shape, block));
        // The filter may be what leaves out the blocks beyond an array's end.
        if (each.count < 0 && filter && filter->rejects(block))
          each.count = 0;
        return each;
      };
      base = addressOf(evaluate({0, 0, 0}).pointer);
      section.ofBlock = [&named, evaluate](Dim3 block) {
        return bytesOf(evaluate(block), named.text);
      };
      auto ofEachBlock = [&](Dim3 block) {
        abi::Section each = evaluate(block);
        isOneArray = isOneArray && addressOf(each.pointer) == base;
        return bytesOf(each, named.text);
      };
      section.bytes = sectionBytes(ofEachBlock, {call.blocks()});
    } else {
      section.bytes = bytesOf(named.section, named.text);
    }
    // Anything may lie between the rows of `rows[blockIdx.x][0 : n]`.
    ByteSet owned = isOneArray ? section.bytes.hull() : section.bytes;
    for (HostPointer &pointer : pointers)
      if (pointer.tracked &&
          (pointer.value == base || owned.intersects(ByteRange{pointer.value, pointer.value + 1})))
        pointer.sections.push_back(&section);
  }
}

void Arguments::bindAllocations() {
  for (size_t index = 0; index < pointers.size(); ++index) {
    if (!pointers[index].tracked)
      continue;
    pointers[index].allocation = allocationOf(index);
    pointers[index].kept = residency::keptRangeAround(pointers[index].value);
  }
}

Touched Arguments::sectionsTouched() const {
  Touched touched;
  for (const Section &section : sections) {
    if (!namesHostMemory(section))
      continue;
    touched.read |= section.intent == abi::Intent::Out ? ByteSet() : section.bytes;
    touched.unsure |= section.intent == abi::Intent::In ? ByteSet() : section.bytes;
  }
  return touched;
}

bool Arguments::hasSectionOfNoArgument() const {
  return std::ranges::any_of(sections, [&](const Section &section) {
    auto ownsIt = [&](const HostPointer &pointer) {
      return std::ranges::count(pointer.sections, &section) > 0;
    };
    return std::ranges::none_of(pointers, ownsIt) && namesHostMemory(section);
  });
}

ByteRange Arguments::allocationOf(size_t pointer) const {
  Address value = pointers[pointer].value;
  ByteRange around;
  ByteRange before;
  auto consider = [&](abi::Extent extent) {
    ByteRange range = rangeOf(extent);
    if (range.contains(value))
      around = hull(around, range);
    else if (range.end == value)
      before = hull(before, range);
  };
  bool isKnown =
      forEachCandidate(clauses, call.kernel->table->pointers[pointer].parameter, value, consider);
  // The end of one array may as well be the start of another, seen by the compiler or not.
  bool isEnd = !before.empty() && !around.contains(value - 1) &&
               ((isKnown && around.empty()) || looksBackwards(pointer));
  return isEnd ? before : around;
}

/// Whether the kernel is known to touch nothing at or above the pointer.
bool Arguments::looksBackwards(size_t pointer) const {
  Derived derived = derive({*call.kernel->table, call.arguments, call.shape}, pointer,
                           {{{0, 0, 0}, call.shape.grid}});
  ByteRange offsets;
  for (const Reach *reach : {&derived.reads, &derived.writes, &derived.updates}) {
    if (reach->unbounded)
      return false;
    for (const std::vector<Pattern> *patterns : {&reach->exact, &reach->approximate})
      for (const Pattern &pattern : *patterns)
        offsets = hull(offsets, pattern.hull());
  }
  return offsets.end <= 0;
}

/// May err towards yes, which only costs device memory.
bool Arguments::shareAnArray(size_t first, size_t second) const {
  auto [low, high] = std::minmax(pointers[first], pointers[second],
                                 [](auto &a, auto &b) { return a.value < b.value; });
  // Loops stop at a pointer a little outside their array.
  for (ByteRange allocation : {low.allocation, high.allocation})
    if (!allocation.empty() && allocation.widenedBy(pageBytes).contains({low.value, high.value}))
      return true;
  return low.allocation.empty() && isMapped({low.value, high.value});
}

std::vector<PointerTraits> Arguments::traits() const {
  const std::vector<abi::Pointer> &table = call.kernel->table->pointers;
  std::vector<PointerTraits> result(pointers.size());
  for (size_t index = 0; index < pointers.size(); ++index) {
    result[index].array = index;
    if (regions[index].kind == MemoryKind::Pinned)
      result[index].pinned = rangeOf(regions[index]);
    for (size_t earlier = 0; earlier < index && pointers[index].tracked; ++earlier) {
      if (table[earlier].family != table[index].family || !pointers[earlier].tracked)
        continue;
      if (!shareAnArray(earlier, index)) {
        result[earlier].ordered = result[index].ordered = true;
        continue;
      }
      uint32_t joined = result[index].array;
      for (size_t member = 0; member <= index; ++member)
        if (result[member].array == joined)
          result[member].array = result[earlier].array;
    }
  }
  return result;
}

} // namespace memcuda
