// The narrow interface between the executor and a GPU, real or emulated. Failures are exceptions.
#pragma once

#include "runtime/devices/Kernel.h"

#include <functional>
#include <memory>
#include <span>

struct CUstream_st;

namespace memcuda {

/// One of the program's own streams.
using ProgramStream = CUstream_st *;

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
};

/// Work in one queue happens in order. One thread uses a queue at a time.
class Queue {
public:
  virtual ~Queue() = default;

  /// The copies of one call may happen in any order.
  virtual void copy(std::span<const Copy> copies) = 0;
  virtual void scan(std::span<const ChangeScan> scans) = 0;
  virtual void run(const KernelCall &call, const BlockSet &blocks) = 0;
  /// Calls `function` on some host thread. It must neither throw nor call CUDA.
  virtual void call(std::function<void()> function) = 0;

  virtual std::unique_ptr<Marker> mark() = 0;
  virtual void waitFor(const Marker &marker) = 0;

  /// Both throw if work in the queue failed; it is then no longer running.
  virtual bool isIdle() = 0;
  virtual void finish() = 0;
};

class Gpu {
public:
  virtual ~Gpu() = default;

  /// Must be called by a thread before it uses this GPU or its queues.
  virtual void bindThread() = 0;
  virtual unsigned multiprocessors() const = 0;
  /// Whether the kernel can run a part of this call's grid.
  virtual bool canRunParts(const KernelCall &call) = 0;

  /// Aligned to `allocationAlignment`. Null if it cannot be had.
  virtual std::byte *allocate(size_t bytes) noexcept = 0;
  virtual void free(std::byte *memory) noexcept = 0;
  /// Says that nothing relies on what these device bytes hold.
  virtual void forgetContents(std::byte *, size_t) {}
  static constexpr int64_t allocationAlignment = 256;

  /// Lets the GPU reach host pages, until the result is dropped.
  virtual std::shared_ptr<void> pin(std::byte *memory, size_t bytes) = 0;
  virtual std::unique_ptr<Queue> makeQueue() = 0;

  /// A queue whose work goes into one of the program's streams.
  virtual std::unique_ptr<Queue> queueOf(ProgramStream stream) = 0;
  /// Whether `stream` is being captured into a graph.
  virtual bool isCapturing(ProgramStream) { return false; }
  /// Returns when work put into `stream` now could start.
  virtual void waitForStream(ProgramStream stream) = 0;
};

} // namespace memcuda
