// What the host side of a file says about its annotated launches.
#pragma once

#include "runtime/abi/KernelTable.h"

#include <string>
#include <vector>

namespace memcuda {

/// What, besides the kernel's own code, bounds the accesses through a pointer argument.
enum class Bound {
  None,
  /// A section of the directive belongs to it, or may.
  Clause,
  /// It points into an allocation that the compiler sees.
  Allocation,
  /// It may lie in a section of a `data` or `map` directive, and nothing else bounds it.
  Kept,
  /// It is device or managed memory, or null, and needs no bound.
  NotNeeded,
};

/// A pointer that is an argument of the launch, or lies inside one.
struct PointerArgument {
  unsigned parameter = 0;
  /// Its distance from the start of that parameter.
  unsigned offset = 0;
  /// How the user would name it in a clause at this launch.
  std::string spelling;
  Bound bound = Bound::None;
  /// The text of the section or the allocation, for the report.
  std::string boundText;
  abi::SourceLine where;
  /// The sections of no argument, into which pointers that the kernel loads from it may point.
  std::string targets;
  /// A variable that it points into, and that ends before the `tasks` statement around it does.
  std::string shortLivedOwner;
};

/// One instantiation of a launch; a launch outside a template has one.
struct LaunchInstance {
  /// The kernel's device-side mangled name. Empty for a launch through a function pointer.
  std::string kernelSymbol;
  std::string kernelName;
  std::vector<PointerArgument> pointers;
  /// Whether this file defines the kernel.
  bool isDefinedHere = false;
};

/// A line of the report.
struct Remark {
  abi::SourceLine where;
  std::string text;
};

struct LaunchSite {
  /// Where the launch statement begins.
  abi::SourceLine where;
  /// Whether the directive says `device(cpu)`.
  bool onCpu = false;
  bool tunes = false;
  bool hasFilter = false;
  /// Whether it has no directive, and counts only under `--memcuda-auto`.
  bool isAutomatic = false;
  std::vector<LaunchInstance> instances;
  /// Whether its data stays on the GPU unasked, and if not, why. Also how its pipeline runs.
  std::vector<Remark> residency;
};

} // namespace memcuda
