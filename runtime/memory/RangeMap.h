// A state for every address.
#pragma once

#include "runtime/footprint/ByteSet.h"

#include <functional>
#include <map>
#include <vector>

namespace memcuda {

/// Bytes that it has never heard of have the default `State`.
template <class State> class RangeMap {
public:
  /// Calls `visit(range, state)` for the pieces of `bytes`, in address order.
  template <class Visit> void forEach(const ByteSet &bytes, Visit visit) const {
    for (ByteRange rest : bytes) {
      auto next = states.upper_bound(rest.begin);
      for (auto current = std::prev(next); !rest.empty(); current = next++) {
        if (next == states.end() || next->first >= rest.end) {
          visit(rest, current->second);
          break;
        }
        visit(ByteRange{rest.begin, next->first}, current->second);
        rest.begin = next->first;
      }
    }
  }

  const State &at(Address address) const { return std::prev(states.upper_bound(address))->second; }

  /// Those of `bytes` whose state passes `test`.
  template <class Test> ByteSet select(const ByteSet &bytes, Test test) const {
    std::vector<ByteRange> ranges;
    forEach(bytes, [&](ByteRange range, const State &state) {
      if (std::invoke(test, state))
        ranges.push_back(range);
    });
    return ByteSet(std::move(ranges));
  }

  /// The longest range around `address` whose states all pass `test`. It looks at no more than
  /// `mostStates` on either side.
  template <class Test>
  ByteRange runAround(Address address, Test test, size_t mostStates = SIZE_MAX) const {
    auto last = states.upper_bound(address);
    auto first = std::prev(last);
    auto passes = [&](auto entry) { return std::invoke(test, entry->second); };
    if (!passes(first))
      return {};
    for (size_t left = mostStates; left > 0 && first != states.begin() && passes(std::prev(first));
         --left)
      --first;
    for (size_t left = mostStates; left > 0 && last != states.end() && passes(last); --left)
      ++last;
    return {first->first, last == states.end() ? INT64_MAX : last->first};
  }

  /// Calls `change(state)` for the pieces of `bytes`.
  template <class Change> void update(const ByteSet &bytes, const Change &change) {
    for (ByteRange range : bytes) {
      auto first = cutAt(range.begin);
      auto last = cutAt(range.end);
      for (auto entry = first; entry != last; ++entry)
        change(entry->second);
      for (auto entry = first, stop = std::next(last); entry != stop;)
        entry = entry->second == std::prev(entry)->second ? states.erase(entry) : std::next(entry);
    }
  }

  bool isAllDefault() const { return states.size() == 1; }

private:
  auto cutAt(Address address) {
    auto after = states.upper_bound(address);
    return states.try_emplace(after, address, std::prev(after)->second);
  }

  /// A state lasts from its key to the next one. Neighbours differ.
  std::map<Address, State> states = {{INT64_MIN, State{}}};
};

} // namespace memcuda
