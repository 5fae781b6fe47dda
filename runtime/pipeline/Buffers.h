// A pipeline's buffers, and the copies that let several iterations use them at once.
//
// A copy is more host memory. An actor is moved to its iteration's copy by its addresses, so the
// task graph orders it, and the GPU's mirror multiplies with it. A buffer for which that would show
// is frozen: it goes back to the program's own memory for good.
#pragma once

#include "runtime/residency/RangeList.h"

#include <functional>
#include <memory>

namespace memcuda::pipeline {

/// Sets of bytes are in the program's own addresses, unless they are called moved.
class Buffers {
public:
  /// Waits for the actors that use these moved bytes, and makes them the host's alone.
  using Reclaim = std::function<void(const ByteSet &)>;

  struct Buffer {
    struct Copy {
      std::shared_ptr<void> memory;
      int64_t distance = 0;
      /// The bytes that were last written here.
      ByteSet latest;
    };

    /// To this iteration's copy.
    int64_t distance() const { return copies[current].distance; }

    const char *name;
    ByteRange range;
    /// Whether a stage that follows it has no other way to reach it.
    bool isConfined = false;
    bool isFrozen = false;
    /// The first is the program's own memory. The next `rotation` take turns, if there are any.
    std::vector<Copy> copies = std::vector<Copy>(1);
    size_t rotation = 0;
    size_t current = 0;
    ByteSet surelyWritten;
  };

  /// How far a kernel may stray from a copy.
  static constexpr int64_t margin = pageBytes;

  Buffers(const abi::RangeList &list, Reclaim reclaim);

  const std::vector<Buffer> &all() const { return buffers; }
  const ByteSet &bytes() const { return own; }
  /// Of all copies.
  ByteSet movedBytes() const;
  ByteSet moved(const ByteSet &bytes) const;

  void confine(size_t buffer, ByteRange allocation);
  /// From the next iteration on. It gets fewer if memory is short. Returns whether it made any.
  bool multiply(size_t buffer, size_t copies);
  void beginIteration();

  /// Freezes those that share a byte with `bytes`.
  void freeze(const ByteSet &bytes);
  /// Those that share a byte with `bytes` are no buffers any more. Their copies are not read.
  void abandon(ByteRange bytes);
  /// Freezes those in which `bytes` were last written by an earlier iteration.
  void beforeReading(const ByteSet &bytes);
  void afterWriting(const ByteSet &bytes, const ByteSet &sure);

private:
  void freeze(Buffer &buffer);
  bool addCopy(Buffer &buffer);

  std::vector<Buffer> buffers;
  ByteSet own;
  Reclaim reclaim;
};

/// From one copy to another.
void copyBetween(const ByteSet &bytes, int64_t from, int64_t to);

} // namespace memcuda::pipeline
