#include "runtime/devices/CudaGpu.h"

#include "runtime/devices/CudaClock.h"
#include "runtime/devices/CudaDriver.h"
#include "runtime/devices/CudaQueue.h"
#include "runtime/devices/CudaSpeeds.h"
#include "runtime/devices/Injection.h"
#include "runtime/devices/RealCalls.h"
#include "runtime/footprint/ByteSet.h"
#include "runtime/trace/Trace.h"
#include "runtime/tuning/Tuner.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <stdexcept>

namespace memcuda {
namespace {

using injection::Operation;

CUcontext currentContext() {
  CUcontext context = nullptr;
  cudaDriver().check(cudaDriver().contextGetCurrent(&context), "finding the current GPU");
  return context;
}

[[noreturn]] void refuseForeignContext() {
  throw std::runtime_error(
      "this thread's CUDA context is one that the program created, but memcuda "
      "works in the device's primary context; get that from "
      "cuDevicePrimaryCtxRetain");
}

void unregister(void *pinned) { succeeded(cudaHostUnregister(pinned)); }

class CudaGpu : public Gpu, Functions {
public:
  CudaGpu(int ordinal, int number) : ordinal(ordinal), number(number) {
    CUcontext before = currentContext();
    checkCuda(__real_cudaSetDevice(ordinal), "starting the GPU");
    context = currentContext();
    const CudaDriver &driver = cudaDriver();
    if (before && before != context) {
      driver.contextSetCurrent(before);
      refuseForeignContext();
    }
    checkCuda(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, ordinal),
              "querying the GPU");
    driver.check(driver.deviceTotalMemory(&totalBytes, ordinal), "querying the GPU");
    timer = std::make_shared<CudaClock>(driver.timing, context);
  }

  ~CudaGpu() override {
    if (spare)
      succeeded(cudaStreamDestroy(spare));
  }

  void bindThread() override;
  void bindWorker() override;
  void visit(const std::function<void()> &work) override;
  unsigned multiprocessors() const override { return processors; }
  int64_t memoryBytes() const override { return static_cast<int64_t>(totalBytes); }

  std::optional<unsigned> nearestNode() const override {
    // This is cudaDevAttrHostNumaId, which has no name before CUDA 12.2.
    constexpr int hostNumaId = 134;
    int node = -1;
    succeeded(cudaDeviceGetAttribute(&node, static_cast<cudaDeviceAttr>(hostNumaId), ordinal));
    return node < 0 ? std::nullopt : std::optional<unsigned>(node);
  }

  std::optional<GpuSpeeds> speeds() const override { return querySpeeds(ordinal); }
  std::optional<int> residentBlocks(const KernelCall &call) override {
    return queryResidentBlocks(call);
  }

  uint64_t faults() override {
    // A fault makes every later call fail.
    cudaEvent_t event = nullptr;
    return succeeded(cudaEventCreate(&event)) && succeeded(cudaEventDestroy(event)) ? 0 : 1;
  }

  bool canRunParts(const KernelCall &call) override { return prepareCopy(call, abi::twinSuffix); }
  std::optional<BlockList::Form> listFormOf(const KernelCall &call) override {
    if (canRunParts(call))
      return BlockList::Form::Indices;
    return prepareCopy(call, abi::gatedSuffix) ? std::optional(BlockList::Form::Bits)
                                               : std::nullopt;
  }
  CUfunction originalOf(const Kernel &kernel) override;
  CUfunction copyOf(const Kernel &kernel, std::string_view suffix) override;
  int gpuNumber() const override { return number; }
  CudaClock &clock() override { return *timer; }
  tuning::Tuner &tuner() override { return shapes; }

  std::byte *allocate(size_t bytes) noexcept override {
    trace::Span span(trace::Activity::Allocating, bytes);
    void *memory = nullptr;
    if (injection::fails(Operation::Allocate) || !succeeded(__real_cudaMalloc(&memory, bytes)))
      return nullptr;
    return static_cast<std::byte *>(memory);
  }
  void free(std::byte *memory) noexcept override { succeeded(__real_cudaFree(memory)); }

