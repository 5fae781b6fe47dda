#include "runtime/devices/EmulatedGpu.h"

#include "runtime/devices/Injection.h"
#include "runtime/memory/HostMemory.h"
#include "runtime/support/DeviceTotals.h"
#include "runtime/trace/Trace.h"

#include <cstring>
#include <deque>
#include <utility>

namespace memcuda {
namespace {

using injection::Operation;

struct Reservations {
  std::mutex mutex;
  ByteSet bytes;
};

Reservations &reservations() {
  static Reservations &all = *new Reservations;
  return all;
}

/// When some pieces of a queue's work were done. They run one after another.
struct Timing {
  std::optional<Period> period;
  std::atomic<uint64_t> unfinished = 0;
};

} // namespace

/// The work of one queue. The GPU's mutex guards it.
struct EmulatedGpu::Line {
  struct Work {
    std::function<void()> action;
    /// It starts once that line has finished `awaitedCount` pieces of work.
    std::shared_ptr<Line> awaited;
    uint64_t awaitedCount = 0;
    std::shared_ptr<Timing> timing;
  };

  bool canStart() const {
    const Work &next = waiting.front();
    return !running && (!next.awaited || next.awaited->finished >= next.awaitedCount);
  }

  void reportFailure() {
    if (failure)
      std::rethrow_exception(std::exchange(failure, nullptr));
  }

  std::deque<Work> waiting;
  bool running = false;
  uint64_t added = 0;
  uint64_t finished = 0;
  /// Later work is skipped until this has been reported.
  std::exception_ptr failure;

  Stopwatch::Owner owner = Stopwatch::Owner::Runtime;
  uint64_t id = 0;
  std::shared_ptr<std::atomic<uint64_t>> faultCount;
  /// For the work that is being added, if that is timed.
  std::shared_ptr<Timing> timing;
};

struct EmulatedGpu::Engine {
  explicit Engine(uint64_t seed) : random(seed) {}

  std::mutex mutex;
  std::condition_variable advanced;
  std::mt19937_64 random;
  std::vector<std::shared_ptr<Line>> busyLines;
};

/// It adds no work of its own, which would change the order that a seed gives.
class EmulatedGpu::WorkTimer : public Stopwatch {
public:
  WorkTimer(EmulatedGpu &gpu, Line &line) : Stopwatch(line.owner, line.id), gpu(gpu), line(line) {
    Lock lock(gpu.mutex);
    line.timing = timing;
  }

  void stop() override {
    Lock lock(gpu.mutex);
    if (line.timing == timing)
      line.timing = nullptr;
  }
  bool isOver() override { return timing->unfinished == 0; }
  std::optional<Period> read() override { return timing->period; }

private:
  /// These last only until it stops.
  EmulatedGpu &gpu;
  Line &line;
  std::shared_ptr<Timing> timing = std::make_shared<Timing>();
};

class EmulatedGpu::Point : public Marker {
public:
  explicit Point(EmulatedGpu &gpu) : gpu(gpu) {}

  bool isReached() override {
    Lock lock(gpu.mutex);
    return line->finished >= count && !line->failure;
  }
  void wait() override { gpu.finish(*line, count); }

  EmulatedGpu &gpu;
  std::shared_ptr<Line> line;
  uint64_t count = 0;
};

class EmulatedGpu::EmulatedQueue : public Queue {
public:
  EmulatedQueue(EmulatedGpu &gpu, std::shared_ptr<Line> line) : gpu(gpu), line(std::move(line)) {}

  void copy(std::span<const Copy> copies) override {
    injection::throwIfFails(Operation::Copy);
    for (Copy piece : copies) {
      call([piece] {
        injection::throwIfFails(Operation::Copy);
        std::memcpy(piece.to, piece.from, piece.bytes);
      });
    }
  }

  void write(std::byte *to, std::span<const std::byte> from) override {
    call([to, bytes = std::vector(from.begin(), from.end())] { std::ranges::copy(bytes, to); });
  }

