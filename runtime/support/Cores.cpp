#include "runtime/support/Cores.h"

#include "runtime/support/Arithmetic.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

namespace memcuda {
namespace {

/// Room for 8192 CPUs.
using CpuSet = std::array<cpu_set_t, 8>;

std::optional<CpuSet> processAffinity() {
  CpuSet allowed;
  if (sched_getaffinity(getpid(), sizeof allowed, allowed.data()) != 0)
    return std::nullopt;
  return allowed;
}

/// Version 2 of control groups has one file for this, and version 1 has two.
std::optional<int64_t> quotaOfGroup(const std::string &folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional(ceilDivide(quota, period)) : std::nullopt;
}

} // namespace

std::optional<int64_t> quotaCores(const std::string &root) {
  std::optional<int64_t> least;
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (getline(groups, number, ':') && getline(groups, controllers, ':') &&
         getline(groups, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos)
      continue;
    // A container may see only its own group, at the top.
    std::string top = root + (controllers.empty() ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    for (path += '/'; path.starts_with('/');) {
      path.erase(path.rfind('/'));
      if (std::optional<int64_t> cores = quotaOfGroup(top + path))
        least = std::min(*cores, least.value_or(*cores));
    }
  }
  return least;
}

std::vector<unsigned> allowedCores() {
  std::optional<CpuSet> allowed = processAffinity();
  size_t count = allowed ? CPU_COUNT_S(sizeof *allowed, allowed->data()) : 0;
  std::vector<unsigned> cores;
  for (unsigned core = 0; cores.size() < count; ++core)
    if (CPU_ISSET_S(core, sizeof *allowed, allowed->data()))
      cores.push_back(core);
  return cores;
}

unsigned usableCores() {
  int64_t cores = std::max<int64_t>(std::ssize(allowedCores()), 1);
  return std::min(cores, quotaCores().value_or(cores));
}

void giveProcessAffinity(std::thread &thread) {
  if (std::optional<CpuSet> allowed = processAffinity())
    pthread_setaffinity_np(thread.native_handle(), sizeof *allowed, allowed->data());
}

} // namespace memcuda
