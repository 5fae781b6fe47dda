// What one launch will touch.
#pragma once

#include "runtime/launch/Checks.h"
#include "runtime/launch/ConstantMemory.h"

namespace memcuda {

class Analysis {
public:
  Analysis(const abi::Clauses &clauses, const KernelCall &call, SiteRecord &site)
      : arguments(call, clauses), clauses(clauses), call(call), table(*call.kernel->table),
        site(site), memory(*call.kernel, clauses.stream) {}

  /// Derives and checks the footprints. It calls `waitForEarlierWork` before it reads memory.
  void analyse(const std::function<void()> &waitForEarlierWork);
  /// The same for a launch that runs later, so that no value in memory means anything yet.
  void analyseWithoutValues();
  /// These pointers no longer get footprints, and the GPU is given their own values.
  void leaveInPlace(const std::vector<bool> &pointers);

  std::vector<PointerTraits> traits() const;
  bool hasStrays() const { return std::ranges::count(strays, true) > 0; }
  /// Where another thread's launch must not work at the same time, since one of the two may be
  /// working on a copy.
  ByteSet contestedBytes() const;
  /// Whether its arrays are all host memory that the footprints describe, and that can be worked on
  /// both in place and in copies.
  bool isAllOnHost() const;
  /// For footprints that were derived without values in memory: whether only those values may keep
  /// them within bounds.
  bool mayNeedLoadedValues() const;
  /// Whether the footprints are repeatable, and rest on no kept range either.
  bool hasLastingFootprints() const;

  Arguments arguments;
  /// Only if some pointer is host memory.
  std::optional<LaunchFootprints> footprints;
  /// Per pointer: whether the kernel may reach pages that do not exist.
  std::vector<bool> strays;
  Obstacles obstacles;
  /// Whether the footprints rest on nothing but the arguments and the clauses.
  bool isRepeatable = true;

private:
  /// Without `values`, whatever the kernel loads is unknown.
  void derive(LaunchMemory *values);
  bool mayStayOnGpu() const;
  bool canIgnoreSections();
  bool canIgnoreLoadedValues();
  void check();

  const abi::Clauses &clauses;
  const KernelCall &call;
  const abi::KernelTable &table;
  SiteRecord &site;
  ConstantMemory memory;
};

} // namespace memcuda
