#include "runtime/calls/CopyRequest.h"

#include "runtime/calls/StandIn.h"
#include "runtime/devices/CudaGpu.h"
#include "runtime/launch/Machine.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/residency/Copying.h"
#include "runtime/residency/Residency.h"

#include <cstdio>

namespace memcuda {
namespace {

size_t saturatingMultiplyAdd(size_t a, size_t b, size_t c) {
  size_t result = 0;
  bool overflows =
      __builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result);
  return overflows ? SIZE_MAX : result;
}

/// An error that CUDA has returned, and that the program gets as it is.
struct Refusal {
  cudaError_t error;
};

class Routing {
public:
  Routing(const CopyRequest &request, cudaStream_t stream, const CopyCall &call)
      : request(request), stream(stream), call(call),
        to(examine(request.to, request.kind == cudaMemcpyDeviceToHost)),
        from(request.from ? examine(*request.from, request.kind == cudaMemcpyHostToDevice)
                          : Side()) {}

  bool isNeeded() const {
    return isHeld() || (gpuMode() == GpuMode::Cuda && (to.isMislabelled || from.isMislabelled));
  }

  void run() const {
    residency::Copying copying = {
        .to = to.operand,
        .from = from.operand,
        .stream = stream,
        .enqueue = [&](Gpu &, int64_t toDistance,
                       int64_t fromDistance) { make(toDistance, fromDistance); },
        .doInPlace = [&] { runInPlace(); }};
    if (!request.from) {
      copying.fillHost = [&] { request.runOnHost(); };
      copying.pattern = {static_cast<std::byte>(request.value)};
    }
    residency::perform(copying);
  }

private:
  struct Side {
    residency::Operand operand;
    bool isPageable = false;
    /// It is host memory, and the call says that it is the device's.
    bool isMislabelled = false;
    bool isHeld = false;
  };

  Side examine(const CopySide &side, bool facesHost) const {
    if (side.isOpaque)
      return {{.isDevice = true}};
    MemoryKind kind = classify(addressOf(side.memory.ptr)).kind;
    if (kind == MemoryKind::Device || kind == MemoryKind::Managed)
      return {{.isDevice = true}};
    bool isHostSide = facesHost || request.kind == cudaMemcpyHostToHost;
    ByteSet bytes = residency::holdsAnything() ? side.bytes(request.extent) : ByteSet();
    bool isHeld = residency::holdsAnyOf(bytes);
    // A device pointer that is stale or out of range looks like host memory. CUDA refuses those.
    Address last =
        addressOf(side.memory.ptr) + static_cast<Address>(side.reach(request.extent)) - 1;
    bool isMislabelled = !isHostSide && request.kind != cudaMemcpyDefault &&
                         (isHeld || areReadable(std::array{addressOf(side.row(0, 0)), last}));
    return {
        {std::move(bytes), false, isHostSide}, kind == MemoryKind::Pageable, isMislabelled, isHeld};
  }

  bool isHeld() const { return to.isHeld || from.isHeld; }

  void make(int64_t toDistance, int64_t fromDistance) const {
    if (cudaError_t error = call(toDistance, fromDistance))
      throw Refusal{error};
  }

  void runInPlace() const {
    if (gpuMode() != GpuMode::Cuda)
      return make(0, 0);
    std::shared_ptr<Station> station = Machine::get().currentGpu();
    bool isOnHost = !to.operand.isDevice && !from.operand.isDevice;
    if (station->gpu->isCapturing(stream))
      return make(0, 0);
    if (isOnHost && (isHeld() || to.isPageable || from.isPageable)) {
      station->gpu->waitForStream(stream);
      return request.runOnHost();
    }
    make(0, 0);
    if (isHeld())
      station->gpu->waitForStream(stream);
  }

  const CopyRequest &request;
  cudaStream_t stream;
  const CopyCall &call;
  Side to;
  Side from;
};

} // namespace

size_t CopySide::offsetOfRow(size_t y, size_t z) const {
  size_t row = saturatingMultiplyAdd(corner.z + z, memory.ysize, corner.y + y);
  return saturatingMultiplyAdd(row, memory.pitch, corner.x);
}

size_t CopySide::reach(cudaExtent extent) const {
  return saturatingMultiplyAdd(1, offsetOfRow(extent.height - 1, extent.depth - 1), extent.width);
}

ByteSet CopySide::bytes(cudaExtent extent) const {
  size_t rowsAtOnce = extent.width == memory.pitch ? extent.height : 1;
  std::vector<ByteRange> rows;
  for (size_t z = 0; z < extent.depth; ++z)
    for (size_t y = 0; y < extent.height; y += rowsAtOnce)
      rows.push_back({addressOf(row(y, z)), addressOf(row(y, z) + rowsAtOnce * extent.width)});
  return ByteSet(std::move(rows));
}

cudaError_t CopyRequest::check() const {
  if (static_cast<unsigned>(kind) > cudaMemcpyDefault)
    return cudaErrorInvalidMemcpyDirection;
  if (isEmpty())
    return cudaSuccess;
  if (from &&
      ((!to.isOpaque && to.rowsOverlap(extent)) || (!from->isOpaque && from->rowsOverlap(extent))))
    return cudaErrorInvalidPitchValue;
  auto isValid = [&](const CopySide &side) {
    auto room = static_cast<size_t>(allMemory.end - addressOf(side.memory.ptr));
    return side.isOpaque ||
           (side.memory.ptr && allMemory.contains(addressOf(side.memory.ptr)) &&
            !side.rowsOverlap(extent) && side.reach(extent) <= room &&
            (extent.depth == 1 || side.corner.y + extent.height <= side.memory.ysize));
  };
  return isValid(to) && (!from || isValid(*from)) ? cudaSuccess : cudaErrorInvalidValue;
}

void CopyRequest::runOnHost() const {
  auto pattern = static_cast<std::byte>(value);
  for (size_t z = 0; z < extent.depth; ++z) {
    for (size_t y = 0; y < extent.height; ++y) {
      if (from)
        residency::copyOnHost(to.row(y, z), from->row(y, z), extent.width);
      else
        residency::fillOnHost({to.row(y, z), extent.width}, {&pattern, 1});
    }
  }
}

std::optional<cudaError_t> copyWhereDataIs(const CopyRequest &request, cudaStream_t stream,
                                           const CopyCall &call) {
  bool mayBeNeeded = gpuMode() == GpuMode::Cuda || residency::holdsAnything();
  if (!mayBeNeeded || request.isEmpty() || request.check() != cudaSuccess)
    return std::nullopt;
  std::optional<Routing> routing;
  try {
    routing.emplace(request, stream, call);
  } catch (const std::runtime_error &) {
    // CUDA has shut down or failed, and will say so itself.
    return std::nullopt;
  }
  if (!routing->isNeeded())
    return std::nullopt;
  try {
    std::optional<RelaxedCapture> relaxed;
    if (gpuMode() == GpuMode::Cuda)
      relaxed.emplace();
    routing->run();
    return cudaSuccess;
  } catch (const Refusal &refusal) {
    return refusal.error;
  } catch (const std::exception &error) {
    std::fprintf(stderr, "memcuda: error: in a CUDA copy or fill: %s%s\n", error.what(),
                 residency::describeLosses().c_str());
    return standin::fail(cudaErrorLaunchFailure);
  }
}

} // namespace memcuda
