#include "rewriter/pipeline/Confinement.h"

#include "rewriter/pipeline/Uses.h"
#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"
#include "rewriter/sites/Places.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace memcuda::pipelines {
namespace {

const VarDecl *localBehind(const Expr &pointer) {
  Place place = subjectOf(pointer);
  const VarDecl *variable = place.isPointee ? nullptr : variableNamedBy(*place.expression);
  return variable && variable->isLocalVarDecl() && variable->hasLocalStorage() ? variable : nullptr;
}

bool holdsElements(QualType type) {
  Holder holder = holderOf(type);
  return type->isConstantArrayType() ||
         ((holder == Holder::Container || holder == Holder::Inline) &&
          isFromLibrary(*type->getAsCXXRecordDecl()));
}

class Prover {
public:
  Prover(const ProgramIndex &index, const Loop &loop, unsigned buffer)
      : index(index), loop(loop), buffer(buffer), function(index.functionOf(*loop.statement)) {}

  std::optional<Confinement> prove(const Expr &base) {
    const VarDecl *owner = localBehind(base);
    for (; owner && owner->getType()->isPointerType() && owner->getInit();) {
      result.block = returnedBlock(*owner->getInit()->IgnoreParenCasts());
      const VarDecl *next = localBehind(*owner->getInit());
      if (result.block || next == owner)
        break;
      owner = next;
    }
    if (!owner || owner->getDeclContext() != function ||
        !(result.block || holdsElements(owner->getType())))
      return std::nullopt;
    result.owner = {buffer, owner->getNameAsString(), result.block.has_value()};
    result.uses.assign(loop.stages.size(), std::vector<BufferUse>());
    mayRepeat = isInLoopAfter(*owner);
    return follow(*owner) ? std::optional(std::move(result)) : std::nullopt;
  }

private:
  bool isBefore(SourceLocation one, SourceLocation other) const {
    return index.context().getSourceManager().isBeforeInTranslationUnit(one, other);
  }

  /// Whether the pipeline may run again, with the same memory, after the code that follows it.
  bool isInLoopAfter(const VarDecl &owner) const {
    for (const Stmt *outer = loop.pipeline.whole; outer; outer = index.parentOf(*outer))
      if (isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(outer) &&
          isBefore(owner.getLocation(), outer->getEndLoc()) &&
          !isBefore(outer->getBeginLoc(), owner.getLocation()))
        return true;
    bool hasLabel = false;
    forEachPart(function->getBody(), [&](const Stmt &part) { hasLabel |= isa<LabelStmt>(part); });
    return hasLabel;
  }

  /// Returns false if its memory may get another name that is not followed.
  bool follow(const VarDecl &variable) {
    return llvm::all_of(index.usesOf(variable), [&](const Expr *name) {
      const auto *reference = dyn_cast<DeclRefExpr>(name);
      if ((reference && reference->isNonOdrUse() == NOUR_Unevaluated) ||
          (!mayRepeat && isBefore(loop.statement->getEndLoc(), name->getBeginLoc())))
        return true;
      if (variable.getType()->isPointerType() && useOf(index, *name).kind != Use::Read)
        return false;
      if (isInDirective(*name))
        return true;
      return isInStage(*name) ? addUse(*name, reach(*name))
                              : index.functionOf(*name) == function && staysInSight(*name);
    });
  }

  template <class Test> bool isWithin(const Stmt &part, Test test) const {
    for (const Stmt *inner = &part; const Stmt *outer = index.parentOf(*inner); inner = outer)
      if (test(*outer, *inner))
        return true;
    return false;
  }

  /// A stage must not keep a buffer's address, so those of other pipelines count too.
  bool isInStage(const Stmt &part) const {
    return isWithin(part, [&](const Stmt &outer, const Stmt &inner) {
      std::optional<ResidencyStatement> directive = index.asResidency(outer);
      return directive && directive->directive->kind == ResidencyDirective::Kind::Stage &&
             directive->body == &inner;
    });
  }

