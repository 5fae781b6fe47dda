// The hooks through which the runtime says what it is doing. They feed MEMCUDA_TRACE, NVTX and the
// times of MEMCUDA_STATS. When nothing listens, each is a test of one byte.
#pragma once

#include "runtime/trace/Measures.h"

#include <atomic>
#include <memory>

namespace memcuda {
struct Kernel;
class Queue;
class SiteRecord;
namespace abi {
inline namespace v1 {
struct Site;
} // namespace v1
} // namespace abi
} // namespace memcuda

namespace memcuda::trace {

class Timeline;

/// The first hook finds out who listens.
enum Listener : uint8_t { Undecided = 1, ToTimeline = 2, ToStatistics = 4, ToNvtx = 8 };
inline constinit std::atomic<uint8_t> listeners = Undecided;

inline bool isOn() { return __builtin_expect(listeners.load(std::memory_order_relaxed) != 0, 0); }
inline bool listens(Listener listener) {
  return (listeners.load(std::memory_order_relaxed) & listener) != 0;
}
/// Only within a Statement, or after one.
inline bool wantsStatistics() { return __builtin_expect(listens(ToStatistics), 0); }

/// The statement that some work is done for.
struct Origin {
  SiteRecord *site = nullptr;
  Measures::Turn turn;
};

enum class ThreadKind : uint8_t {
  Unknown,
  Main,
  Program,
  Worker,
  Dispatcher,
  Stage,
  CudaStart,
  Callback,
  Feeder
};

struct ThreadState {
  Origin origin;
  Routes routes = 0;
  /// Nanoseconds in spans that have ended, and in those that only the statistics caused.
  int64_t inSpans = 0;
  int64_t uncounted = 0;
  ThreadKind kind = ThreadKind::Unknown;
  uint64_t number = 0;
  bool isIntroduced = false;
};

inline constinit thread_local ThreadState threadState;

/// For the runtime's own threads.
inline void nameThread(ThreadKind kind, unsigned number = 0) {
  threadState.kind = kind;
  threadState.number = number;
}

inline Origin currentOrigin() { return isOn() ? threadState.origin : Origin(); }

inline void noteRoute(Route route) {
  if (isOn())
    threadState.routes |= 1 << static_cast<int>(route);
}

/// While one exists, this thread works for `origin`.
class OnBehalf {
public:
  explicit OnBehalf(const Origin &origin) {
    if (isOn())
      begin(origin);
  }
  ~OnBehalf() {
    if (outer)
      threadState.origin = *outer;
  }
  OnBehalf(const OnBehalf &) = delete;
  OnBehalf &operator=(const OnBehalf &) = delete;

private:
  void begin(const Origin &origin);

  std::optional<Origin> outer;
};

/// Work of this thread, from now until `end` or the destructor. Spans nest, and the statistics
/// count each moment for the innermost.
class Span {
public:
  explicit Span(Activity activity, uint64_t amount = 0) {
    if (isOn())
      open(activity, amount);
  }
  ~Span() { end(); }
  Span(const Span &) = delete;
  Span &operator=(const Span &) = delete;

  void end() {
    if (state)
      close();
  }

private:
  struct State {
    Activity activity;
    uint64_t amount;
    Origin origin;
    int64_t begin;
    int64_t inSpans;
  };

  void open(Activity activity, uint64_t amount);
  void close() noexcept;

  std::optional<State> state;
};

/// A launch or a directive. It is the origin of what happens meanwhile.
class Statement {
public:
  Statement(SiteRecord &site, uint64_t blocks) {
    if (isOn())
      open(site, blocks);
  }
  explicit Statement(const abi::Site &directive) {
    if (isOn())
      open(directive);
  }
  ~Statement() {
    if (state)
      close();
  }
  Statement(const Statement &) = delete;
  Statement &operator=(const Statement &) = delete;

private:
  struct State {
    Origin outer;
    Routes outerRoutes;
    uint64_t blocks;
    int64_t begin;
    int64_t uncounted;
  };

  void open(SiteRecord &site, uint64_t blocks);
  void open(const abi::Site &directive);
  void close() noexcept;

  std::optional<State> state;
};

/// The work that goes into `queue` while this exists, at the time when the GPU does it. It is
/// nothing if `amount` is 0.
class GpuSpan {
public:
  GpuSpan(Queue &queue, Activity activity, uint64_t amount, const Kernel *kernel = nullptr) {
    if (amount != 0 && isOn())
      open(queue, activity, amount, kernel);
  }
  ~GpuSpan() { end(); }
  GpuSpan(const GpuSpan &) = delete;
  GpuSpan &operator=(const GpuSpan &) = delete;

  void end() {
    if (step)
      close();
  }

  struct Step {
    std::unique_ptr<Stopwatch> stopwatch;
    Activity activity;
    uint64_t amount;
    Origin origin;
    int gpu;
  };

private:
  void open(Queue &queue, Activity activity, uint64_t amount, const Kernel *kernel);
  void close() noexcept;

  std::optional<Step> step;
};

/// Reads the spans that this GPU has finished, and gives up its others. It must come before a
/// reset.
void forgetGpu(int gpu);

/// Null unless MEMCUDA_TRACE asks for it.
Timeline *timeline();

} // namespace memcuda::trace
