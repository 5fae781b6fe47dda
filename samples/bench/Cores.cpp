#include "samples/bench/Cores.h"

#include <sched.h>

#include <algorithm>
#include <future>
#include <vector>

namespace bench {

int usableCores() {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

void inParallel(int count, const std::function<void(int, int)> &work) {
  constexpr int smallestPart = 4096;
  int parts = std::clamp(count / smallestPart, 1, usableCores());
  auto boundary = [&](int64_t part) { return static_cast<int>(count * part / parts); };
  std::vector<std::future<void>> others;
  for (int part = 1; part < parts; ++part)
    others.push_back(std::async(std::launch::async, work, boundary(part), boundary(part + 1)));
  work(0, boundary(1));
  for (std::future<void> &other : others)
    other.get();
}

} // namespace bench
