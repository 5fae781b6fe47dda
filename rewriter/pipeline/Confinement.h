// Proves that a pipeline's stages can reach a buffer only by names that can be rewritten.
#pragma once

#include "rewriter/pipeline/Loop.h"
#include "rewriter/sites/HostFacts.h"

namespace memcuda::pipelines {

/// A buffer in a local array, vector or heap block, whose address no code keeps elsewhere.
struct Confinement {
  BufferOwner owner;
  std::optional<HeapSource> block;
  /// For each of the loop's stages, all its uses. Nothing if one cannot be rewritten.
  std::vector<std::optional<std::vector<BufferUse>>> uses;
};

/// `base` is that of the section for buffer number `buffer`.
std::optional<Confinement> confine(const ProgramIndex &index, const Loop &loop,
                                   const clang::Expr &base, unsigned buffer);

} // namespace memcuda::pipelines
