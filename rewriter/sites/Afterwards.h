// Whether host code after a `data` region could tell that its data was not copied back.
#pragma once

#include "rewriter/sites/Residency.h"

namespace memcuda {

/// Looks as far as the end of the region around `region` that keeps its data too or, with none, of
/// its function. False in doubt. `all` has the file's other directives.
bool isUnreadAfterwards(const ProgramIndex &index, const TracedDirective &region,
                        llvm::ArrayRef<TracedDirective> all);

} // namespace memcuda
