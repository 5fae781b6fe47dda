// The spans of MEMCUDA_TRACE, and their file.
#pragma once

#include "runtime/trace/Trace.h"

#include <compare>
#include <cstdio>
#include <functional>

namespace memcuda::trace {

struct Lane {
  enum class Kind : uint8_t { Thread, Upload, Download, ProgramStream, OwnStream, Send, Receive };

  int rank = 0;
  /// The host is -1.
  int16_t gpu = -1;
  Kind kind = Kind::Thread;
  ThreadKind thread = ThreadKind::Unknown;
  /// The thread's number, or the stream's.
  uint64_t number = 0;

  auto operator<=>(const Lane &) const = default;
};

std::string threadName(ThreadKind kind, uint64_t number);

class Timeline {
public:
  struct Entry {
    Lane lane;
    Period period;
    Activity activity = Activity::Launch;
    Routes routes = 0;
    uint64_t amount = 0;
    /// May be null.
    const SiteRecord *site = nullptr;
    /// Which of the site's statements it belongs to.
    uint64_t turn = 0;
  };

  /// 32 MB of memory, and about 80 MB of JSON.
  static constexpr size_t usualCapacity = 500'000;

  /// It keeps the first `capacity` entries.
  explicit Timeline(size_t capacity = usualCapacity);

  /// Any thread may call these. A thread's entries must nest; a GPU's may overlap in any way.
  void add(const Entry &entry) noexcept;
  /// For work on a GPU whose time is not known.
  void addUntimed() { ++untimed; }
  bool isFull() const { return full; }

  /// Sorted by lane and beginning. Where two entries on a lane that is no thread's overlap, the one
  /// that ends later was waiting for the other, and is shortened.
  std::vector<Entry> arranged() const;

  /// Turns any text into a JSON string.
  using Quote = std::function<std::string(const std::string &)>;
  /// In Chrome's trace format, an event on each line. `gpuName` is "GPU" or "Emulated GPU".
  void write(std::FILE *file, const char *gpuName, const Quote &quote) const;

private:
  const size_t capacity;
  mutable std::mutex mutex;
  std::vector<Entry> entries;
  std::atomic<bool> full = false;
  int64_t cutAt = 0;
  std::atomic<uint64_t> untimed = 0;
};

} // namespace memcuda::trace
