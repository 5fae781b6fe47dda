// Runs a kernel's checked CPU version in place, and judges each of its accesses.
#pragma once

#include "runtime/check/ByteFlags.h"
#include "runtime/check/Promises.h"

#include <map>
#include <mutex>

namespace memcuda::check {

class CheckedRun {
public:
  /// The kept bytes that the launch may touch, and those of them that need an `update device`.
  CheckedRun(const Promises &promises, const ByteSet &kept, const ByteSet &outdated);

  /// Reports the broken promises, even if the kernel fails.
  void run();

  // After `run`.

  /// The bytes that were written, among the kept and the promised ones.
  ByteSet written() const { return writes.raised(); }
  /// One for each line that read outdated bytes.
  std::vector<Incident> outdatedReads() const { return incidentsWhere(/*isBreach=*/false); }

  /// What a worker knows about the block that it is running.
  class Worker;

private:
  /// An access that reads outdated bytes has no breach.
  using Topic = std::tuple<const abi::CheckedAccess *, uint32_t, std::optional<Breach>>;

  static void runBlocks(const std::byte *arguments, const abi::CpuBlocks *blocks);
  std::vector<Incident> incidentsWhere(bool isBreach) const;
  void reportBreaches() const;

  const Promises &promises;
  const ByteSet &kept;
  const ByteSet &outdated;
  ByteFlags writes;
  /// For each place in the packed arguments, the number of the pointer that starts there.
  std::vector<std::optional<uint32_t>> pointerAt;

  std::mutex mutex;
  /// The earliest block's, so that a report does not depend on timing.
  std::map<Topic, Incident> incidents;
};

} // namespace memcuda::check
