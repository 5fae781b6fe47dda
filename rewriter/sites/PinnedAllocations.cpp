#include "rewriter/sites/PinnedAllocations.h"

#include "pragmas/Diagnostics.h"
#include "rewriter/sites/Library.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda {
namespace {

using Kind = PinnedAllocation::Kind;

bool isDeclarationOrAssignment(const Stmt &statement) {
  const auto *expression = dyn_cast<Expr>(&statement);
  if (!expression)
    return isa<DeclStmt>(statement);
  expression = expression->IgnoreImplicit()->IgnoreParens();
  if (std::optional<CommaOperands> comma = splitAtComma(*expression))
    return isDeclarationOrAssignment(*comma->left) && isDeclarationOrAssignment(*comma->right);
  if (std::optional<Call> call = asCall(*expression))
    return call->callee->getOverloadedOperator() == OO_Equal || callsLibrary(*call, {"reset"});
  const auto *binary = dyn_cast<BinaryOperator>(expression);
  return binary && binary->getOpcode() == BO_Assign;
}

class AllocationSearch {
public:
  AllocationSearch(const ProgramIndex &index, HostFacts &facts)
      : diagnostics(index.context().getDiagnostics()), facts(facts) {}

  /// Whether there is an allocation, even one that cannot be pinned.
  bool search(const Stmt *statement) {
    if (!statement || isa<LambdaExpr, UnaryExprOrTypeTraitExpr>(statement))
      return false;
    bool found = true;
    if (const auto *allocation = dyn_cast<CXXNewExpr>(statement))
      addNew(*allocation);
    else if (std::optional<Call> call = asCall(*statement); !call || !addCall(*call))
      found = false;
    for (const Stmt *child : statement->children())
      found |= search(child);
    return found;
  }

private:
  void addNew(const CXXNewExpr &allocation) {
    if (!allocation.isArray())
      return refuse(allocation, "'new' of a single object; write 'new T[1]', and 'delete[]'");
    bool isPlaced = allocation.getNumPlacementArgs() > 0;
    if (isPlaced && !isNothrow(allocation))
      return refuse(allocation, "a 'new' with placement arguments");
    if (hasOwnOperators(allocation.getAllocatedType()->getBaseElementTypeUnsafe()))
      return refuse(allocation, "an array of a class with its own 'operator new[]' or 'operator "
                                "delete[]', which decides where its memory comes from");
    facts.pinnedAllocations.push_back(
        {isPlaced ? Kind::NothrowNewArray : Kind::NewArray, allocation.getBeginLoc()});
  }

  static bool isNothrow(const CXXNewExpr &allocation) {
    const CXXRecordDecl *tag = allocation.getPlacementArg(0)->getType()->getAsCXXRecordDecl();
    return allocation.getNumPlacementArgs() == 1 && tag && tag->isInStdNamespace() &&
           tag->getName() == "nothrow_t";
  }

  static bool hasOwnOperators(const Type *type) {
    const CXXRecordDecl *record = type->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition())
      return false;
    auto declares = [&](OverloadedOperatorKind kind) {
      return !record->lookup(record->getASTContext().DeclarationNames.getCXXOperatorName(kind))
                  .empty();
    };
    return declares(OO_Array_New) || declares(OO_Array_Delete) ||
           llvm::any_of(record->bases(), [](const CXXBaseSpecifier &base) {
             return hasOwnOperators(base.getType().getTypePtr());
           });
  }

  bool addCall(const Call &call) {
    if (callsLibrary(call, {"realloc", "memalign", "valloc", "posix_memalign", "make_unique",
                            "make_unique_for_overwrite", "make_shared"})) {
      refuse(*call.expression, "'" + call.callee->getName() +
                                   "'; use 'malloc', 'calloc', 'aligned_alloc' or 'new T[count]'");
      return true;
    }
    if (!call.callee->isExternC() || !callsLibrary(call, {"malloc", "calloc", "aligned_alloc"}))
      return false;
    Kind kind = llvm::StringSwitch<Kind>(call.callee->getName())
                    .Case("malloc", Kind::Malloc)
                    .Case("calloc", Kind::Calloc)
                    .Default(Kind::AlignedAlloc);
    facts.pinnedAllocations.push_back(
        {kind, cast<CallExpr>(call.expression)->getCallee()->getSourceRange()});
    return true;
  }

  /// The instantiations of a template would repeat the error.
  void refuse(const Expr &allocation, const Twine &what) {
    if (refused.insert(allocation.getBeginLoc()).second)
      reportError(diagnostics, allocation.getBeginLoc(),
                  "'#pragma memcuda pinned' cannot apply to " + what);
  }

  DiagnosticsEngine &diagnostics;
  HostFacts &facts;
  llvm::DenseSet<SourceLocation> refused;
};

/// Whether `declaration` is in the directive's statement, and not a member of something there.
bool isDeclaredBy(const PinnedDirective &directive, const ValueDecl &declaration) {
  const SourceManager &sources = declaration.getASTContext().getSourceManager();
  auto isWithin = [&](SourceLocation place) {
    return place.isValid() && sources.isPointWithin(place, directive.statement.getBegin(),
                                                    directive.statement.getEnd());
  };
  return isWithin(declaration.getLocation()) &&
         !isWithin(cast<Decl>(declaration.getLexicalDeclContext())->getBeginLoc());
}

} // namespace

void findPinnedAllocations(const ProgramIndex &index, const PinnedDirective &directive,
                           bool clangFailed, HostFacts &facts) {
  facts.pins.push_back(&directive);
  const FunctionDecl *around = index.functionAt(directive.location);
  if (around && !checkHostCode(directive, "pinned", *around))
    return;

  AllocationSearch allocations(index, facts);
  // Only the instantiations of a template show what its calls are.
  bool isTemplate = false;
  std::vector<bool> found;
  for (const Stmt *statement : index.statementsOf(directive)) {
    const FunctionDecl *function = index.functionOf(*statement);
    if (function && function->isDependentContext())
      isTemplate = true;
    else
      found.push_back(isDeclarationOrAssignment(*statement) && allocations.search(statement));
  }
  for (const ValueDecl *declaration : index.nonLocals()) {
    if (!isDeclaredBy(directive, *declaration))
      continue;
    const auto *field = dyn_cast<FieldDecl>(declaration);
    const Expr *value =
        field ? field->getInClassInitializer() : cast<VarDecl>(declaration)->getInit();
    if (declaration->isTemplated())
      isTemplate = true;
    else if (value)
      found.push_back(allocations.search(value));
  }
  // A statement that Clang rejected may be missing from the tree.
  bool isExcused = found.empty() && (isTemplate || (clangFailed && around));
  if (!isExcused && !llvm::is_contained(found, true))
    reportMissingAllocation(index.context().getDiagnostics(), directive.location);
}

} // namespace memcuda
