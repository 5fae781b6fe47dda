// The bytes that a kernel's own code says it touches through one pointer, before any clause.
#pragma once

#include "runtime/footprint/Derive.h"

namespace memcuda {

/// The members mean what those of a PointerFootprint do, except that `unsure` may overlap `sure`.
struct CodeFootprint {
  ByteSet read;
  ByteSet sure;
  ByteSet unsure;
  /// The part of `unsure` that an `out` clause may know better.
  ByteSet guessedWrites;
  ByteRange certainReads;
  ByteRange certainWrites;
  bool doubtful = false;
  /// Whether the sets have gaps of a pattern in them.
  bool fillsGaps = false;
  bool hasAtomics = false;

  /// Whether it may also read, or write, anywhere.
  bool readsAnywhere = false;
  bool writesAnywhere = false;
  const abi::Access *unbounded = nullptr;
  const abi::Access *indirect = nullptr;

  static constexpr std::array sets = {&CodeFootprint::read, &CodeFootprint::sure,
                                      &CodeFootprint::unsure, &CodeFootprint::guessedWrites};
};

/// Many short runs make every later step slow, so a certain write that has them counts as `sure`
/// only in the footprint of a few blocks.
enum class Detail { Coarse, Fine };

CodeFootprint locate(const Derived &derived, Address base, Detail detail = Detail::Coarse);

CodeFootprint unite(std::vector<CodeFootprint> parts);

} // namespace memcuda