  std::shared_ptr<std::byte> reserveAddresses(int64_t bytes) override;
  std::shared_ptr<void> backAddresses(std::byte *first, int64_t bytes) override;
  int64_t granuleBytes() override;
  bool openAddresses(std::byte *first, int64_t bytes, const Gpu &peer) override;

  std::shared_ptr<void> pin(std::byte *memory, size_t bytes) override {
    if (injection::fails(Operation::Allocate) ||
        !succeeded(cudaHostRegister(memory, bytes, cudaHostRegisterMapped)))
      return nullptr;
    return {memory, unregister};
  }

  std::shared_ptr<void> allocateManaged(size_t bytes) override {
    injection::throwIfFails(Operation::Allocate);
    void *memory = nullptr;
    checkCuda(__real_cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal),
              "allocating staging memory, none of which can be pinned");
    return {memory, [](void *managed) { succeeded(__real_cudaFree(managed)); }};
  }

  Pinning pinProgramMemory(std::span<std::byte> memory, bool isWritten) override {
    trace::Span span(trace::Activity::Pinning, memory.size());
    if (injection::fails(Operation::Allocate))
      return {};
    auto attempt = [&](unsigned flags) {
      return cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterMapped | flags);
    };
    cudaError_t status = attempt(0);
    if (!succeeded(status) && status != cudaErrorHostMemoryAlreadyRegistered && !isWritten)
      status = attempt(cudaHostRegisterReadOnly);
    if (!succeeded(status))
      return {nullptr, status == cudaErrorHostMemoryAlreadyRegistered};
    std::shared_ptr<void> registration(memory.data(), unregister);
    void *onDevice = nullptr;
    bool isInPlace = succeeded(cudaHostGetDevicePointer(&onDevice, memory.data(), 0)) &&
                     onDevice == memory.data();
    return {isInPlace ? registration : nullptr};
  }

  std::unique_ptr<Queue> makeQueue() override { return makeCudaQueue(*this); }
  std::unique_ptr<Queue> makeLane(bool isUrgent) override { return makeCudaLane(*this, isUrgent); }
  ProgramStream spareStream() override {
    std::scoped_lock lock(mutex);
    if (!spare)
      checkCuda(__real_cudaStreamCreateWithPriority(&spare, cudaStreamNonBlocking, 0),
                "creating a stream");
    return spare;
  }
  std::unique_ptr<Queue> queueOf(ProgramStream stream) override {
    return makeCudaQueue(*this, stream);
  }

  bool isCapturing(ProgramStream stream) override {
    if (stream == cudaStreamLegacy)
      return false;
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    checkCuda(cudaStreamIsCapturing(stream, &status), "examining the stream");
    return status != cudaStreamCaptureStatusNone;
  }

  void waitForStream(ProgramStream stream) override {
    // Waiting for the legacy stream covers the blocking streams. The other way round, only work
    // that is put into the stream waits, so that takes an event.
    if (stream != cudaStreamLegacy)
      return queueOf(stream)->mark()->wait();
    trace::Span span(trace::Activity::Waiting);
    checkCuda(cudaStreamSynchronize(stream), "waiting for earlier work");
  }

  uint64_t identify(ProgramStream stream) override {
    if (stream == cudaStreamLegacy)
      return 0;
    unsigned long long id = 0;
    checkCuda(cudaStreamGetId(stream, &id), "examining the stream");
    return id + 1;
  }

  std::unique_ptr<Marker> markAllStreams() override;
  void holdAllStreams(Marker &marker) override;

private:
  /// Returns whether that copy of the kernel can run the call.
  bool prepareCopy(const KernelCall &call, std::string_view suffix);

  CUmemAllocationProp deviceMemory() const {
    return {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
            .location = {CU_MEM_LOCATION_TYPE_DEVICE, ordinal}};
  }

  int ordinal;
  int number;
  cudaStream_t spare = nullptr;
  int processors = 0;
  size_t totalBytes = 0;
  CUcontext context = nullptr;
  std::shared_ptr<CudaClock> timer;
  tuning::Tuner shapes{*this};
  std::mutex mutex;
  std::map<const Kernel *, CUfunction> originals;
  std::map<std::pair<const Kernel *, std::string_view>, CUfunction> copies;
};

