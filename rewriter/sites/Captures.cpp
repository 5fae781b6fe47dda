#include "rewriter/sites/Captures.h"

#include "pragmas/Diagnostics.h"

using namespace clang;

namespace memcuda {
namespace {

bool namesUncapturedVariable(const CXXRecordDecl &closure, const Stmt *statement) {
  if (!statement)
    return false;
  const auto *name = dyn_cast<DeclRefExpr>(statement);
  const auto *variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  if (variable && variable->hasLocalStorage() && !closure.Encloses(variable->getDeclContext()))
    return llvm::none_of(closure.captures(), [&](const LambdaCapture &capture) {
      return capture.capturesVariable() && capture.getCapturedVar() == variable;
    });
  return llvm::any_of(statement->children(),
                      [&](const Stmt *child) { return namesUncapturedVariable(closure, child); });
}

bool needsList(const CXXRecordDecl *closure) {
  return namesUncapturedVariable(*closure, closure->getLambdaCallOperator()->getBody());
}

/// In the order of the closure's fields.
std::string implicitCaptures(const CXXRecordDecl *closure) {
  SmallVector<StringRef> names;
  for (const LambdaCapture &capture : closure->captures())
    if (capture.isImplicit() && !capture.capturesVLAType())
      names.push_back(capture.capturesThis() ? "this" : capture.getCapturedVar()->getName());
  return llvm::join(names, ", ");
}

} // namespace

void CaptureLists::add(const CUDAKernelCallExpr &launch) {
  for (const Expr *argument : launch.arguments())
    add(argument->getType());
}

void CaptureLists::add(QualType type) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition())
    return;
  if (record->isLambda() && record->getLambdaCaptureDefault() == LCD_ByCopy)
    closures[record->getLocation()].push_back(record);
  for (const CXXBaseSpecifier &base : record->bases())
    add(base.getType());
  for (const FieldDecl *field : record->fields())
    add(field->getType());
}

std::vector<CaptureList> CaptureLists::finish(DiagnosticsEngine &diagnostics,
                                              CanEdit canEdit) const {
  std::vector<CaptureList> lists;
  for (const auto &[bracket, instantiations] : closures) {
    if (llvm::none_of(instantiations, needsList))
      continue;
    if (canEdit(bracket) && llvm::all_equal(llvm::map_range(instantiations, implicitCaptures)))
      lists.push_back({bracket, implicitCaptures(instantiations.front())});
    else
      reportError(diagnostics, bracket,
                  "an annotated launch needs to know what this lambda captures; list the "
                  "variables in place of '='");
  }
  return lists;
}

} // namespace memcuda
