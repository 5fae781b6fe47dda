// The devices of this process.
#pragma once

#include "runtime/devices/EmulatedGpu.h"
#include "runtime/executor/Executor.h"
#include "runtime/memory/MemoryKind.h"
#include "runtime/sharing/Sharing.h"
#include "runtime/support/Settings.h"

#include <map>

namespace memcuda {

/// What MEMCUDA_GPU asks for, except that `cuda` becomes `none` where there is no card.
GpuMode gpuMode();
/// Whether that has been found out already, and there is no card.
bool isKnownToLackGpu();

/// While one exists, this thread's mode is `none`, so that nothing starts CUDA or waits for it.
class WithoutGpu {
public:
  WithoutGpu();
  ~WithoutGpu();
  WithoutGpu(const WithoutGpu &) = delete;
  WithoutGpu &operator=(const WithoutGpu &) = delete;
};

/// CUDA shuts down before the destructors of static objects that are older than its first use.
/// The mode is `none` once a launch has noticed.
bool cudaHasEnded();

/// How many GPUs the runtime has. They are numbered as CUDA's devices are, and logical ones follow.
int gpuCount();
/// CUDA's number for a real one.
int cardOf(int gpu);
/// Which card a GPU is. Emulated GPUs with the same number stand for the same card.
sharing::GpuUuid uuidOf(int gpu);

/// Calls `work` with `station` as this thread's current GPU.
void onGpu(const Station &station, const std::function<void()> &work);
/// For a process whose program never runs, and so selects none: every thread starts on this one.
void makeCurrentForGood(int gpu);

MemoryRegion classify(Address address);

/// The same question without starting CUDA, after which the program could not fork.
bool isDeviceOrManaged(Address address);

/// It is never destroyed, so that static destructors may launch.
class Machine {
public:
  static Machine &get();

  /// The calling thread's current GPU, bound to it. Null if there is none.
  std::shared_ptr<Station> currentGpu();
  /// The same, but it neither starts nor binds it.
  std::shared_ptr<Station> currentGpuIfUsed();
  /// It is started if need be, which binds the calling thread to it.
  std::shared_ptr<Station> gpuNumbered(int number);
  /// Those that have been used.
  std::vector<std::shared_ptr<Station>> gpus();
  void forgetCurrentGpu();
  /// The CPU, working on copies of the program's memory as a GPU would.
  Station &cpuWithCopies();

  Executor executor{settings().threads};

private:
  Machine() = default;
  void forget(int number);

  std::mutex mutex;
  std::map<int, std::shared_ptr<Station>> stations;
  std::unique_ptr<Station> copying;
  const std::shared_ptr<EmulatedGpu::Engine> emulation = EmulatedGpu::makeEngine(settings().seed);
};

} // namespace memcuda
