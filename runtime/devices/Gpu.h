// The narrow interface between the executor and a GPU, real or emulated. Failures are exceptions.
#pragma once

#include "runtime/devices/BlockList.h"
#include "runtime/devices/GpuSpeeds.h"
#include "runtime/devices/Kernel.h"
#include "runtime/devices/Rows.h"
#include "runtime/devices/Stopwatch.h"

#include <functional>
#include <memory>
#include <optional>
#include <span>

struct CUstream_st;

namespace memcuda {

/// One of the program's own streams.
using ProgramStream = CUstream_st *;

/// CUDA's handle for the stream that synchronises with all blocking streams.
inline ProgramStream legacyStream() { return reinterpret_cast<ProgramStream>(1); }
/// The calling thread's own, which waits for the legacy stream but not for the others.
inline ProgramStream perThreadStream() { return reinterpret_cast<ProgramStream>(2); }

/// Each end is device memory or pinned memory.
struct Copy {
  std::byte *to;
  const std::byte *from;
  size_t bytes;
};

/// Sets a bit in pinned memory for each byte of device memory that differs from its snapshot.
struct ChangeScan {
  uint64_t *mask;
  const std::byte *current;
  const std::byte *snapshot;
  size_t bytes;
};

/// A point in a queue or a stream, which other ones can wait for.
class Marker {
public:
  virtual ~Marker() = default;

  virtual bool isReached() = 0;
  /// Throws if work before it failed.
  virtual void wait() = 0;
};

/// What a GPU keeps so that it can start some kernels again cheaply.
class Replay {
public:
  virtual ~Replay() = default;
};

/// Work in one queue happens in order. One thread uses a queue at a time.
class Queue {
public:
  virtual ~Queue() = default;

  /// The copies of one call may happen in any order.
  virtual void copy(std::span<const Copy> copies) = 0;
  /// For a few bytes of any host memory, which are read before it returns.
  virtual void write(std::byte *to, std::span<const std::byte> from) = 0;
  /// Repeats `pattern` over device memory.
  virtual void fill(std::span<std::byte> to, std::span<const std::byte> pattern) = 0;
  virtual void scan(std::span<const ChangeScan> scans) = 0;
  /// From the cells to device memory and its snapshot, and from device memory to the cells.
  virtual void unpack(const RowBundle &bundle) = 0;
  virtual void pack(const RowBundle &bundle) = 0;
  virtual void run(const KernelCall &call, const BlockSet &blocks) = 0;
  /// The list's words are in device memory at `words`.
  virtual void run(const KernelCall &call, const BlockList &list, const std::byte *words) = 0;
  /// Whole grids, one after another. `replay` starts as null, and must get the same kernels each
  /// time. It must not outlive the GPU.
  virtual void runAgain(std::span<const KernelCall> calls, std::unique_ptr<Replay> &) {
    for (const KernelCall &call : calls)
      run(call, {{.extent = call.shape.grid}});
  }
  /// Calls `function` on some host thread. It must neither throw nor call CUDA.
  virtual void call(std::function<void()> function) = 0;

  virtual std::unique_ptr<Marker> mark() = 0;
  /// Moves a marker that this GPU made to here, which costs less than a new one.
  virtual void markAgain(Marker &marker) = 0;
  virtual void waitFor(const Marker &marker) = 0;

  /// Both throw if work in the queue failed; it is then no longer running.
  virtual bool isIdle() = 0;
  virtual void finish() = 0;

  /// Nothing if it is the CPU that does the work.
  virtual std::optional<int> gpuNumber() const = 0;
  /// For the work that follows. Loading `kernel`, which may be null, is no part of it. Null if it
  /// cannot be timed, as in a stream that is being captured.
  virtual std::unique_ptr<Stopwatch> startStopwatch(const Kernel *kernel) = 0;
};

class Gpu {
public:
  virtual ~Gpu() = default;

