// The cores that this process may use.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace memcuda {

/// The tightest CPU quota of the process's control groups and their parents, in cores, rounded up.
/// `root` is put before /proc and /sys.
std::optional<int64_t> quotaCores(const std::string &root = "");

/// The numbers of the cores in the process's affinity. None if that is unknown.
std::vector<unsigned> allowedCores();

/// The process's affinity, limited by that quota.
unsigned usableCores();

/// A new thread has the affinity of the one that made it, which may be bound to a single core.
void giveProcessAffinity(std::thread &thread);

} // namespace memcuda
