// Finds a pipeline's edges, from the footprints of two iterations in a row.
#pragma once

#include "runtime/pipeline/Actor.h"
#include "runtime/scheduling/Dataflow.h"

namespace memcuda::pipeline {

/// `flow` has the actors. This adds the edges, and marks the actors that have state.
void findEdges(const Actors &actors, const Buffers &buffers, scheduling::Dataflow &flow);

} // namespace memcuda::pipeline