void CudaGpu::bindThread() {
  if (CUcontext current = currentContext(); current && current != context)
    refuseForeignContext();
  checkCuda(__real_cudaSetDevice(ordinal), "selecting the GPU");
}

void CudaGpu::bindWorker() {
  checkCuda(__real_cudaSetDevice(ordinal), "selecting the GPU");
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  cudaThreadExchangeStreamCaptureMode(&mode);
}

void CudaGpu::visit(const std::function<void()> &work) {
  CUcontext before = currentContext();
  RelaxedCapture relaxed;
  auto restore = [&](void *) { cudaDriver().contextSetCurrent(before); };
  std::unique_ptr<void, decltype(restore)> visiting(before == context ? nullptr : this, restore);
  cudaDriver().check(cudaDriver().contextSetCurrent(context), "selecting the GPU");
  work();
}

std::shared_ptr<std::byte> CudaGpu::reserveAddresses(int64_t bytes) {
  const CudaDriver &driver = cudaDriver();
  CUdeviceptr first = 0;
  if (driver.addressReserve(&first, bytes, std::max(addressAlignment, granuleBytes()), 0, 0))
    return nullptr;
  return {bytesAt(static_cast<Address>(first)),
          [=](std::byte *) { cudaDriver().addressFree(first, bytes); }};
}

std::shared_ptr<void> CudaGpu::backAddresses(std::byte *first, int64_t bytes) {
  trace::Span span(trace::Activity::Allocating, bytes);
  const CudaDriver &driver = cudaDriver();
  auto address = reinterpret_cast<CUdeviceptr>(first);
  CUmemAllocationProp kind = deviceMemory();
  CUmemGenericAllocationHandle memory = 0;
  if (injection::fails(Operation::Allocate) || driver.memCreate(&memory, bytes, &kind, 0))
    return nullptr;
  // The mapping keeps the memory alive.
  CUresult status = driver.memMap(address, bytes, 0, memory, 0);
  driver.memRelease(memory);
  if (status)
    return nullptr;
  std::shared_ptr<void> mapping(first, [=](void *) { cudaDriver().memUnmap(address, bytes); });
  CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  return driver.memSetAccess(address, bytes, &access, 1) ? nullptr : mapping;
}

