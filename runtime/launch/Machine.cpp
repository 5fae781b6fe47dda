#include "runtime/launch/Machine.h"

#include "runtime/calls/StandIn.h"
#include "runtime/devices/CudaDriver.h"
#include "runtime/devices/CudaGpu.h"
#include "runtime/devices/EmulatedGpu.h"
#include "runtime/launch/CudaEnd.h"
#include "runtime/launch/CudaStart.h"
#include "runtime/launch/InPlace.h"
#include "runtime/residency/Residency.h"
#include "runtime/sharing/Sharing.h"
#include "runtime/support/DeviceTotals.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/trace/Trace.h"

#include <atomic>
#include <bit>
#include <utility>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" cudaError_t __real_cudaGetDeviceCount(int *count);
// NOLINTEND(bugprone-reserved-identifier)

namespace memcuda {
namespace {

std::atomic<bool> cudaEnded = false;
std::atomic<bool> lacksGpu = false;
thread_local bool ignoresGpu = false;
std::atomic<int> cards = 0;
/// It takes the place of the device that the program has selected.
thread_local std::optional<int> visitedGpu;
std::optional<int> lastingGpu;

GpuMode detectGpuMode() {
  if (settings().gpu != GpuMode::Cuda)
    return settings().gpu;
  trace::Span span(trace::Activity::CudaStart);
  int count = 0;
  lacksGpu = __real_cudaGetDeviceCount(&count) != cudaSuccess || count == 0;
  if (!lacksGpu)
    cudaend::watchForExit();
  cards = count;
  return lacksGpu ? GpuMode::None : GpuMode::Cuda;
}

int currentOrdinal() {
  if (std::optional<int> chosen = visitedGpu ? visitedGpu : lastingGpu)
    return *chosen;
  if (gpuMode() != GpuMode::Cuda)
    return standin::currentDevice();
  int ordinal = 0;
  cudaError_t status = cudaGetDevice(&ordinal);
  if (status == cudaErrorCudartUnloading)
    cudaEnded = true;
  else
    checkCuda(status, "finding the current GPU");
  return ordinal;
}

} // namespace

GpuMode gpuMode() {
  if (ignoresGpu)
    return GpuMode::None;
  static const GpuMode mode = detectGpuMode();
  return mode == GpuMode::Cuda && cudaHasEnded() ? GpuMode::None : mode;
}

bool isKnownToLackGpu() { return lacksGpu; }

WithoutGpu::WithoutGpu() { ignoresGpu = true; }

WithoutGpu::~WithoutGpu() { ignoresGpu = false; }

bool cudaHasEnded() { return cudaEnded || cudaend::isLockedOut(); }

int gpuCount() {
  if (gpuMode() == GpuMode::None)
    return 0;
  return gpuMode() == GpuMode::Emulated ? settings().emulatedGpus
                                        : std::clamp<int>(cards, settings().logicalGpus, mostGpus);
}

int cardOf(int gpu) { return gpu % cards; }

sharing::GpuUuid uuidOf(int gpu) {
  if (gpuMode() != GpuMode::Cuda)
    return {static_cast<uint8_t>(gpu + 1)};
  CUuuid uuid = {};
  cudaDriver().check(cudaDriver().deviceUuid(&uuid, cardOf(gpu)), "querying the GPU");
  return std::bit_cast<sharing::GpuUuid>(uuid);
}

void onGpu(const Station &station, const std::function<void()> &work) {
  std::optional<int> before = std::exchange(visitedGpu, station.ordinal);
  std::exception_ptr failure = failureOf([&] { station.gpu->visit(work); });
  visitedGpu = before;
  if (failure)
    std::rethrow_exception(failure);
}

void makeCurrentForGood(int gpu) { lastingGpu = gpu; }

MemoryRegion classify(Address address) {
  if (gpuMode() == GpuMode::Cuda) {
    MemoryRegion region = classifyWithCuda(address);
    // The second look catches a registration that has ended since the first.
    if (region.kind == MemoryKind::Pinned)
      return isBrieflyPinned(address) ? MemoryRegion{} : classifyWithCuda(address);
    return region;
  }
  if (ByteRange reserved = EmulatedGpu::reservationAround(address); !reserved.empty())
    return {MemoryKind::Device, static_cast<uintptr_t>(reserved.begin),
            static_cast<uintptr_t>(reserved.end)};
  return standin::classify(address);
}

bool isDeviceOrManaged(Address address) {
  if (cudastart::isPending())
    return false;
  // CUDA fails to answer once it has shut down, and its memory has gone with it.
  MemoryKind kind = MemoryKind::Pageable;
  if (!isForkedChild())
    failureOf([&] { kind = classify(address).kind; });
  return kind == MemoryKind::Device || kind == MemoryKind::Managed;
}

Machine &Machine::get() {
  static Machine &instance = *new Machine;
  return instance;
}

std::shared_ptr<Station> Machine::currentGpuIfUsed() {
  int ordinal = currentOrdinal();
  std::scoped_lock lock(mutex);
  auto known = stations.find(ordinal);
  return known == stations.end() || cudaHasEnded() ? nullptr : known->second;
}

std::shared_ptr<Station> Machine::currentGpu() {
  int ordinal = currentOrdinal();
  if (gpuMode() == GpuMode::None)
    return nullptr;
  std::shared_ptr<Station> station = gpuNumbered(ordinal);
  station->gpu->bindThread();
  return station;
}

std::shared_ptr<Station> Machine::gpuNumbered(int number) {
  std::scoped_lock lock(mutex);
  if (auto known = stations.find(number); known != stations.end())
    return known->second;
  trace::Span span(trace::Activity::CudaStart);
  std::unique_ptr<Gpu> gpu = gpuMode() == GpuMode::Cuda
                                 ? makeCudaGpu(cardOf(number), number)
                                 : std::make_unique<EmulatedGpu>(emulation, number);
  sharing::identifyGpu(number, uuidOf(number));
  return stations[number] = std::make_shared<Station>(std::move(gpu), executor.threads(),
                                                      settings().gpuMemory, number);
}

std::vector<std::shared_ptr<Station>> Machine::gpus() {
  std::scoped_lock lock(mutex);
  std::vector<std::shared_ptr<Station>> all;
  all.reserve(stations.size());
  for (const auto &[ordinal, station] : stations)
    all.push_back(station);
  return all;
}

void Machine::forgetCurrentGpu() {
  cudastart::finish();
  int current = currentOrdinal();
  std::exception_ptr failure;
  // Logical GPUs on the same card go too.
  int step = gpuMode() == GpuMode::Cuda ? cards.load() : mostGpus;
  for (int number = current; number == current || number < gpuCount(); number += step)
    if (std::exception_ptr error = failureOf([&] { forget(number); }))
      failure = error;
  if (failure)
    std::rethrow_exception(failure);
}

void Machine::forget(int number) {
  std::unique_lock lock(mutex);
  auto forgotten = stations.extract(number);
  lock.unlock();
  if (!forgotten)
    return;
  // A fault makes the next calls throw, and the reset destroys the spans' events all the same.
  std::exception_ptr failure = failureOf([&] {
    residency::evacuate(*forgotten.mapped());
    forgotten.mapped()->finishStreamWork();
  });
  trace::forgetGpu(number);
  if (failure)
    std::rethrow_exception(failure);
}

Station &Machine::cpuWithCopies() {
  std::scoped_lock lock(mutex);
  if (!copying)
    copying = std::make_unique<Station>(std::make_unique<EmulatedGpu>(settings().seed),
                                        executor.threads(), INT64_MAX);
  return *copying;
}

} // namespace memcuda
