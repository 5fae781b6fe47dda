// Finds where the statement of a `use_device` names the directive's data.
#pragma once

#include "rewriter/sites/Residency.h"

namespace memcuda {

/// Returns one entry for each section, or none if there are no `instances`. Reports each use that
/// cannot be given a device address. `all` has the other directives too.
std::vector<DeviceAccess> findDeviceAccesses(const ProgramIndex &index,
                                             llvm::ArrayRef<TracedDirective> instances,
                                             llvm::ArrayRef<TracedDirective> all);

/// Whether `pointer` is computed from what a `use_device` around it names.
bool isDeviceAddress(const ProgramIndex &index, const clang::Expr &pointer,
                     llvm::ArrayRef<TracedDirective> directives);

} // namespace memcuda
