#include "runtime/launch/Arguments.h"

#include "runtime/launch/Machine.h"
#include "runtime/memory/HostMemory.h"

#include <cstring>
#include <stdexcept>

namespace memcuda {
namespace {

ByteRange bytesOf(const abi::Section &section, const char *text) {
  auto fail = [&](const std::string &problem) {
    return std::runtime_error("section '" + std::string(text) + "' " + problem);
  };
  if (section.count < 0)
    throw fail("has a negative count, " + std::to_string(section.count));
  if (section.count == 0)
    return {};
  Wide begin = addressOf(section.pointer) + Wide{section.first} * section.elementSize;
  Wide end = begin + Wide{section.count} * section.elementSize;
  constexpr Wide addressSpace = Wide{1} << 57;
  if (magnitude(begin) > addressSpace || magnitude(end) > addressSpace)
    throw fail("does not fit in memory: it has " + std::to_string(section.count) +
               " elements from number " + std::to_string(section.first));
  return {static_cast<Address>(begin), static_cast<Address>(end)};
}

abi::Index3 toIndex(Dim3 size) { return {size[0], size[1], size[2]}; }

ByteRange rangeOf(abi::Extent extent) {
  return {addressOf(extent.begin), addressOf(extent.begin) + static_cast<Address>(extent.bytes)};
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

Arguments::Arguments(const KernelCall &call, const abi::Clauses &clauses)
    : call(call), clauses(clauses) {
  for (const abi::Pointer &pointer : call.kernel->table->pointers) {
    Address value = 0;
    std::memcpy(&value, &call.arguments[pointer.offset], sizeof value);
    MemoryRegion region = value == 0 ? MemoryRegion{} : classify(value);
    bool onHost = region.kind == MemoryKind::Pageable || region.kind == MemoryKind::Pinned;
    pointers.push_back({value, onHost && value != 0});
    regions.push_back(region);
  }
}

bool Arguments::anyOnHost() const { return std::ranges::any_of(pointers, &HostPointer::tracked); }

const std::vector<HostPointer> &Arguments::bindBounds() {
  const Shape &shape = call.shape;
  sections.reserve(clauses.sections.size());
  for (const abi::Clauses::NamedSection &named : clauses.sections) {
    Section &section = sections.emplace_back(Section{named.intent});
    Address base = addressOf(named.section.pointer);
    if (named.evaluate) {
      auto evaluate = [&named, &shape](Dim3 block) {
        return named.evaluate(named.closure,
                              {toIndex(block), toIndex(shape.block), toIndex(shape.grid)});
      };
      base = addressOf(evaluate({0, 0, 0}).pointer);
      section.ofBlock = [&named, evaluate](Dim3 block) {
        return bytesOf(evaluate(block), named.text);
      };
      section.bytes = sectionBytes(section.ofBlock, {{{0, 0, 0}, shape.grid}});
    } else {
      section.bytes = bytesOf(named.section, named.text);
    }
    for (HostPointer &pointer : pointers)
      if (pointer.tracked &&
          (pointer.value == base || section.bytes.hull().contains(pointer.value)))
        pointer.sections.push_back(&section);
  }
  for (size_t index = 0; index < pointers.size(); ++index)
    if (pointers[index].tracked)
      pointers[index].allocation = allocationOf(index);
  return pointers;
}

ByteRange Arguments::allocationOf(size_t pointer) const {
  Address value = pointers[pointer].value;
  // A pointer just past one candidate may also be the start of the next; both then count.
  ByteRange found;
  auto consider = [&](abi::Extent extent) {
    ByteRange range = rangeOf(extent);
    if (range.begin <= value && value <= range.end)
      found = hull(found, range);
  };
  for (const abi::Clauses::Allocation &hint : clauses.allocations) {
    if (hint.parameter != call.kernel->table->pointers[pointer].parameter)
      continue;
    if (hint.source == abi::Clauses::Source::Owner)
      consider(hint.owner.measure(hint.owner.object));
    else if (hint.source == abi::Clauses::Source::Heap)
      consider(abi::heapBlockAround(bytesAt(value)));
    else
      for (const abi::Loan *loan = innermostLoan(); loan; loan = loan->outer)
        consider(loan->owner.measure(loan->owner.object));
  }
  // A pointer at the very end may just as well start an array that the compiler did not see.
  return found.contains(value) ? found : ByteRange{};
}

/// May err towards yes, which only costs device memory.
bool Arguments::shareAnArray(size_t first, size_t second) const {
  const HostPointer &a = pointers[first];
  const HostPointer &b = pointers[second];
  auto [low, high] = std::minmax(a.value, b.value);
  for (ByteRange allocation : {a.allocation, b.allocation})
    if (!allocation.empty())
      return allocation.begin <= low && high <= allocation.end;
  return isMapped({low, high});
}

std::vector<PointerTraits> Arguments::traits() const {
  const std::vector<abi::Pointer> &table = call.kernel->table->pointers;
  std::vector<PointerTraits> result(pointers.size());
  for (size_t index = 0; index < pointers.size(); ++index) {
    result[index].array = index;
    if (regions[index].kind == MemoryKind::Pinned)
      result[index].pinned = {static_cast<Address>(regions[index].begin),
                              static_cast<Address>(regions[index].end)};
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
