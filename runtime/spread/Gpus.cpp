#include "runtime/spread/Gpus.h"

#include "runtime/devices/CudaGpu.h"
#include "runtime/devices/CudaSpeeds.h"
#include "runtime/launch/CudaStart.h"
#include "runtime/launch/Machine.h"
#include "runtime/support/DeviceTotals.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"

#include <cmath>

namespace memcuda::spread {
namespace {

unsigned ownTurn = 0;
unsigned sharerCount = 1;
/// A bit for each GPU that the program has launched on, and for each that has failed to start.
std::atomic<uint64_t> homes = 0;
std::atomic<uint64_t> broken = 0;
std::atomic<double> forgoneSeconds = 0;

Breadth breadth() {
  bool isForTests = settings().emulatedGpus > 1 || settings().logicalGpus > 1;
  return settings().gpus.value_or(isForTests ? Breadth::All : Breadth::AsManyAsPay);
}

uint64_t bitOf(int gpu) { return uint64_t{1} << std::min(gpu, mostGpus); }

std::shared_ptr<Station> startedGpu(int gpu) {
  for (std::shared_ptr<Station> &station : Machine::get().gpus())
    if (station->ordinal == gpu)
      return std::move(station);
  return nullptr;
}

} // namespace

void allotGpus(unsigned turn, unsigned sharers) {
  ownTurn = turn;
  sharerCount = sharers;
}

std::vector<int> allottedGpus() {
  int count = gpuCount();
  // Each rank emulates its own.
  bool isShared = gpuMode() == GpuMode::Cuda;
  std::vector<int> gpus;
  for (int gpu = 0; gpu < count; ++gpu)
    if (!isShared || gpu % sharerCount == ownTurn % count)
      gpus.push_back(gpu);
  if (breadth() == Breadth::One && !gpus.empty())
    gpus.resize(1);
  return gpus;
}

void selectAllottedGpu() {
  if (std::vector<int> gpus = allottedGpus(); !gpus.empty())
    makeCurrentForGood(gpus.front());
  Machine::get().currentGpu();
}

bool mayHaveOtherGpus() {
  return breadth() != Breadth::One && !settings().check &&
         (breadth() == Breadth::All || !cudastart::isPending()) && gpuCount() > 1;
}

std::vector<int> otherGpus(const Station &home) {
  if (!mayHaveOtherGpus())
    return {};
  uint64_t used = homes |= bitOf(home.ordinal);
  if (!std::has_single_bit(used) && settings().gpus != Breadth::All)
    return {};
  std::vector<int> gpus = allottedGpus();
  std::erase_if(gpus, [&](int gpu) { return gpu == home.ordinal || (broken & bitOf(gpu)) != 0; });
  return gpus;
}

bool usesAllGpus() { return breadth() == Breadth::All; }

double powerOf(int gpu) {
  if (gpuMode() != GpuMode::Cuda)
    return 1;
  static constinit std::array<std::atomic<double>, mostGpus + 1> known = {};
  std::atomic<double> &power = known[std::min(gpu, mostGpus)];
  if (power == 0) {
    // Some kernels wait for arithmetic, and others for memory.
    auto product = [](const GpuSpeeds &speeds) {
      return speeds.multiprocessors * speeds.cyclesPerSecond * speeds.memoryBytesPerSecond;
    };
    power = std::sqrt(product(querySpeeds(cardOf(gpu))) / product(GpuSpeeds()));
  }
  return power;
}

double powerOf(const Station *home) { return home ? powerOf(home->ordinal) : 1; }

bool areWorthStarting(std::span<const int> gpus, double savedSeconds) {
  constexpr double secondsToStart = 0.3;
  auto unstarted = static_cast<double>(std::ranges::count(gpus, nullptr, startedGpu));
  if (unstarted == 0 || usesAllGpus() || gpuMode() != GpuMode::Cuda)
    return true;
  return (forgoneSeconds += std::max(savedSeconds, 0.0)) > unstarted * secondsToStart;
}

std::shared_ptr<Station> startGpu(int gpu) {
  std::shared_ptr<Station> station = startedGpu(gpu);
  // This thread's context must stay what it is.
  if (!station && (broken & bitOf(gpu)) == 0)
    failureOf([&] {
      startThread([&] { failureOf([&] { station = Machine::get().gpuNumbered(gpu); }); }).join();
    });
  if (!station)
    broken |= bitOf(gpu);
  return station;
}

bool canRun(Station &station, const KernelCall &call) {
  bool hasTwin = false;
  return !failureOf([&] { hasTwin = station.gpu->canRunParts(call); }) && (hasTwin || !call.part);
}

scheduling::ClusterNode describeNode(const Station *home, std::span<const int> others) {
  scheduling::ClusterNode node = {.cores = static_cast<double>(Machine::get().executor.threads())};
  if (!home)
    return node;
  node.linkBytesPerSecond = home->linkRates[1];
  node.gpuSpeeds = {1};
  for (int gpu : others)
    node.gpuSpeeds.push_back(powerOf(gpu) / powerOf(home));
  return node;
}

} // namespace memcuda::spread
