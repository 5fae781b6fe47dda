#include "rewriter/sites/Visibility.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda {
namespace {

/// Other files would have to repeat the declaration to use it.
bool isOnlyInMainFile(const Decl &declaration) {
  const SourceManager &sources = declaration.getASTContext().getSourceManager();
  return llvm::all_of(declaration.redecls(), [&](const Decl *each) {
    return sources.isWrittenInMainFile(sources.getExpansionLoc(each->getLocation()));
  });
}

} // namespace

bool seesAllCalls(const ProgramIndex &index, const FunctionDecl &function) {
  // Libraries call constructors, operators and virtual functions from code that is not indexed.
  const auto *method = dyn_cast<CXXMethodDecl>(&function);
  if (!function.getIdentifier() || (method && method->isVirtual()))
    return false;
  bool addressTaken = index.usesOf(function).size() != index.callsOf(function).size();
  return !addressTaken && !function.isExternallyVisible();
}

bool seesAllWrites(const VarDecl &variable) {
  return variable.isLocalVarDeclOrParm()
             ? !variable.hasExternalStorage()
             : !variable.isExternallyVisible() ||
                   (variable.hasDefinition() && isOnlyInMainFile(variable));
}

bool seesAllWrites(const FieldDecl &field) {
  const auto *record = cast<CXXRecordDecl>(field.getParent());
  if (record->isUnion())
    return false;
  if (isOnlyInMainFile(field))
    return true;
  return field.getAccess() == AS_private && !record->hasFriends() &&
         llvm::all_of(record->methods(), [](const CXXMethodDecl *method) {
           return method->isConst() || method->isImplicit() || method->isDefined() ||
                  isa<CXXDestructorDecl>(method);
         });
}

} // namespace memcuda
