#include "runtime/memory/Directory.h"

namespace memcuda {

std::vector<Directory::Entry> Directory::lookUp(const ByteSet &bytes) const {
  std::vector<Entry> entries;
  for (ByteRange rest : bytes) {
    auto next = states.upper_bound(rest.begin);
    for (auto current = std::prev(next); !rest.empty(); current = next++) {
      if (next == states.end() || next->first >= rest.end) {
        entries.push_back({rest, current->second});
        break;
      }
      entries.push_back({{rest.begin, next->first}, current->second});
      rest.begin = next->first;
    }
  }
  return entries;
}

ByteSet Directory::missingFrom(MemoryId memory, const ByteSet &bytes) const {
  std::vector<ByteRange> missing;
  for (const Entry &entry : lookUp(bytes))
    if (!entry.state.isIn(memory))
      missing.push_back(entry.range);
  return ByteSet(std::move(missing));
}

template <class Change> void Directory::update(const ByteSet &bytes, Change change) {
  auto cutAt = [&](Address address) {
    auto after = states.upper_bound(address);
    return states.try_emplace(after, address, std::prev(after)->second);
  };
  for (ByteRange range : bytes) {
    auto first = cutAt(range.begin);
    auto last = cutAt(range.end);
    for (auto entry = first; entry != last; ++entry)
      change(entry->second);
    for (auto entry = first, stop = std::next(last); entry != stop;)
      entry = entry->second == std::prev(entry)->second ? states.erase(entry) : std::next(entry);
  }
}

void Directory::recordCopy(const ByteSet &bytes, MemoryId to, WorkId work) {
  update(bytes, [&](State &state) {
    state.holders |= uint64_t{1} << to;
    state.copiedBy = work;
  });
}

void Directory::recordWrite(const ByteSet &bytes, MemoryId memory, WorkId work) {
  update(bytes, [&](State &state) {
    state.holders = uint64_t{1} << memory;
    state.writtenBy = work;
  });
}

} // namespace memcuda