  bool isInDirective(const Stmt &part) const {
    return !loop.stageAround(index, part) &&
           isWithin(part, [&](const Stmt &outer, const Stmt &inner) {
             std::optional<ResidencyStatement> directive = index.asResidency(outer);
             return index.annotatedCall(outer) || (directive && directive->body != &inner);
           });
  }

  std::optional<Call> callOn(const Expr &object) const {
    const Stmt *parent = index.parentOf(withWrappers(index, object));
    if (isa_and_nonnull<MemberExpr>(parent))
      parent = index.parentOf(*parent);
    std::optional<Call> call = parent ? asCall(*parent) : std::nullopt;
    return call && call->object && call->object->IgnoreParenImpCasts() == &object ? call
                                                                                  : std::nullopt;
  }

  /// How a use of a variable gets at the memory. A null expression means that it does not.
  struct Reach {
    const Expr *expression = nullptr;
    bool isElement = false;
  };

  std::optional<Reach> reach(const Expr &name) const {
    if (name.getType()->isPointerType() || name.getType()->isArrayType()) {
      const auto *value =
          dyn_cast_or_null<ImplicitCastExpr>(index.parentOf(withWrappers(index, name)));
      return value ? std::optional(Reach{value}) : std::nullopt;
    }
    std::optional<Call> call = callOn(name);
    if (!call || !isAccessor(*call))
      return std::nullopt;
    if (callsLibrary(*call, {"size", "length", "empty"}))
      return Reach();
    return Reach{call->expression, returnsElement(*call)};
  }

  bool addUse(const Expr &name, std::optional<Reach> reached) {
    const ResidencyStatement *stage = loop.stageAround(index, name);
    if (!stage)
      return true;
    std::optional<std::vector<BufferUse>> &uses = result.uses[stage - loop.stages.data()];
    if (!reached || index.functionOf(name) != function)
      uses.reset();
    else if (uses && reached->expression)
      uses->push_back({reached->expression->getSourceRange(), buffer, reached->isElement});
    return true;
  }

  bool staysInSight(const Expr &name) {
    std::optional<Reach> reached = reach(name);
    if (reached && reached->expression)
      return reached->isElement ? isPlainElement(*reached->expression)
                                : isPlainAddress(*reached->expression);
    const ValueDecl *bound = index.initializedBy(withWrappers(index, name));
    std::optional<Call> call = callOn(name);
    return reached || (bound && bound->isImplicit()) ||
           (call && callsLibrary(*call, {"resize", "assign", "reserve", "clear", "fill"}));
  }

  bool isPlainElement(const Expr &element) {
    const Expr *address = addressTaken(index, selectedPart(index, element));
    return address ? isPlainAddress(*address) : useOf(index, element).kind <= Use::Write;
  }

  bool isPlainAddress(const Expr &address) {
    const Expr &pointer = derivedPointer(index, address);
    if (const auto *alias = dyn_cast_or_null<VarDecl>(index.initializedBy(pointer)))
      return alias->hasLocalStorage() && alias->getType()->isPointerType() && follow(*alias);
    const auto *user = dyn_cast_or_null<Expr>(index.parentOf(pointer));
    if (!user)
      return false;
    if (dereferencedBy(*user) || isa<MemberExpr>(user))
      return isPlainElement(*user);
    if (std::optional<Call> call = asCall(*user)) {
      bool isDiscarded = !isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(index.parentOf(*user)) ||
                         isa<ExprWithCleanups>(index.parentOf(*user));
      return !call->object && isa<CallExpr>(user) && isFromLibrary(*call->callee) &&
             (user->getType()->isArithmeticType() || user->getType()->isVoidType() || isDiscarded);
    }
    return isa<CXXDeleteExpr>(user) || user->getType()->isBooleanType();
  }

  const ProgramIndex &index;
  const Loop &loop;
  const unsigned buffer;
  const FunctionDecl *function;
  bool mayRepeat = false;
  Confinement result;
};

} // namespace

std::optional<Confinement> confine(const ProgramIndex &index, const Loop &loop, const Expr &base,
                                   unsigned buffer) {
  return Prover(index, loop, buffer).prove(base);
}

} // namespace memcuda::pipelines
