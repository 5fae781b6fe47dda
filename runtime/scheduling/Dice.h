// Seeded choices that cost nothing to set up, and are the same with every standard library.
#pragma once

#include <cstdint>

namespace memcuda::scheduling {

class Dice {
public:
  explicit Dice(uint64_t seed) : state(seed * 0x9e3779b97f4a7c15) {}

  uint32_t below(uint32_t count) { return uint64_t{next()} * count >> 32; }
  /// Both ends may come up.
  uint32_t between(uint32_t low, uint32_t high) { return low + below(high - low + 1); }
  bool percent(uint32_t chance) { return below(100) < chance; }
  /// From 0 to just below 1.
  double fraction() { return next() * 0x1p-32; }

private:
  /// The upper half of Knuth's congruential generator.
  uint32_t next() {
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 32;
  }

  uint64_t state;
};

} // namespace memcuda::scheduling