  /// Must be called by a thread before it uses this GPU or its queues.
  virtual void bindThread() = 0;
  /// The same for one of the runtime's own threads.
  virtual void bindWorker() { bindThread(); }
  /// Binds one of the program's threads just for `work`, which may use the runtime's own queues
  /// even if that thread is capturing a graph.
  virtual void visit(const std::function<void()> &work) { work(); }
  virtual unsigned multiprocessors() const = 0;
  virtual int64_t memoryBytes() const { return INT64_MAX; }
  /// The host's NUMA node that it is attached to, if that is known.
  virtual std::optional<unsigned> nearestNode() const { return std::nullopt; }
  /// Nothing if it is emulated.
  virtual std::optional<GpuSpeeds> speeds() const { return std::nullopt; }
  /// How many of the call's blocks a multiprocessor holds at once, if that can be told.
  virtual std::optional<int> residentBlocks(const KernelCall &) { return std::nullopt; }
  /// It grows when a fault destroys what the GPU held.
  virtual uint64_t faults() = 0;
  /// Whether the kernel can run a part of this call's grid.
  virtual bool canRunParts(const KernelCall &call) = 0;
  /// How the kernel can be told to leave blocks out, if at all.
  virtual std::optional<BlockList::Form> listFormOf(const KernelCall &call) = 0;

  /// Aligned to `allocationAlignment`. Null if it cannot be had.
  virtual std::byte *allocate(size_t bytes) noexcept = 0;
  virtual void free(std::byte *memory) noexcept = 0;
  /// Says that nothing relies on what these device bytes hold.
  virtual void forgetContents(std::byte *, size_t) {}
  static constexpr int64_t allocationAlignment = 256;

  /// Device addresses with no memory behind them, aligned to `addressAlignment`. Null if there are
  /// none.
  virtual std::shared_ptr<std::byte> reserveAddresses(int64_t bytes) = 0;
  static constexpr int64_t addressAlignment = 2 << 20;
  /// Puts memory behind whole granules of reserved addresses, until the result is dropped. Null if
  /// it cannot be had.
  virtual std::shared_ptr<void> backAddresses(std::byte *first, int64_t bytes) = 0;
  virtual int64_t granuleBytes() = 0;
  /// Lets `peer` copy from all that one call of `backAddresses` gave. False if it cannot.
  virtual bool openAddresses(std::byte *first, int64_t bytes, const Gpu &peer) = 0;

  /// Lets the GPU reach host pages, until the result is dropped. Null if it cannot.
  virtual std::shared_ptr<void> pin(std::byte *memory, size_t bytes) = 0;
  /// Both sides reach it, as they do pinned memory, but more slowly. Throws if there is none.
  virtual std::shared_ptr<void> allocateManaged(size_t bytes) = 0;
  struct Pinning {
    /// Null if it failed.
    std::shared_ptr<void> registration;
    bool overlapsAnother = false;
  };
  /// The same for memory that may be read-only, or not fit to be pinned.
  virtual Pinning pinProgramMemory(std::span<std::byte> memory, bool isWritten) = 0;
  virtual std::unique_ptr<Queue> makeQueue() = 0;
  /// A queue for the program's kernels, which takes turns with the legacy stream as the program's
  /// own streams do. Blocks in an urgent one start before those that wait in others.
  virtual std::unique_ptr<Queue> makeLane(bool /*isUrgent*/) { return makeQueue(); }

  /// Stands in for the program's stream, for work that the runtime has moved here from another GPU.
  virtual ProgramStream spareStream() = 0;
  /// A queue whose work goes into one of the program's streams.
  virtual std::unique_ptr<Queue> queueOf(ProgramStream stream) = 0;
  /// Whether `stream` is being captured into a graph.
  virtual bool isCapturing(ProgramStream) { return false; }
  /// Returns when work put into `stream` now could start.
  virtual void waitForStream(ProgramStream stream) = 0;
  /// Unlike its handle, this is never reused. The legacy stream's is 0.
  virtual uint64_t identify(ProgramStream stream) = 0;

  /// A marker behind the work of every stream, whoever made it.
  virtual std::unique_ptr<Marker> markAllStreams() = 0;
  /// Makes later work in every stream wait.
  virtual void holdAllStreams(Marker &marker) = 0;
};

} // namespace memcuda
