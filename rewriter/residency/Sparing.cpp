#include "rewriter/residency/Sparing.h"

#include "rewriter/emission/AbiText.h"
#include "rewriter/sites/Expressions.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/StringSet.h"

using namespace clang;

namespace memcuda::unasked {
namespace {

/// The local variables that their names mean just before a statement.
class Scope {
public:
  /// `statement` must hold a launch.
  Scope(const Stmt &statement, const FunctionDecl &function, const Program &program) {
    find(statement, function.getBody(), program);
  }

  std::vector<const VarDecl *> variables;
  /// Those that a statement on the way here has assigned to.
  llvm::DenseSet<const VarDecl *> assigned;

private:
  /// Goes down from `outer`, since instantiations share statements, and declares on the way back.
  bool find(const Stmt &statement, const Stmt *outer, const Program &program) {
    if (!outer || !program.holdsLaunch(*outer))
      return false;
    if (outer == &statement)
      return true;
    auto inner = llvm::find_if(outer->children(),
                               [&](const Stmt *part) { return find(statement, part, program); });
    if (inner == outer->child_end())
      return false;
    if (const auto *handler = dyn_cast<CXXCatchStmt>(outer))
      declare(handler->getExceptionDecl());
    for (const Stmt *earlier : llvm::make_range(outer->child_begin(), inner))
      add(earlier, isa<CompoundStmt>(outer));
    return true;
  }

  void add(const Stmt *earlier, bool isInBlock) {
    while (isa_and_nonnull<SwitchCase, LabelStmt>(earlier))
      earlier = isa<LabelStmt>(earlier) ? cast<LabelStmt>(earlier)->getSubStmt()
                                        : cast<SwitchCase>(earlier)->getSubStmt();
    if (const auto *declarations = dyn_cast_or_null<DeclStmt>(earlier))
      for (const Decl *declaration : declarations->decls())
        declare(declaration);
    if (const auto *assignment = dyn_cast_or_null<BinaryOperator>(earlier);
        isInBlock && assignment && assignment->getOpcode() == BO_Assign)
      assigned.insert(variableNamedBy(*assignment->getLHS()));
  }

  void declare(const Decl *declaration) {
    if (const auto *decomposition = dyn_cast_or_null<DecompositionDecl>(declaration))
      for (const BindingDecl *binding : decomposition->bindings())
        declare(binding);
    const auto *named = dyn_cast_or_null<NamedDecl>(declaration);
    if (named && named->getIdentifier() && names.insert(named->getName()).second &&
        isa<VarDecl>(named) && !named->isImplicit())
      variables.push_back(cast<VarDecl>(named));
  }

  llvm::StringSet<> names;
};

/// A block that has been freed may be another array's by now, under the same note.
bool isFreedOnlyAfter(const Stmt &last, const VarDecl &pointer, const Spread &spread,
                      const FunctionDecl &function, const Program &program) {
  const SourceManager &sources = program.context.getSourceManager();
  auto precedes = [&](SourceLocation left, SourceLocation right) {
    return sources.isBeforeInTranslationUnit(left, right);
  };
  return llvm::all_of(spread.releases, [&](const Stmt *release) {
    if (program.index.functionOf(*release) != &function)
      return false;
    if (!precedes(last.getEndLoc(), release->getBeginLoc()) ||
        program.index.encloses(last, *release))
      return false;
    // A loop could bring the Stay round again, unless all holders are declared anew.
    for (const Stmt *outer = release; outer != function.getBody();
         outer = program.index.parentOf(*outer))
      if (isLoop(*outer) && precedes(outer->getBeginLoc(), last.getEndLoc()) &&
          (precedes(pointer.getLocation(), outer->getBeginLoc()) ||
           llvm::any_of(spread.holders, [&](const VarDecl *holder) {
             return holder->getDeclContext() == &function &&
                    precedes(holder->getLocation(), outer->getBeginLoc());
           })))
        return false;
    return true;
  });
}

std::optional<ConfinedArray> asHeapBlock(const VarDecl &pointer, const Stmt &last,
                                         const FunctionDecl &function, EffectAnalysis &analysis) {
  Program &program = analysis.program;
  ConfinedArray array = {abiName("blockOf(") + pointer.getNameAsString() + ")"};
  std::optional<std::vector<HeapSource>> blocks =
      analysis.variables.blocksOf(pointer, array.spread);
  if (!blocks || !isFreedOnlyAfter(last, pointer, array.spread, function, program) ||
      containsAny(function.getBody(), llvm::IsaPred<GotoStmt>))
    return std::nullopt;
  for (const HeapSource &block : *blocks)
    if (!program.text.tokensOf(block.range) ||
        (block.count.isValid() && !program.text.tokensOf(block.count)))
      return std::nullopt;
  array.blocks = std::move(*blocks);
  return array;
}

} // namespace

bool ConfinedArray::isNamedIn(ArrayRef<const Stmt *> statements) const {
  return llvm::any_of(statements, [&](const Stmt *statement) {
    return containsAny(statement, [&](const Stmt &part) {
      const auto *name = dyn_cast<DeclRefExpr>(&part);
      return name && spread.holders.contains(dyn_cast<VarDecl>(name->getDecl()));
    });
  });
}

LocalArrays findLocalArrays(ArrayRef<const Stmt *> run, const FunctionDecl &function,
                            EffectAnalysis &analysis) {
  LocalArrays arrays;
  Scope scope(*run.front(), function, analysis.program);
  for (const VarDecl *variable : scope.variables) {
    QualType type = variable->getType();
    bool isOnStack = analysis.variables.isStackArray(*variable);
    if (isOnStack)
      arrays.onStack.push_back(variable);

    // No template takes such a type.
    if (type.getCanonicalType()->isVariablyModifiedType())
      continue;
    std::optional<ConfinedArray> array;
    if ((isOnStack && isArrayObject(type)) || isPlainContainer(type))
      array = {abiName("ownerOf(") + variable->getNameAsString() + ")",
               analysis.variables.spreadOf(*variable)};
    else if (type->isPointerType() && (variable->hasInit() || scope.assigned.contains(variable)))
      array = asHeapBlock(*variable, *run.back(), function, analysis);
    if (array && !array->spread.escapes && array->spread.reachesLaunch && array->isNamedIn(run))
      arrays.confined.push_back(std::move(*array));
  }
  return arrays;
}

} // namespace memcuda::unasked
