#include "runtime/devices/CudaQueue.h"

#include "runtime/devices/CudaClock.h"
#include "runtime/devices/CudaDriver.h"
#include "runtime/devices/CudaGpu.h"
#include "runtime/devices/CudaHelpers.h"
#include "runtime/devices/CudaReplay.h"
#include "runtime/devices/Injection.h"
#include "runtime/devices/RealCalls.h"
#include "runtime/sharing/Sharing.h"
#include "runtime/support/Arithmetic.h"
#include "runtime/support/DeviceTotals.h"
#include "runtime/support/Failure.h"
#include "runtime/trace/Trace.h"
#include "runtime/tuning/Tuner.h"

#include <algorithm>
#include <memory_resource>

namespace memcuda {
namespace {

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

/// A call's arguments as CUDA takes them, with the one that a twin has besides.
class Starter {
public:
  Starter(const KernelCall &call, cudaStream_t stream)
      : call(call), stream(stream), arguments(&arena) {
    injection::throwIfFails(injection::Operation::Run);
    arguments.reserve(call.kernel->table->parameters.size() + 1);
    for (const abi::Parameter &parameter : call.kernel->table->parameters)
      arguments.push_back(const_cast<std::byte *>(&call.arguments[parameter.offset]));
    arguments.push_back(&part);
  }

  void start(CUfunction function, Dim3 grid) {
    cudaDriver().check(launch(function, {grid, call.shape.block, call.shape.sharedBytes}),
                       "launching the kernel");
  }

  /// The runtime's call is slower, but gives a new thread its context, and names errors as users
  /// know them.
  void startOriginal(CUfunction function, const Shape &shape) {
    if (launch(function, shape) != CUDA_SUCCESS)
      checkCuda(__real_cudaLaunchKernel(call.kernel->function, toCuda(shape.grid),
                                        toCuda(shape.block), arguments.data(), shape.sharedBytes,
                                        stream),
                "launching the kernel");
  }

  abi::TwinBlocks part = {};

private:
  static dim3 toCuda(Dim3 size) { return {size[0], size[1], size[2]}; }

  CUresult launch(CUfunction function, const Shape &shape) {
    const Dim3 &grid = shape.grid;
    return cudaDriver().launchKernel(function, grid[0], grid[1], grid[2], shape.block[0],
                                     shape.block[1], shape.block[2], shape.sharedBytes, stream,
                                     arguments.data(), nullptr);
  }

  const KernelCall &call;
  cudaStream_t stream;
  /// Few kernels have more parameters than fit here.
  std::array<void *, 32> room;
  std::pmr::monotonic_buffer_resource arena{room.data(), sizeof room};
  std::pmr::vector<void *> arguments;
};

class CudaQueue : public Queue {
public:
  CudaQueue(Functions &functions, unsigned flags, int priority)
      : functions(functions), owned(true) {
    checkCuda(__real_cudaStreamCreateWithPriority(&stream, flags, priority), "creating a stream");
  }
  CudaQueue(Functions &functions, cudaStream_t stream) : functions(functions), stream(stream) {}
  ~CudaQueue() override {
    if (owned)
      succeeded(cudaStreamDestroy(stream));
  }
  CudaQueue(const CudaQueue &) = delete;
  CudaQueue &operator=(const CudaQueue &) = delete;

  void copy(std::span<const Copy> copies) override {
    injection::throwIfFails(injection::Operation::Copy);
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
               !succeeded(__real_cudaMemcpy2DAsync(first.to, copies[1].to - first.to, first.from,
                                                   copies[1].from - first.from, first.bytes, rows,
                                                   cudaMemcpyDefault, stream)))
        for (const Copy &row : copies.first(rows))
          checkCuda(__real_cudaMemcpyAsync(row.to, row.from, row.bytes, cudaMemcpyDefault, stream),
                    "starting a transfer");
    }
    batcher.flush();
  }

  void write(std::byte *to, std::span<const std::byte> from) override {
    // CUDA reads pageable memory before it returns, but pinned memory later.
    std::vector<std::byte> pageable(from.begin(), from.end());
    copy(std::array{Copy{to, pageable.data(), pageable.size()}});
  }

  void fill(std::span<std::byte> to, std::span<const std::byte> pattern) override {
    if (std::ranges::count(pattern, pattern.front()) == std::ssize(pattern))
      return checkCuda(
          __real_cudaMemsetAsync(to.data(), std::to_integer<int>(pattern[0]), to.size(), stream),
          "filling memory");
    std::vector<std::byte> start;
    while (start.size() < std::min<size_t>(to.size(), 16 * KiB))
      start.insert(start.end(), pattern.begin(), pattern.end());
    write(to.data(), std::span(start).first(std::min(start.size(), to.size())));
    for (size_t done = start.size(); done < to.size(); done *= 2)
      copy(std::array{Copy{to.data() + done, to.data(), std::min(done, to.size() - done)}});
  }

