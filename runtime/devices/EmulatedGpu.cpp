#include "runtime/devices/EmulatedGpu.h"

#include <cstring>
#include <deque>
#include <utility>

namespace memcuda {

/// The work of one queue. The GPU's mutex guards it.
struct EmulatedGpu::Line {
  struct Work {
    std::function<void()> action;
    /// It starts once that line has finished `awaitedCount` pieces of work.
    std::shared_ptr<Line> awaited;
    uint64_t awaitedCount = 0;
  };

  bool canStart() const {
    const Work &next = waiting.front();
    return !running && (!next.awaited || next.awaited->finished >= next.awaitedCount);
  }

  std::deque<Work> waiting;
  bool running = false;
  uint64_t added = 0;
  uint64_t finished = 0;
  /// Later work is skipped until this has been reported.
  std::exception_ptr failure;
};

class EmulatedGpu::EmulatedQueue : public Queue {
public:
  EmulatedQueue(EmulatedGpu &gpu, std::shared_ptr<Line> line) : gpu(gpu), line(std::move(line)) {}

  void copy(std::span<const Copy> copies) override {
    for (Copy piece : copies) {
      call([&gpu = gpu, piece] {
        if (gpu.injected(Operation::Copy))
          throw std::runtime_error("an injected failure of a copy");
        std::memcpy(piece.to, piece.from, piece.bytes);
      });
    }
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

  void run(const KernelCall &kernelCall, const BlockSet &blocks) override {
    call([&gpu = gpu, kernelCall, blocks] {
      if (gpu.injected(Operation::Run))
        throw std::runtime_error("an injected failure of a kernel");
      runOnCpu(kernelCall, blocks);
    });
  }

  void call(std::function<void()> function) override { add({std::move(function)}); }

  std::unique_ptr<Marker> mark() override {
    Lock lock(gpu.mutex);
    auto point = std::make_unique<Point>();
    point->line = line;
    point->count = line->added;
    return point;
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
    reportFailure();
    return true;
  }

  void finish() override {
    Lock lock(gpu.mutex);
    for (uint64_t count = line->added; line->finished < count;)
      if (!gpu.advance(lock))
        gpu.advanced.wait(lock);
    reportFailure();
  }

private:
  struct Point : Marker {
    std::shared_ptr<Line> line;
    uint64_t count = 0;
  };

  void add(Line::Work work) {
    Lock lock(gpu.mutex);
    if (line->waiting.empty())
      gpu.busyLines.push_back(line);
    line->waiting.push_back(std::move(work));
    ++line->added;
  }

  void reportFailure() {
    if (line->failure)
      std::rethrow_exception(std::exchange(line->failure, nullptr));
  }

  EmulatedGpu &gpu;
  std::shared_ptr<Line> line;
};

bool EmulatedGpu::advance(Lock &lock) {
  std::vector<std::shared_ptr<Line>> ready;
  std::ranges::copy_if(busyLines, std::back_inserter(ready), &Line::canStart);
  if (ready.empty())
    return false;
  std::shared_ptr<Line> line = ready[random() % ready.size()];
  Line::Work work = std::move(line->waiting.front());
  line->waiting.pop_front();
  if (line->waiting.empty())
    std::erase(busyLines, line);
  // A failure passes to the lines that wait for the failed one, as a real fault stops them too.
  std::exception_ptr failure = line->failure;
  if (!failure && work.awaited)
    failure = work.awaited->failure;

  line->running = true;
  lock.unlock();
  try {
    if (!failure && work.action)
      work.action();
  } catch (...) {
    failure = std::current_exception();
  }
  work = {};
  lock.lock();
  line->running = false;
  line->failure = failure;
  ++line->finished;
  advanced.notify_all();
  return true;
}

bool EmulatedGpu::injected(Operation operation) {
  Lock lock(mutex);
  return failures && failures(operation);
}

void EmulatedGpu::injectFailures(std::function<bool(Operation)> shouldFail) {
  Lock lock(mutex);
  failures = std::move(shouldFail);
}

std::byte *EmulatedGpu::allocate(size_t bytes) noexcept {
  if (injected(Operation::Allocate))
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
  return std::make_unique<EmulatedQueue>(*this, std::make_shared<Line>());
}

std::unique_ptr<Queue> EmulatedGpu::queueOf(ProgramStream) {
  Lock lock(mutex);
  if (!programLine)
    programLine = std::make_shared<Line>();
  return std::make_unique<EmulatedQueue>(*this, programLine);
}

void EmulatedGpu::waitForStream(ProgramStream stream) { queueOf(stream)->finish(); }

} // namespace memcuda
