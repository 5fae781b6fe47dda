// The seconds that the runtime itself takes, as the partitions count them.
#pragma once

namespace memcuda::scheduling {

// What the dispatcher spends on each thing that it starts. A kernel that follows another on the GPU
// goes out with it.
inline constexpr double perStage = 4e-6;
inline constexpr double perTeam = 15e-6;
inline constexpr double perGpuRun = 12e-6;
inline constexpr double perKernel = 2e-6;
inline constexpr double perTransfer = 12e-6;

/// Very short work is done by the dispatcher itself.
constexpr double perLaunchOnCpu(double seconds) {
  constexpr double longestInline = 5e-6;
  return seconds > longestInline ? perTeam : perStage + seconds;
}

/// A stage on the GPU costs a trip to the host.
inline constexpr double roundTrip = 20e-6;

// What the first node's dispatcher spends on a command: for a launch on another node, and for a
// message between any two.
inline constexpr double perRemoteLaunch = 10e-6;
inline constexpr double perMessage = 6e-6;

/// What one end of some messages takes of a core, which polls for them and copies their bytes.
constexpr double coreSecondsOfMessages(double count, double bytes) {
  constexpr double perEnd = 30e-6;
  constexpr double bytesPerSecond = 5e9;
  return count * perEnd + bytes / bytesPerSecond;
}

} // namespace memcuda::scheduling
