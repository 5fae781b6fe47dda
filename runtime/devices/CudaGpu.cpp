#include "runtime/devices/CudaGpu.h"

#include "runtime/devices/CudaDriver.h"
#include "runtime/devices/CudaHelpers.h"
#include "runtime/support/Arithmetic.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <stdexcept>

namespace memcuda {
namespace {

/// For calls whose failure changes nothing, as in destructors.
bool succeeded(cudaError_t status) {
  if (status != cudaSuccess)
    cudaGetLastError();
  return status == cudaSuccess;
}

class CudaMarker : public Marker {
public:
  explicit CudaMarker(cudaStream_t stream) {
    checkCuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    if (cudaError_t status = cudaEventRecord(event, stream)) {
      cudaEventDestroy(event);
      checkCuda(status, "recording an event");
    }
  }
  ~CudaMarker() override { succeeded(cudaEventDestroy(event)); }
  CudaMarker(const CudaMarker &) = delete;
  CudaMarker &operator=(const CudaMarker &) = delete;

  cudaEvent_t event = nullptr;
};

/// Collects segments, and launches a kernel for each full batch.
class Batcher {
public:
  using Launcher = cudaError_t (*)(const SegmentBatch &, cudaStream_t);

  Batcher(Launcher launcher, cudaStream_t stream) : launcher(launcher), stream(stream) {}

  void add(Segment segment) {
    batch.segments[batch.count++] = segment;
    if (batch.count == SegmentBatch::capacity)
      flush();
  }

  void flush() {
    if (batch.count > 0)
      checkCuda(launcher(batch, stream), "starting a transfer");
    batch.count = 0;
  }

private:
  Launcher launcher;
  cudaStream_t stream;
  SegmentBatch batch;
};

/// How many copies from the first on are the rows of one pitched copy. Two are more likely to be
/// different arrays, which CUDA may refuse to treat as one.
size_t evenRows(std::span<const Copy> copies) {
  auto stepAfter = [&](size_t row) {
    return std::pair(copies[row + 1].to - copies[row].to, copies[row + 1].from - copies[row].from);
  };
  size_t rows = 1;
  while (rows < copies.size() && copies[rows].bytes == copies[0].bytes &&
         stepAfter(rows - 1) == stepAfter(0))
    ++rows;
  return rows > 2 ? rows : 1;
}

class CudaGpu : public Gpu {
public:
  explicit CudaGpu(int ordinal) : ordinal(ordinal) {
    checkCuda(cudaSetDevice(ordinal), "starting the GPU");
    checkCuda(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, ordinal),
              "querying the GPU");
  }

  void bindThread() override { checkCuda(cudaSetDevice(ordinal), "selecting the GPU"); }
  unsigned multiprocessors() const override { return processors; }
  bool canRunParts(const KernelCall &call) override;
  CUfunction twinOf(const Kernel &kernel);

  std::byte *allocate(size_t bytes) noexcept override {
    void *memory = nullptr;
    return succeeded(cudaMalloc(&memory, bytes)) ? static_cast<std::byte *>(memory) : nullptr;
  }
  void free(std::byte *memory) noexcept override { succeeded(cudaFree(memory)); }

  std::shared_ptr<void> pin(std::byte *memory, size_t bytes) override {
    checkCuda(cudaHostRegister(memory, bytes, cudaHostRegisterMapped), "pinning staging memory");
    return {memory, [](void *pinned) { succeeded(cudaHostUnregister(pinned)); }};
  }

  std::unique_ptr<Queue> makeQueue() override;
  std::unique_ptr<Queue> queueOf(ProgramStream stream) override;

  bool isCapturing(ProgramStream stream) override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    checkCuda(cudaStreamIsCapturing(stream, &status), "examining the stream");
    return status != cudaStreamCaptureStatusNone;
  }

  void waitForStream(ProgramStream stream) override {
    // Waiting for the legacy stream covers the blocking streams. The other way round, only work
    // that is put into the stream waits, so that takes an event.
    checkCuda(stream == cudaStreamLegacy ? cudaStreamSynchronize(stream)
                                         : cudaEventSynchronize(CudaMarker(stream).event),
              "waiting for earlier work");
  }

private:
  struct Functions {
    CUfunction original = nullptr;
    CUfunction twin = nullptr;
  };

