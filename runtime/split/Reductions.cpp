#include "runtime/split/Reductions.h"

#include "runtime/footprint/Derive.h"
#include "runtime/support/Arithmetic.h"

#include <bit>
#include <cstring>
#include <limits>

namespace memcuda {
namespace {

using abi::Fold;

template <class Bits> using FloatLike = std::conditional_t<sizeof(Bits) == 4, float, double>;

/// The operand that changes nothing.
template <class Bits> Bits identityOf(Fold fold) {
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  switch (fold) {
  // Adding +0 would change a -0.
  case Fold::AddFloat:
  case Fold::MaxSigned:
    return sign;
  case Fold::MinSigned:
    return sign - 1;
  case Fold::MinUnsigned:
  case Fold::And:
    return ~Bits{0};
  default:
    return 0;
  }
}

template <class Bits> Bits apply(Fold fold, Bits a, Bits b) {
  using Signed = std::make_signed_t<Bits>;
  switch (fold) {
  case Fold::AddFloat:
    return std::bit_cast<Bits>(std::bit_cast<FloatLike<Bits>>(a) +
                               std::bit_cast<FloatLike<Bits>>(b));
  case Fold::MinSigned:
    return std::min<Signed>(a, b);
  case Fold::MaxSigned:
    return std::max<Signed>(a, b);
  case Fold::MinUnsigned:
    return std::min(a, b);
  case Fold::MaxUnsigned:
    return std::max(a, b);
  case Fold::And:
    return a & b;
  case Fold::Or:
    return a | b;
  case Fold::Xor:
    return a ^ b;
  default:
    return a + b;
  }
}

/// Atomics are aligned, so none touches a value that lies only partly in `range`.
template <class Bits> std::span<Bits> valuesIn(ByteRange range, int64_t distance) {
  Address first = alignUp(range.begin, sizeof(Bits));
  return {reinterpret_cast<Bits *>(first + distance),
          ByteRange{first, range.end}.size() / sizeof(Bits)};
}

template <class Bits> void clear(Fold fold, ByteRange range, int64_t distance) {
  std::ranges::fill(valuesIn<Bits>(range, distance), identityOf<Bits>(fold));
}

template <class Bits> void foldRange(Fold fold, ByteRange range, int64_t distance) {
  std::span<Bits> host = valuesIn<Bits>(range, 0);
  std::span<Bits> copy = valuesIn<Bits>(range, distance);
  Bits identity = identityOf<Bits>(fold);
  for (size_t index = 0; index < host.size(); ++index) {
    if (copy[index] == identity)
      continue;
    if (Bits folded = apply(fold, host[index], copy[index]); folded != host[index])
      host[index] = folded;
  }
}

/// Whether the kernel could tell that the pointer has been moved.
bool showsAddress(const abi::KernelTable &table, uint32_t index) {
  const abi::Pointer &pointer = table.pointers[index];
  return pointer.escapes || pointer.alignment > pageBytes ||
         std::ranges::count(table.pointers, pointer.family, &abi::Pointer::family) > 1;
}

} // namespace

std::optional<Reductions::Array> Reductions::arrayOf(const LaunchFootprints &launch,
                                                     uint32_t pointer) {
  const abi::KernelTable &table = launch.inputs().table;
  const PointerFootprint &footprint = launch.whole()[pointer];
  if (!footprint.hasAtomics || footprint.unbounded || showsAddress(table, pointer))
    return std::nullopt;
  Array array = {pointer, footprint.span};
  auto partOf = [&](const abi::Access &access) {
    return std::ranges::find_if(array.parts, [&](const Part &part) {
      return part.fold == access.fold && part.valueBytes == access.bytes;
    });
  };
  for (const abi::Access &access : table.accesses) {
    if (access.pointer == pointer && access.fold == Fold::None)
      return std::nullopt;
    if (access.pointer == pointer && partOf(access) == array.parts.end())
      array.parts.push_back({access.fold, access.bytes});
  }
  if (array.parts.size() == 1) {
    array.parts.front().bytes = footprint.written();
    return array;
  }

  // The members of a struct may each get another kind.
  Address base = launch.pointers()[pointer].value;
  for (const abi::Access &access : table.accesses) {
    if (access.pointer != pointer)
      continue;
    std::optional<ByteSet> offsets = coverOf(launch.inputs(), access, launch.grid());
    if (!offsets)
      return std::nullopt;
    partOf(access)->bytes |= offsets->shiftedBy(base) & footprint.written();
  }
  ByteSet seen;
  for (const Part &part : array.parts) {
    if (seen.intersects(part.bytes))
      return std::nullopt;
    seen |= part.bytes;
  }
  return array;
}

Reductions::Reductions(const LaunchFootprints &launch) : isReduced(launch.whole().size()) {
  const abi::KernelTable &table = launch.inputs().table;
  const Footprint &whole = launch.whole();
  // Such kernels may look at the totals on their way.
  if (table.chunkObstacle || std::ranges::any_of(table.accesses, &abi::Access::indirect) ||
      std::ranges::any_of(whole, &PointerFootprint::unbounded))
    return;
  std::vector<std::optional<Array>> candidates(whole.size());
  for (uint32_t index = 0; index < whole.size(); ++index)
    candidates[index] = arrayOf(launch, index);

  // Two arguments may point into one array, if both do the same to it.
  auto areAlike = [](const std::optional<Array> &a, const std::optional<Array> &b) {
    return a && b && a->parts.size() == 1 && b->parts.size() == 1 &&
           a->parts[0].fold == b->parts[0].fold && a->parts[0].valueBytes == b->parts[0].valueBytes;
  };
  for (uint32_t index = 0; index < whole.size(); ++index) {
    isReduced[index] = candidates[index].has_value();
    for (uint32_t other = 0; other < whole.size() && isReduced[index]; ++other)
      isReduced[index] =
          other == index || areAlike(candidates[index], candidates[other]) ||
          !whole[index].written().intersects(whole[other].read | whole[other].written());
    if (isReduced[index])
      arrays.push_back(*candidates[index]);
  }
  coversAll = table.writtenVariables.empty() &&
              std::ranges::all_of(table.accesses, [&](const abi::Access &access) {
                return access.kind != abi::AccessKind::Atomic || isReduced[access.pointer];
              });
}

int64_t Reductions::bytes() const {
  int64_t total = 0;
  for (const Array &array : arrays)
    total += array.span.size();
  return total;
}

Reductions::Copy Reductions::makeCopy(const KernelCall &call) const {
  constexpr int64_t lineBytes = 64;
  Copy copy = {call};
  for (const Array &array : arrays) {
    const abi::Pointer &pointer = call.kernel->table->pointers[array.pointer];
    // It shares no cache line with another thread's.
    int64_t alignment = std::max<int64_t>(pointer.alignment, lineBytes);
    Address room = addressOf(copy.memory
                                 .emplace_back(std::make_unique_for_overwrite<std::byte[]>(
                                     array.span.size() + alignment + 2 * lineBytes))
                                 .get());
    int64_t distance = alignLike(room + lineBytes, array.span.begin, alignment) - array.span.begin;
    copy.distances.push_back(distance);
    for (const Part &part : array.parts)
      for (ByteRange range : part.bytes)
        (part.valueBytes == 4 ? clear<uint32_t> : clear<uint64_t>)(part.fold, range, distance);

    copy.call.movePointer(pointer.offset, distance);
  }
  return copy;
}

ByteSet Reductions::values() const {
  ByteSet all;
  for (const Array &array : arrays)
    for (const Part &part : array.parts)
      all |= part.bytes;
  return all;
}

std::vector<std::pair<uint32_t, ByteRange>> Reductions::spansIn(const Copy &copy) const {
  std::vector<std::pair<uint32_t, ByteRange>> spans;
  spans.reserve(arrays.size());
  for (size_t index = 0; index < arrays.size(); ++index)
    spans.emplace_back(arrays[index].pointer,
                       ByteSet(arrays[index].span).shiftedBy(copy.distances[index]).hull());
  return spans;
}

void Reductions::foldIn(const Copy &copy) const {
  for (size_t index = 0; index < arrays.size(); ++index)
    for (const Part &part : arrays[index].parts)
      for (ByteRange range : part.bytes)
        (part.valueBytes == 4 ? foldRange<uint32_t> : foldRange<uint64_t>)(part.fold, range,
                                                                           copy.distances[index]);
}

} // namespace memcuda
