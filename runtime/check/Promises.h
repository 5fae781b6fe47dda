// What a launch's clauses, allocations and kept ranges say that its kernel may touch, and the
// findings for a kernel that does otherwise.
#pragma once

#include "runtime/check/Check.h"

namespace memcuda::check {

/// In place of a pointer's number: one that the kernel loaded from memory.
inline constexpr uint32_t loadedPointer = abi::none;

enum class Breach { Outside, WriteToIn, ReadBeforeWrite };

/// One access that broke a promise.
struct Incident {
  Breach breach = Breach::Outside;
  uint32_t pointer = loadedPointer;
  abi::AccessKind kind = abi::AccessKind::Read;
  ByteRange bytes;
  Dim3 block = {};
  /// Its line is 0 if it is not known.
  abi::SourceLine where;
};

class Promises {
public:
  explicit Promises(const Launch &launch);

  struct Clause {
    const Section &section;
    const char *text;
    Address base;
    /// No argument holds it, so it is there for loaded pointers.
    bool isLoose;
  };

  /// What limits the accesses through one pointer. All are empty if nothing does.
  struct Limit {
    /// Indices into `clauses`.
    std::vector<size_t> clauses;
    ByteRange allocation;
    /// The footprint, where a kept range had to bound it.
    ByteSet byKeptRange;
    /// Reads that the kernel's code bounds may leave an allocation, and are warned of elsewhere.
    ByteRange harmlessReads;
    /// Another argument has the same sections, so an `in` may be meant for that one alone.
    bool mayWriteIn = false;

    bool exists() const { return !clauses.empty() || !allocation.empty() || !byKeptRange.empty(); }
  };

  const Limit &limitOf(uint32_t pointer) const {
    return pointer == loadedPointer ? ofLoaded : limits[pointer];
  }

  /// `clauseBytes` is each clause's part for the blocks in question.
  std::optional<Breach> judge(uint32_t pointer, abi::AccessKind kind, ByteRange bytes,
                              std::span<const ByteSet *const> clauseBytes) const;

  /// Whether only running the kernel can show that it keeps them.
  bool dependOnData() const;

  void report(const Incident &incident) const;
  /// Reports the bytes of `out` sections that lie outside `written`.
  void reportUnwritten(const ByteSet &written) const;

  const Launch &launch;
  const abi::KernelTable &table;
  std::vector<Clause> clauses;
  /// The bytes of all clauses, of the `out` clauses, and of nothing but `out` clauses.
  ByteSet named;
  ByteSet promised;
  ByteSet unreadable;
  bool followsPointers = false;

private:
  Limit makeLimit(uint32_t pointer) const;
  std::string placeText(const Incident &incident) const;
  std::string limitText(const Incident &incident) const;

  std::vector<Limit> limits;
  Limit ofLoaded;
};

/// " at file:line", or nothing for line 0.
std::string atText(const abi::SourceLine &where);

} // namespace memcuda::check
