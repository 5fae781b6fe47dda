// Works out what a launch's pointers point at, and which clauses and allocations belong to them.
#pragma once

#include "runtime/footprint/Footprint.h"
#include "runtime/launch/Clauses.h"
#include "runtime/memory/MemoryKind.h"
#include "runtime/planning/Layout.h"

namespace memcuda {

/// Copies the arguments that CUDA would take into a call.
KernelCall packCall(const Kernel &kernel, const Shape &shape, void **arguments);

/// "argument 'x'".
std::string argumentText(const abi::KernelTable &table, size_t pointer);

/// Whether the kernel reaches memory through that pointer.
bool isUsed(const abi::KernelTable &table, uint32_t pointer);

/// The one GPU that all its device pointers lead to, if there is one and the launch can follow
/// them.
std::optional<int> gpuOfPointers(const KernelCall &call);

/// Visits the allocations that a pointer in that parameter may lie in. Returns whether it is known
/// to lie in one of them.
bool forEachCandidate(const abi::Clauses &clauses, uint32_t parameter, Address value,
                      const std::function<void(abi::Extent)> &visit);

class Arguments {
public:
  Arguments(const KernelCall &call, const abi::Clauses &clauses);

  /// Whether any pointer is ordinary or pinned host memory.
  bool anyOnHost() const;
  /// Looks up the allocations and the kept ranges.
  void bindAllocations();
  /// Evaluates the sections. Throws on a bad one.
  void bindSections();
  /// A pointer just outside a device array looks like host memory until its footprint is known.
  /// Returns whether there was such a pointer; the footprint is then out of date.
  bool placeByFootprint(const Footprint &footprint);
  /// After `bindAllocations`.
  std::vector<PointerTraits> traits() const;

  /// What the sections of host memory allow, to whichever pointer.
  Touched sectionsTouched() const;
  /// Such a section can only be reached through a pointer that the kernel loads.
  bool hasSectionOfNoArgument() const;

  std::vector<HostPointer> pointers;
  std::vector<MemoryRegion> regions;
  /// One for each of the clauses' sections.
  std::vector<Section> sections;

private:
  void place(size_t pointer, MemoryRegion region);
  void placeEndPointers();
  ByteRange allocationOf(size_t pointer) const;
  bool looksBackwards(size_t pointer) const;
  bool shareAnArray(size_t first, size_t second) const;

  const KernelCall &call;
  const abi::Clauses &clauses;
};

} // namespace memcuda
