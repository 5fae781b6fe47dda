#pragma once
#include <cstdlib>
namespace memcuda {
inline long knob(const char *name, long fallback) {
  const char *t = std::getenv(name);
  return t ? std::atol(t) : fallback;
}
} // namespace memcuda
