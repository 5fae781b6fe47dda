// A wavefront or a sweep over columns makes launch after launch on thousands of short rows, each
// time on others. Keeping track of those costs more than moving all that lies between them.
#pragma once

#include "runtime/footprint/Footprint.h"
#include "runtime/launch/Clauses.h"

namespace memcuda {

/// Widens the scattered footprints of arrays that stay on the GPU, once this thread has spent as
/// long on planning such launches as the extra bytes will take to move.
void widenIfScattered(LaunchFootprints &footprints, const abi::Clauses &clauses);

/// For a task: widens the footprints that consist of many ranges of a few elements, such as a
/// column. Tiles stay exact, so that tasks on different ones stay independent. Returns whether it
/// has widened any.
bool widenIfFine(LaunchFootprints &footprints);

} // namespace memcuda
