// The memories, processors and links of a plan file.
#pragma once

#include "runtime/scheduling/Problem.h"
#include "tool/plan/Fields.h"

namespace memcuda::plan {

struct NamedMachine {
  scheduling::Machine machine;
  Declarations memories{"memory"};
  Declarations processors{"processor"};
};

inline constexpr int mostUnits = 4096;

NamedMachine readMachine(const Field &plan);

/// The first link in that direction.
std::optional<uint32_t> findLink(const scheduling::Machine &machine, scheduling::MemoryIndex from,
                                 scheduling::MemoryIndex to);

} // namespace memcuda::plan
