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

class Arguments {
public:
  Arguments(const KernelCall &call, const abi::Clauses &clauses);

  /// Whether any pointer is ordinary or pinned host memory.
  bool anyOnHost() const;
  /// Evaluates the sections, and looks up the allocations. Throws on a bad section.
  const std::vector<HostPointer> &bindBounds();
  /// After `bindBounds`.
  std::vector<PointerTraits> traits() const;

  std::vector<HostPointer> pointers;
  std::vector<MemoryRegion> regions;

private:
  ByteRange allocationOf(size_t pointer) const;
  bool shareAnArray(size_t first, size_t second) const;

  const KernelCall &call;
  const abi::Clauses &clauses;
  std::vector<Section> sections;
};

} // namespace memcuda
