#include "runtime/memory/Directory.h"

namespace memcuda {

std::vector<Directory::Entry> Directory::lookUp(const ByteSet &bytes) const {
  std::vector<Entry> entries;
  states.forEach(bytes,
                 [&](ByteRange range, const State &state) { entries.push_back({range, state}); });
  return entries;
}

ByteSet Directory::missingFrom(MemoryId memory, const ByteSet &bytes) const {
  return states.select(bytes, [&](const State &state) { return !state.isIn(memory); });
}

void Directory::recordCopy(const ByteSet &bytes, MemoryId to, WorkId work) {
  states.update(bytes, [&](State &state) {
    state.holders |= uint64_t{1} << to;
    state.copiedBy = work;
  });
}

void Directory::recordWrite(const ByteSet &bytes, MemoryId memory, WorkId work) {
  states.update(bytes, [&](State &state) {
    state.holders = uint64_t{1} << memory;
    state.writtenBy = work;
  });
}

} // namespace memcuda
