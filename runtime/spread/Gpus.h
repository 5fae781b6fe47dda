// The GPUs that work may be spread over. Any thread may call these.
#pragma once

#include "runtime/executor/Station.h"
#include "runtime/scheduling/Spread.h"

namespace memcuda::spread {

/// For one of `sharers` ranks that see the same GPUs, before any launch.
void allotGpus(unsigned turn, unsigned sharers);
/// The numbers of this process's share of them. It starts CUDA.
std::vector<int> allottedGpus();
/// Makes the first of them this thread's current GPU, and starts it.
void selectAllottedGpu();

/// Whether `otherGpus` could give any. It is cheap, and does not start CUDA.
bool mayHaveOtherGpus();
/// Those that may take work from `home`. There are none for a program that launches on several
/// GPUs itself.
std::vector<int> otherGpus(const Station &home);
bool usesAllGpus();

/// Its speed, where a middling GPU's is 1. It needs no context there.
double powerOf(int gpu);

/// A GPU takes some tenths of a second to start. So until these have, this adds up the time that
/// they would have saved, and says whether that is as much.
bool areWorthStarting(std::span<const int> gpus, double savedSeconds);
/// Null if it cannot be started. It is then no longer among the others.
std::shared_ptr<Station> startGpu(int gpu);

/// Whether the current GPU, which is `station`, has code for the call.
bool canRun(Station &station, const KernelCall &call);

/// This machine, with `home` as its first GPU and then `others`. Times are for `home`, which may be
/// null.
scheduling::ClusterNode describeNode(const Station *home, std::span<const int> others);
/// What times are relative to.
double powerOf(const Station *home);

} // namespace memcuda::spread