  Functions functionsOf(const Kernel &kernel);

  int ordinal;
  int processors = 0;
  std::mutex mutex;
  std::map<const Kernel *, Functions> functions;
};

class CudaQueue : public Queue {
public:
  explicit CudaQueue(CudaGpu &gpu) : gpu(gpu), owned(true) {
    checkCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  }
  CudaQueue(CudaGpu &gpu, cudaStream_t stream) : gpu(gpu), stream(stream) {}
  ~CudaQueue() override {
    if (owned)
      succeeded(cudaStreamDestroy(stream));
  }
  CudaQueue(const CudaQueue &) = delete;
  CudaQueue &operator=(const CudaQueue &) = delete;

  void copy(std::span<const Copy> copies) override {
    // A copy engine is best for long ranges. Short ones share a kernel, which costs one call.
    constexpr size_t longBytes = 128 * KiB;
    bool alone = copies.size() == 1;
    Batcher batcher(copySegments, stream);
    for (size_t rows = 0; !copies.empty(); copies = copies.subspan(rows)) {
      const Copy &first = copies.front();
      rows = first.bytes < longBytes ? 1 : evenRows(copies);
      if (first.bytes < longBytes && !alone)
        batcher.add({first.to, first.from, nullptr, first.bytes});
      else if (rows == 1 ||
               !succeeded(cudaMemcpy2DAsync(first.to, copies[1].to - first.to, first.from,
                                            copies[1].from - first.from, first.bytes, rows,
                                            cudaMemcpyDefault, stream)))
        for (const Copy &row : copies.first(rows))
          checkCuda(cudaMemcpyAsync(row.to, row.from, row.bytes, cudaMemcpyDefault, stream),
                    "starting a transfer");
    }
    batcher.flush();
  }

  void scan(std::span<const ChangeScan> scans) override {
    Batcher batcher(compareSegments, stream);
    for (const ChangeScan &piece : scans)
      batcher.add({piece.mask, piece.current, piece.snapshot, piece.bytes});
    batcher.flush();
  }

  void run(const KernelCall &call, const BlockSet &blocks) override {
    const Shape &shape = call.shape;
    abi::TwinBlocks part = {};
    std::vector<void *> arguments;
    arguments.reserve(call.kernel->table->parameters.size() + 1);
    for (const abi::Parameter &parameter : call.kernel->table->parameters)
      arguments.push_back(const_cast<std::byte *>(&call.arguments[parameter.offset]));
    arguments.push_back(&part);

    for (const BlockBox &box : blocks) {
      if (box.extent == shape.grid) {
        checkCuda(cudaLaunchKernel(call.kernel->function, toCuda(shape.grid), toCuda(shape.block),
                                   arguments.data(), shape.sharedBytes, stream),
                  "launching the kernel");
        continue;
      }
      part = {box.origin, shape.grid, nullptr};
      const CudaDriver &driver = cudaDriver();
      driver.check(driver.launchKernel(gpu.twinOf(*call.kernel), box.extent[0], box.extent[1],
                                       box.extent[2], shape.block[0], shape.block[1],
                                       shape.block[2], shape.sharedBytes, stream, arguments.data(),
                                       nullptr),
                   "launching the kernel");
    }
  }

  void call(std::function<void()> function) override {
    using Function = std::function<void()>;
    auto held = std::make_unique<Function>(std::move(function));
    auto invoke = [](void *address) {
      std::unique_ptr<Function> once(static_cast<Function *>(address));
      (*once)();
    };
    checkCuda(cudaLaunchHostFunc(stream, invoke, held.get()), "queueing host work");
    std::ignore = held.release();
  }

  std::unique_ptr<Marker> mark() override { return std::make_unique<CudaMarker>(stream); }

  void waitFor(const Marker &marker) override {
    checkCuda(cudaStreamWaitEvent(stream, static_cast<const CudaMarker &>(marker).event),
              "ordering streams");
  }

  bool isIdle() override {
    cudaError_t status = cudaStreamQuery(stream);
    if (status == cudaErrorNotReady)
      return false;
    checkCuda(status, "running the launch");
    return true;
  }

  void finish() override { checkCuda(cudaStreamSynchronize(stream), "running the launch"); }

private:
  static dim3 toCuda(Dim3 size) { return {size[0], size[1], size[2]}; }

