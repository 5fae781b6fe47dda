// A flag for each byte of a set, which many threads may raise at once.
#pragma once

#include "runtime/footprint/ByteSet.h"

namespace memcuda::check {

class ByteFlags {
public:
  explicit ByteFlags(const ByteSet &bytes);

  // Both ignore bytes that have no flag.
  void raise(ByteRange range);
  bool areRaised(ByteRange range);

  /// It may include bytes close to those that were asked for.
  ByteSet raised() const;

private:
  template <class Visit> void forEachWord(ByteRange range, Visit visit);

  /// Each range is made of whole words.
  ByteSet covered;
  /// The index of each range's first word.
  std::vector<size_t> firstWords;
  std::vector<uint64_t> words;
};

} // namespace memcuda::check
