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
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/trace/Trace.h"

#include <atomic>
#include <bit>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" cudaError_t __real_cudaGetDeviceCount(int *count);
// NOLINTEND(bugprone-reserved-identifier)

namespace memcuda {
namespace {

std::atomic<bool> cudaEnded = false;
std::atomic<bool> lacksGpu = false;
thread_local bool ignoresGpu = false;

GpuMode detectGpuMode() {
  if (settings().gpu != GpuMode::Cuda)
    return settings().gpu;
  trace::Span span(trace::Activity::CudaStart);
  int count = 0;
  lacksGpu = __real_cudaGetDeviceCount(&count) != cudaSuccess || count == 0;
  if (!lacksGpu)
    cudaend::watchForExit();
  return lacksGpu ? GpuMode::None : GpuMode::Cuda;
}

int currentOrdinal() {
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

/// Emulated GPUs with the same ordinal stand for the same card.
sharing::GpuUuid uuidOf(int ordinal) {
  if (gpuMode() != GpuMode::Cuda)
    return {static_cast<uint8_t>(ordinal + 1)};
  CUuuid uuid = {};
  cudaDriver().check(cudaDriver().deviceUuid(&uuid, ordinal), "querying the GPU");
  return std::bit_cast<sharing::GpuUuid>(uuid);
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
  std::scoped_lock lock(mutex);
  auto known = stations.find(ordinal);
  if (known == stations.end()) {
    trace::Span span(trace::Activity::CudaStart);
    std::unique_ptr<Gpu> gpu =
        gpuMode() == GpuMode::Cuda
            ? makeCudaGpu(ordinal)
            : std::make_unique<EmulatedGpu>(settings().seed + ordinal, ordinal);
    sharing::identifyGpu(ordinal, uuidOf(ordinal));
    auto station = std::make_shared<Station>(std::move(gpu), executor.threads(),
                                             settings().gpuMemory, ordinal);
    known = stations.emplace(ordinal, std::move(station)).first;
  }
  known->second->gpu->bindThread();
  return known->second;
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
  int ordinal = currentOrdinal();
  std::unique_lock lock(mutex);
  auto forgotten = stations.extract(ordinal);
  lock.unlock();
  if (!forgotten)
    return;
  // A fault makes the next calls throw, and the reset destroys the spans' events all the same.
  std::exception_ptr failure = failureOf([&] {
    residency::evacuate(*forgotten.mapped());
    forgotten.mapped()->finishStreamWork();
  });
  trace::forgetGpu(ordinal);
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