bool CudaGpu::openAddresses(std::byte *first, int64_t bytes, const Gpu &peer) {
  const auto &other = static_cast<const CudaGpu &>(peer);
  int canReach = other.ordinal == ordinal ? 1 : 0;
  if (canReach == 0)
    succeeded(cudaDeviceCanAccessPeer(&canReach, other.ordinal, ordinal));
  CUmemAccessDesc access = {other.deviceMemory().location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  return canReach != 0 && cudaDriver().memSetAccess(reinterpret_cast<CUdeviceptr>(first), bytes,
                                                    &access, 1) == CUDA_SUCCESS;
}

int64_t CudaGpu::granuleBytes() {
  size_t bytes = addressAlignment;
  CUmemAllocationProp kind = deviceMemory();
  cudaDriver().memGranularity(&bytes, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  return static_cast<int64_t>(bytes);
}

std::unique_ptr<Marker> CudaGpu::markAllStreams() {
  const CudaDriver &driver = cudaDriver();
  auto marker = std::make_unique<CudaMarker>();
  if (driver.contextRecordEvent)
    driver.check(driver.contextRecordEvent(context, marker->event), "recording an event");
  else
    checkCuda(cudaDeviceSynchronize(), "waiting for earlier work");
  return marker;
}

void CudaGpu::holdAllStreams(Marker &marker) {
  const CudaDriver &driver = cudaDriver();
  if (!driver.contextWaitEvent)
    return marker.wait();
  driver.check(driver.contextWaitEvent(context, static_cast<CudaMarker &>(marker).event),
               "ordering streams");
}

CUfunction CudaGpu::originalOf(const Kernel &kernel) {
  std::scoped_lock lock(mutex);
  CUfunction &original = originals[&kernel];
  if (!original) {
    RelaxedCapture relaxed;
    checkCuda(cudaGetFuncBySymbol(&original, kernel.function), "loading the kernel");
  }
  return original;
}

CUfunction CudaGpu::copyOf(const Kernel &kernel, std::string_view suffix) {
  CUfunction original = originalOf(kernel);
  std::scoped_lock lock(mutex);
  if (auto known = copies.find({&kernel, suffix}); known != copies.end())
    return known->second;
  const CudaDriver &driver = cudaDriver();
  CUmodule module = nullptr;
  driver.check(driver.funcGetModule(&module, original), "loading the kernel");
  // A device link may have dropped the twin, since nothing refers to it.
  std::string name = kernel.table->symbol + std::string(suffix);
  CUfunction twin = nullptr;
  bool exists = driver.moduleGetFunction(&twin, module, name.c_str()) == CUDA_SUCCESS;
  return copies[{&kernel, suffix}] = exists ? twin : nullptr;
}

bool CudaGpu::prepareCopy(const KernelCall &call, std::string_view suffix) {
  CUfunction original = originalOf(*call.kernel);
  CUfunction twin = copyOf(*call.kernel, suffix);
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

RelaxedCapture::RelaxedCapture(bool isNeeded) : isNeeded(isNeeded) {
  if (isNeeded)
    succeeded(cudaThreadExchangeStreamCaptureMode(&mode));
}

RelaxedCapture::~RelaxedCapture() {
  if (isNeeded)
    succeeded(cudaThreadExchangeStreamCaptureMode(&mode));
}

bool succeeded(cudaError_t status) {
  if (status != cudaSuccess)
    cudaGetLastError();
  return status == cudaSuccess;
}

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
  uintptr_t onHost = 0;
  int ordinal = -1;
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                           CU_POINTER_ATTRIBUTE_DEVICE_POINTER,   CU_POINTER_ATTRIBUTE_HOST_POINTER,
                           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void *, attributes.size()> results = {&type,     &managed, &begin,  &bytes,
                                                   &onDevice, &onHost,  &ordinal};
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
    // The host cannot use the second address that some pinned memory has on the GPU.
    kind = onHost == address ? MemoryKind::Pinned : MemoryKind::Device;
  return kind == MemoryKind::Pageable ? MemoryRegion{}
                                      : MemoryRegion{kind, begin, begin + bytes,
                                                     type == CU_MEMORYTYPE_DEVICE ? ordinal : -1};
}

bool isWritableByGpu(uintptr_t address) {
  unsigned flags = CU_POINTER_ATTRIBUTE_ACCESS_FLAG_NONE;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_ACCESS_FLAGS;
  void *result = &flags;
  return cudaDriver().pointerGetAttributes(1, &attribute, &result, address) == CUDA_SUCCESS &&
         flags == CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
}

void readVariable(const void *symbol, size_t offset, std::span<std::byte> to,
                  ProgramStream stream) {
  const char *doing = "reading a device variable";
  checkCuda(__real_cudaMemcpyFromSymbolAsync(to.data(), symbol, to.size(), offset,
                                             cudaMemcpyDeviceToHost, stream),
            doing);
  checkCuda(cudaStreamSynchronize(stream), doing);
}

std::byte *addressOfVariable(const void *symbol) {
  void *address = nullptr;
  checkCuda(cudaGetSymbolAddress(&address, symbol), "finding a device variable");
  return static_cast<std::byte *>(address);
}

std::unique_ptr<Gpu> makeCudaGpu(int ordinal, int number) {
  return std::make_unique<CudaGpu>(ordinal, number);
}

} // namespace memcuda
