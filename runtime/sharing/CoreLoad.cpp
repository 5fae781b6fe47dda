#include "runtime/sharing/CoreLoad.h"

#include "runtime/support/Cores.h"

#include <cstdlib>
#include <ctime>
#include <string>
#include <unistd.h>
#include <utility>

namespace memcuda::sharing {

CoreSet processAffinity() {
  CoreSet cores;
  for (unsigned core : allowedCores())
    cores.set(core % cores.size());
  return cores.any() ? cores : CoreSet(1);
}

double processCpuSeconds() {
  timespec time = {};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double busySeconds(std::istream &statistics, const CoreSet &cores) {
  uint64_t ticks = 0;
  for (std::string name, rest; statistics >> name && name.starts_with("cpu");) {
    uint64_t user = 0;
    uint64_t niced = 0;
    uint64_t system = 0;
    statistics >> user >> niced >> system;
    getline(statistics, rest);
    // The first line has no number, and is the sum.
    if (name != "cpu" && cores[std::strtoul(name.c_str() + 3, nullptr, 10) % cores.size()])
      ticks += user + system;
  }
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

void UnlistedLoad::add(const Reading &reading) {
  std::optional<Reading> before = std::exchange(last, reading);
  if (!before || reading.clock <= before->clock)
    return;
  double listed = reading.listed - before->listed;
  double unlisted = reading.busy - before->busy - listed;
  // The kernel only samples what each core is doing, so a small difference means nothing.
  constexpr double samplingError = 0.15;
  std::shift_left(latest.begin(), latest.end(), 1);
  latest.back() =
      unlisted > samplingError * listed ? unlisted / (reading.clock - before->clock) : 0;
}

double UnlistedLoad::cores() const {
  constexpr double background = 0.5;
  double lasting = std::ranges::min(latest);
  return lasting > background ? lasting : 0;
}

} // namespace memcuda::sharing