  void fill(std::span<std::byte> to, std::span<const std::byte> pattern) override {
    call([to, bytes = std::vector(pattern.begin(), pattern.end())] { fillWithPattern(to, bytes); });
  }

  void scan(std::span<const ChangeScan> scans) override {
    for (ChangeScan piece : scans) {
      call([piece] {
        std::fill_n(piece.mask, ceilDivide<size_t>(piece.bytes, 64), 0);
        for (size_t at = 0; at < piece.bytes; ++at)
          piece.mask[at / 64] |= uint64_t{piece.current[at] != piece.snapshot[at]} << at % 64;
      });
    }
  }

  void unpack(const RowBundle &bundle) override {
    call([bundle] {
      for (Row row : std::span(bundle.rows, bundle.count)) {
        const std::byte *from = bundle.cells + row.offset;
        std::memcpy(bytesAt(row.address + bundle.distance), from, row.bytes);
        if (bundle.hasSnapshot)
          std::memcpy(bytesAt(row.address + bundle.snapshotDistance), from, row.bytes);
      }
    });
  }

  void pack(const RowBundle &bundle) override {
    call([bundle] {
      if (bundle.hasSnapshot)
        std::fill_n(bundle.mask, bundle.cellCount, 0);
      for (Row row : std::span(bundle.rows, bundle.count)) {
        const std::byte *from = bytesAt(row.address + bundle.distance);
        const std::byte *snapshot = bytesAt(row.address + bundle.snapshotDistance);
        std::memcpy(bundle.cells + row.offset, from, row.bytes);
        for (uint32_t at = 0; bundle.hasSnapshot && at < row.bytes; ++at)
          if (uint32_t bit = row.offset + at; from[at] != snapshot[at])
            bundle.mask[bit / cellBytes] |= 1 << bit % cellBytes;
      }
    });
  }

  void run(const KernelCall &kernelCall, const BlockSet &blocks) override {
    injection::throwIfFails(Operation::Run);
    if (!kernelCall.tunedFor || blockCount(blocks) != volume(kernelCall.shape.grid))
      return call([&gpu = gpu, kernelCall, blocks] { gpu.runKernel(kernelCall, blocks); });
    gpu.tuner.run(*this, kernelCall, [&](const Shape &shape) {
      KernelCall reshaped = kernelCall;
      reshaped.shape = shape;
      call([&gpu = gpu, reshaped] { gpu.runKernel(reshaped, {{.extent = reshaped.shape.grid}}); });
    });
  }

  void run(const KernelCall &kernelCall, const BlockList &list, const std::byte *words) override {
    injection::throwIfFails(Operation::Run);
    call([&gpu = gpu, kernelCall, count = list.count, words] {
      BlockSet blocks(count);
      for (uint64_t index = 0; index < count; ++index)
        std::memcpy(blocks[index].origin.data(), words + index * sizeof(Dim3), sizeof(Dim3));
      gpu.runKernel(kernelCall, blocks);
    });
  }

  void call(std::function<void()> function) override { add({std::move(function)}); }

  std::unique_ptr<Marker> mark() override {
    auto point = std::make_unique<Point>(gpu);
    markAgain(*point);
    return point;
  }

  void markAgain(Marker &marker) override {
    auto &point = static_cast<Point &>(marker);
    Lock lock(gpu.mutex);
    point.line = line;
    point.count = line->added;
  }

  void waitFor(const Marker &marker) override {
    const auto &point = static_cast<const Point &>(marker);
    add({nullptr, point.line, point.count});
  }

  bool isIdle() override {
    Lock lock(gpu.mutex);
    gpu.advance(lock);
    if (line->finished < line->added)
      return false;
    line->reportFailure();
    return true;
  }

  void finish() override { mark()->wait(); }

  std::optional<int> gpuNumber() const override { return gpu.number; }
  std::unique_ptr<Stopwatch> startStopwatch(const Kernel *) override {
    return std::make_unique<WorkTimer>(gpu, *line);
  }

