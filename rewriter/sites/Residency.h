// Checks the residency directives, and finds what their rewriting needs.
#pragma once

#include "rewriter/sites/Allocations.h"

namespace memcuda {

/// A residency directive in one instantiation, with the origins of each section's base.
struct TracedDirective {
  ResidencyStatement statement;
  std::vector<TracedPointer> sections;
};

/// Adds the facts about `directives`, and returns their instantiations.
std::vector<TracedDirective> analyzeResidency(const ProgramIndex &index,
                                              const std::deque<ResidencyDirective> &directives,
                                              CanEdit canEdit, bool clangFailed, HostFacts &facts);

/// The section of a `data` directive around `launch`, or of a `map`, that `pointer` may lie in.
/// Null if there is none.
const Section *findKeptSection(const ProgramIndex &index,
                               llvm::ArrayRef<TracedDirective> directives,
                               const clang::Stmt &launch, const Origins &pointer);

/// The variable that holds a launch's data, if it is declared in the `tasks` statement around it.
std::string findShortLivedOwner(const ProgramIndex &index,
                                llvm::ArrayRef<TracedDirective> directives,
                                const clang::Stmt &launch, const Origins &pointer);

/// Has the lists of captures name what stands in for the pointers of a `use_device`.
void renameCaptures(HostFacts &facts);

} // namespace memcuda
