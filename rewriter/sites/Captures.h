// Makes nvcc lay out a kernel's closures as Clang does. Under `[=]` nvcc also captures the
// constants that a lambda names, and Clang does not; with a list of captures they agree.
#pragma once

#include "rewriter/sites/HostAnalysis.h"

#include "clang/AST/ExprCXX.h"

#include <map>

namespace memcuda {

class CaptureLists {
public:
  /// Notes the closures in the arguments of `launch`.
  void add(const clang::CUDAKernelCallExpr &launch);
  /// The lists that are needed. Reports the lambdas that need one and cannot be given one.
  std::vector<CaptureList> finish(clang::DiagnosticsEngine &diagnostics, CanEdit canEdit) const;

private:
  void add(clang::QualType type);

  /// The instantiations of each lambda, by its `[`.
  std::map<clang::SourceLocation, std::vector<const clang::CXXRecordDecl *>> closures;
};

} // namespace memcuda