  void add(Line::Work work) {
    // A real stream does not let its work pile up without end either.
    constexpr size_t mostWaiting = 256;
    Lock lock(gpu.mutex);
    if (line->waiting.empty())
      gpu.engine->busyLines.push_back(line);
    work.timing = line->timing;
    if (work.timing)
      ++work.timing->unfinished;
    line->waiting.push_back(std::move(work));
    ++line->added;
    while (line->waiting.size() > mostWaiting && gpu.advance(lock)) {
    }
  }

private:
  EmulatedGpu &gpu;
  std::shared_ptr<Line> line;
};

std::shared_ptr<EmulatedGpu::Engine> EmulatedGpu::makeEngine(uint64_t seed) {
  return std::make_shared<Engine>(seed);
}

EmulatedGpu::EmulatedGpu(std::shared_ptr<Engine> shared, std::optional<int> number)
    : number(number), engine(std::move(shared)), mutex(engine->mutex) {}

/// Another GPU's thread must not run work that refers to this one.
EmulatedGpu::~EmulatedGpu() {
  Lock lock(mutex);
  std::erase_if(engine->busyLines,
                [&](const auto &line) { return line->faultCount == faultCount; });
}

void EmulatedGpu::runKernel(const KernelCall &call, const BlockSet &blocks) {
  injection::throwIfFails(Operation::Run);
  if (number)
    countBlocksOnGpu(*number, blockCount(blocks));
  std::optional<trace::Span> span;
  if (!number)
    span.emplace(trace::Activity::CpuBlocks, blockCount(blocks));
  runOnCpu(call, blocks);
}

bool EmulatedGpu::advance(Lock &lock) {
  std::vector<std::shared_ptr<Line>> ready;
  std::ranges::copy_if(engine->busyLines, std::back_inserter(ready), &Line::canStart);
  if (ready.empty())
    return false;
  std::shared_ptr<Line> line = ready[engine->random() % ready.size()];
  Line::Work work = std::move(line->waiting.front());
  line->waiting.pop_front();
  if (line->waiting.empty())
    std::erase(engine->busyLines, line);
  // A failure passes to the lines that wait for the failed one, as a real fault stops them too.
  std::exception_ptr failure = line->failure;
  if (!failure && work.awaited)
    failure = work.awaited->failure;

  line->running = true;
  lock.unlock();
  int64_t begin = work.timing ? nanosecondsNow() : 0;
  try {
    if (!failure && work.action)
      work.action();
  } catch (...) {
    failure = std::current_exception();
    ++*line->faultCount;
  }
  if (Timing *timing = work.timing.get()) {
    timing->period = {timing->period ? timing->period->begin : begin, nanosecondsNow()};
    --timing->unfinished;
  }
  work = {};
  lock.lock();
  line->running = false;
  line->failure = failure;
  ++line->finished;
  engine->advanced.notify_all();
  return true;
}

void EmulatedGpu::finish(Line &line, uint64_t count) {
  trace::Span span(trace::Activity::Waiting);
  Lock lock(mutex);
  while (line.finished < count)
    if (!advance(lock))
      engine->advanced.wait(lock);
  // One failure is reported once, whichever of the program's streams it has spread to.
  for (const auto &[id, other] : programLines)
    if (other.get() != &line && other->failure == line.failure)
      other->failure = nullptr;
  line.reportFailure();
}

std::shared_ptr<void> EmulatedGpu::pin(std::byte *memory, size_t bytes) {
  return pinProgramMemory({memory, bytes}, /*isWritten=*/true).registration;
}

std::shared_ptr<void> EmulatedGpu::allocateManaged(size_t bytes) {
  injection::throwIfFails(Operation::Allocate);
  auto mapping = std::make_shared<Mapping>(bytes);
  return {mapping, mapping->data()};
}

std::byte *EmulatedGpu::allocate(size_t bytes) noexcept {
  trace::Span span(trace::Activity::Allocating, bytes);
  if (injection::fails(Operation::Allocate))
    return nullptr;
  try {
    auto mapping = std::make_unique<Mapping>(bytes);
    std::byte *memory = mapping->data();
    Lock lock(mutex);
    allocations[memory] = std::move(mapping);
    return memory;
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
}

void EmulatedGpu::free(std::byte *memory) noexcept {
  Lock lock(mutex);
  allocations.erase(memory);
}

void EmulatedGpu::forgetContents(std::byte *memory, size_t bytes) {
  constexpr int poison = 0xA5;
  std::memset(memory, poison, bytes);
}

std::unique_ptr<Queue> EmulatedGpu::makeQueue() {
  return std::make_unique<EmulatedQueue>(
      *this, std::make_shared<Line>(Line{.id = ++queuesMade, .faultCount = faultCount}));
}

std::shared_ptr<std::byte> EmulatedGpu::reserveAddresses(int64_t bytes) {
  int64_t reserved = bytes + addressAlignment;
  void *first =
      mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (first == MAP_FAILED)
    return nullptr;
  ByteRange range = {addressOf(first), addressOf(first) + reserved};
  std::scoped_lock lock(reservations().mutex);
  reservations().bytes |= range;
  return {bytesAt(alignUp(range.begin, addressAlignment)), [=](std::byte *) {
            std::scoped_lock releasing(reservations().mutex);
            reservations().bytes -= range;
            munmap(first, reserved);
          }};
}

ByteRange EmulatedGpu::reservationAround(Address address) {
  std::scoped_lock lock(reservations().mutex);
  std::span<const ByteRange> found = reservations().bytes.overlapping({address, address + 1});
  return found.empty() ? ByteRange{} : found.front();
}

std::shared_ptr<void> EmulatedGpu::backAddresses(std::byte *first, int64_t bytes) {
  trace::Span span(trace::Activity::Allocating, bytes);
  if (injection::fails(Operation::Allocate) || mprotect(first, bytes, PROT_READ | PROT_WRITE) != 0)
    return nullptr;
  forgetContents(first, bytes);
  return {first, [bytes](void *backed) {
            madvise(backed, bytes, MADV_DONTNEED);
            mprotect(backed, bytes, PROT_NONE);
          }};
}

Gpu::Pinning EmulatedGpu::pinProgramMemory(std::span<std::byte> memory, bool) {
  Address first = addressOf(memory.data());
  if (injection::fails(Operation::Allocate) || !isMapped({first, first + std::ssize(memory)}))
    return {};
  return {std::shared_ptr<void>(memory.data(), [](void *) {})};
}

uint64_t EmulatedGpu::identify(ProgramStream stream) {
  thread_local const char threadMark = 0;
  bool isPerThread = addressOf(stream) == 2;
  if (!stream || stream == legacyStream())
    return 0;
  return isPerThread ? addressOf(&threadMark) : addressOf(stream);
}

/// The legacy stream and each other one wait for what the other has been given so far.
std::unique_ptr<Queue> EmulatedGpu::queueOf(ProgramStream stream) {
  uint64_t id = identify(stream);
  std::vector<Line::Work> waits;
  Lock lock(mutex);
  std::erase_if(programLines, [](const auto &entry) {
    const std::shared_ptr<Line> &line = entry.second;
    return line.use_count() == 1 && line->finished == line->added && !line->failure;
  });
  std::shared_ptr<Line> &line = programLines[id];
  if (!line)
    line = std::make_shared<Line>(
        Line{.owner = Stopwatch::Owner::Program, .id = id, .faultCount = faultCount});
  for (const auto &[otherId, other] : programLines)
    if ((id == 0) != (otherId == 0) && (other->finished < other->added || other->failure))
      waits.push_back({nullptr, other, other->added});
  auto queue = std::make_unique<EmulatedQueue>(*this, line);
  lock.unlock();
  for (Line::Work &wait : waits)
    queue->add(std::move(wait));
  return queue;
}

void EmulatedGpu::waitForStream(ProgramStream stream) { queueOf(stream)->finish(); }

} // namespace memcuda
