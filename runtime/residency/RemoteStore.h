// The data that other ranks hold. To the ledger they are all one memory.
#pragma once

#include "runtime/memory/Directory.h"

#include <functional>

namespace memcuda::residency {

/// Its functions need the Residence's lock.
class RemoteStore {
public:
  static constexpr MemoryId memory = 63;

  virtual ~RemoteStore() = default;

  /// Sends for those of `bytes` that the ranks own. The result waits for them, and needs no lock.
  /// It is null if there are none.
  virtual std::function<void()> startDownload(const ByteSet &bytes) = 0;
  /// The same, but they are home when it returns.
  virtual void download(const ByteSet &bytes) = 0;
};

} // namespace memcuda::residency