  CudaGpu &gpu;
  cudaStream_t stream = nullptr;
  bool owned = false;
};

std::unique_ptr<Queue> CudaGpu::makeQueue() { return std::make_unique<CudaQueue>(*this); }

std::unique_ptr<Queue> CudaGpu::queueOf(ProgramStream stream) {
  return std::make_unique<CudaQueue>(*this, stream);
}

CudaGpu::Functions CudaGpu::functionsOf(const Kernel &kernel) {
  std::scoped_lock lock(mutex);
  if (auto known = functions.find(&kernel); known != functions.end())
    return known->second;
  const CudaDriver &driver = cudaDriver();
  Functions found;
  CUmodule module = nullptr;
  checkCuda(cudaGetFuncBySymbol(&found.original, kernel.function), "loading the kernel");
  driver.check(driver.funcGetModule(&module, found.original), "loading the kernel");
  // A device link may have dropped the twin, since nothing refers to it.
  std::string name = kernel.table->symbol + abi::twinSuffix;
  if (driver.moduleGetFunction(&found.twin, module, name.c_str()) != CUDA_SUCCESS)
    found.twin = nullptr;
  return functions[&kernel] = found;
}

CUfunction CudaGpu::twinOf(const Kernel &kernel) { return functionsOf(kernel).twin; }

bool CudaGpu::canRunParts(const KernelCall &call) {
  auto [original, twin] = functionsOf(*call.kernel);
  if (!twin)
    return false;
  const CudaDriver &driver = cudaDriver();
  auto attribute = [&](CUfunction function, CUfunction_attribute which) {
    int value = 0;
    driver.check(driver.funcGetAttribute(&value, which, function), "querying the kernel");
    return value;
  };
  // What the program set on its kernel must hold for the twin.
  for (CUfunction_attribute which : {CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                     CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT}) {
    int wanted = attribute(original, which);
    if (attribute(twin, which) != wanted)
      driver.check(driver.funcSetAttribute(twin, which, wanted), "configuring the kernel");
  }
  // The twin may need a register more, and then allow fewer threads.
  auto threads = static_cast<int>(volume(call.shape.block));
  return threads <= attribute(twin, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
}

} // namespace

void checkCuda(cudaError_t status, const char *doing) {
  if (!succeeded(status))
    throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " +
                             cudaGetErrorString(status) + " (" + cudaGetErrorName(status) + ")");
}

MemoryRegion classifyWithCuda(uintptr_t address) {
  unsigned type = 0;
  unsigned managed = 0;
  CUdeviceptr begin = 0;
  size_t bytes = 0;
  CUdeviceptr onDevice = 0;
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                           CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void *, attributes.size()> results = {&type, &managed, &begin, &bytes, &onDevice};
  const CudaDriver &driver = cudaDriver();
  driver.check(
      driver.pointerGetAttributes(attributes.size(), attributes.data(), results.data(), address),
      "examining a pointer");

  MemoryKind kind = MemoryKind::Pageable;
  if (managed != 0)
    kind = MemoryKind::Managed;
  else if (type == CU_MEMORYTYPE_DEVICE)
    kind = MemoryKind::Device;
  else if (type == CU_MEMORYTYPE_HOST && onDevice == address)
    kind = MemoryKind::Pinned;
  return kind == MemoryKind::Pageable ? MemoryRegion{} : MemoryRegion{kind, begin, begin + bytes};
}

void readVariable(const void *symbol, size_t offset, std::span<std::byte> to,
                  ProgramStream stream) {
  const char *doing = "reading a device variable";
  checkCuda(cudaMemcpyFromSymbolAsync(to.data(), symbol, to.size(), offset, cudaMemcpyDeviceToHost,
                                      stream),
            doing);
  checkCuda(cudaStreamSynchronize(stream), doing);
}

void writeVariable(const void *symbol, std::span<const std::byte> from, ProgramStream stream) {
  const char *doing = "writing a device variable";
  checkCuda(
      cudaMemcpyToSymbolAsync(symbol, from.data(), from.size(), 0, cudaMemcpyHostToDevice, stream),
      doing);
  checkCuda(cudaStreamSynchronize(stream), doing);
}

std::unique_ptr<Gpu> makeCudaGpu(int ordinal) { return std::make_unique<CudaGpu>(ordinal); }

} // namespace memcuda