  void scan(std::span<const ChangeScan> scans) override {
    Batcher batcher(compareSegments, stream);
    for (const ChangeScan &piece : scans)
      batcher.add({piece.mask, piece.current, piece.snapshot, piece.bytes});
    batcher.flush();
  }

  void unpack(const RowBundle &bundle) override {
    checkCuda(unpackRows(bundle, stream), "starting a transfer");
  }

  void pack(const RowBundle &bundle) override {
    checkCuda(packRows(bundle, stream), "starting a transfer");
  }

  void run(const KernelCall &call, const BlockSet &blocks) override {
    const Shape &shape = call.shape;
    Starter starter(call, stream);
    auto startWhole = [&](const Shape &chosen) {
      starter.startOriginal(functions.originalOf(*call.kernel), chosen);
    };
    for (const BlockBox &box : blocks) {
      countBlocksOnGpu(functions.gpuNumber(), box.count());
      starter.part = {box.origin, shape.grid, nullptr};
      if (box.extent != shape.grid)
        starter.start(functions.copyOf(*call.kernel, abi::twinSuffix), box.extent);
      else if (call.tunedFor)
        functions.tuner().run(*this, call, startWhole);
      else
        startWhole(shape);
    }
  }

  void runAgain(std::span<const KernelCall> calls, std::unique_ptr<Replay> &replay) override {
    std::vector<KernelCall> tuned;
    if (std::ranges::any_of(calls, &KernelCall::tunedFor))
      tuned.assign(calls.begin(), calls.end());
    for (KernelCall &call : tuned) {
      std::optional<Shape> shape =
          call.tunedFor ? functions.tuner().settledShape(call) : call.shape;
      if (!shape)
        return Queue::runAgain(calls, replay);
      call.shape = *shape;
    }
    std::span<const KernelCall> settled = tuned.empty() ? calls : tuned;
    if (!replay && failureOf([&] { replay = std::make_unique<CudaReplay>(functions, settled); }))
      return Queue::runAgain(calls, replay);
    static_cast<CudaReplay &>(*replay).launch(settled, stream);
    for (const KernelCall &call : calls)
      countBlocksOnGpu(functions.gpuNumber(), volume(call.shape.grid));
  }

  void run(const KernelCall &call, const BlockList &list, const std::byte *words) override {
    Starter starter(call, stream);
    starter.part = {{}, call.shape.grid, reinterpret_cast<const uint32_t *>(words)};
    countBlocksOnGpu(functions.gpuNumber(), list.count);
    if (list.form == BlockList::Form::Bits)
      return starter.start(functions.copyOf(*call.kernel, abi::gatedSuffix), call.shape.grid);
    for (uint64_t left = list.count; left > 0;) {
      uint32_t blocks = std::min<uint64_t>(left, INT32_MAX);
      starter.start(functions.copyOf(*call.kernel, abi::twinSuffix), {blocks, 1, 1});
      starter.part.list += size_t{blocks} * call.shape.grid.size();
      left -= blocks;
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

  std::unique_ptr<Marker> mark() override {
    auto marker = std::make_unique<CudaMarker>();
    markAgain(*marker);
    return marker;
  }

  void markAgain(Marker &marker) override {
    checkCuda(cudaEventRecord(static_cast<CudaMarker &>(marker).event, stream),
              "recording an event");
  }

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

  void finish() override {
    trace::Span span(trace::Activity::Waiting);
    sharing::napUntil([&] { return isIdle(); });
    checkCuda(cudaStreamSynchronize(stream), "running the launch");
  }

  std::optional<int> gpuNumber() const override { return functions.gpuNumber(); }

  std::unique_ptr<Stopwatch> startStopwatch(const Kernel *kernel) override {
    if (kernel)
      functions.originalOf(*kernel);
    return functions.clock().start(stream,
                                   owned ? Stopwatch::Owner::Runtime : Stopwatch::Owner::Program);
  }

private:
  Functions &functions;
  cudaStream_t stream = nullptr;
  bool owned = false;
};

} // namespace

CudaMarker::CudaMarker() {
  checkCuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
}

CudaMarker::~CudaMarker() { succeeded(cudaEventDestroy(event)); }

bool CudaMarker::isReached() { return cudaEventQuery(event) == cudaSuccess; }

void CudaMarker::wait() {
  trace::Span span(trace::Activity::Waiting);
  sharing::napUntil([&] { return cudaEventQuery(event) != cudaErrorNotReady; });
  checkCuda(cudaEventSynchronize(event), "waiting for earlier work");
}

std::unique_ptr<Queue> makeCudaQueue(Functions &functions) {
  return std::make_unique<CudaQueue>(functions, cudaStreamNonBlocking, 0);
}

std::unique_ptr<Queue> makeCudaLane(Functions &functions, bool isUrgent) {
  return std::make_unique<CudaQueue>(functions, cudaStreamDefault, isUrgent ? -1 : 0);
}

std::unique_ptr<Queue> makeCudaQueue(Functions &functions, ProgramStream stream) {
  return std::make_unique<CudaQueue>(functions, stream);
}

} // namespace memcuda
