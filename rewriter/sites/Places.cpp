#include "rewriter/sites/Places.h"

#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda {
namespace {

const Expr *bare(const Expr *expression) {
  const Expr *inner = expression->IgnoreImplicit()->IgnoreParens();
  return inner == expression ? inner : bare(inner);
}

/// The operand of an overloaded unary operator of this kind, or null.
const Expr *operandOf(const Expr &expression, OverloadedOperatorKind kind) {
  const auto *call = dyn_cast<CXXOperatorCallExpr>(&expression);
  return call && call->getOperator() == kind && call->getNumArgs() == 1 ? call->getArg(0) : nullptr;
}

/// The subject of the address of the lvalue `element`.
Place subjectOfAddress(const Expr &element) {
  const Expr *written = bare(&element);
  if (const Expr *pointer = dereferencedBy(*written))
    return subjectOf(*pointer);
  if (std::optional<Call> call = asCall(*written); call && returnsElement(*call))
    return placeOfObject(*call->object);
  return placeOf(*written);
}

bool sameExpression(const ProgramIndex &index, const Expr &left, const Expr &right) {
  if (variableNamedBy(left) || variableNamedBy(right))
    return declaresSameEntity(variableNamedBy(left), variableNamedBy(right));
  if (left.getStmtClass() != right.getStmtClass())
    return false;
  if (isa<CXXThisExpr>(left))
    return true;
  if (const auto *member = dyn_cast<MemberExpr>(&left)) {
    const auto &other = cast<MemberExpr>(right);
    // A function may have an overload for constant objects.
    return member->getMemberDecl()->getDeclName() == other.getMemberDecl()->getDeclName() &&
           member->getMemberDecl()->getDeclContext() == other.getMemberDecl()->getDeclContext() &&
           samePlace(index, placeOfObject(*member->getBase()), placeOfObject(*other.getBase()));
  }
  if (const auto *name = dyn_cast<DeclRefExpr>(&left); name && isa<CXXMethodDecl>(name->getDecl()))
    return name->getDecl()->getDeclName() == cast<DeclRefExpr>(right).getDecl()->getDeclName();
  if (isa<ArraySubscriptExpr, CallExpr>(left))
    return llvm::equal(left.children(), right.children(), [&](const Stmt *one, const Stmt *other) {
      return samePlace(index, placeOf(*cast<Expr>(one)), placeOf(*cast<Expr>(other)));
    });
  llvm::FoldingSetNodeID one;
  llvm::FoldingSetNodeID other;
  left.Profile(one, index.context(), /*Canonical=*/true);
  right.Profile(other, index.context(), /*Canonical=*/true);
  return one == other;
}

} // namespace

Place placeOf(const Expr &expression) {
  const Expr *written = bare(&expression);
  const auto *unary = dyn_cast<UnaryOperator>(written);
  const Expr *pointer =
      unary && unary->getOpcode() == UO_Deref ? unary->getSubExpr() : operandOf(*written, OO_Star);
  return pointer ? Place{bare(pointer), true} : Place{written};
}

Place placeOfObject(const Expr &object) {
  if (!object.getType()->isPointerType())
    return placeOf(object);
  const Expr *pointer = bare(&object);
  const Expr *smart = operandOf(*pointer, OO_Arrow);
  return {smart ? bare(smart) : pointer, true};
}

Place subjectOf(const Expr &pointer) {
  const Expr *written = bare(&pointer);
  if (const auto *conversion = dyn_cast<ExplicitCastExpr>(written);
      conversion && conversion->getSubExpr()->getType()->isPointerType())
    return subjectOf(*conversion->getSubExpr());
  if (const auto *sum = dyn_cast<BinaryOperator>(written); sum && sum->isAdditiveOp())
    return subjectOf(sum->getLHS()->getType()->isPointerType() ? *sum->getLHS() : *sum->getRHS());
  if (const auto *unary = dyn_cast<UnaryOperator>(written);
      unary && unary->getOpcode() == UO_AddrOf)
    return subjectOfAddress(*unary->getSubExpr());
  // A row of an array is in the same allocation as the other rows.
  if (written->getType()->isArrayType() && dereferencedBy(*written))
    return subjectOfAddress(*written);
  if (std::optional<Call> call = asCall(*written); call && written->getType()->isPointerType()) {
    if (callsLibrary(*call, {"data", "get", "begin", "cbegin"}) && call->object)
      return placeOfObject(*call->object);
    if (callsLibrary(*call, {"data", "begin", "cbegin"}))
      return placeOf(*call->arguments.front());
    if (callsLibrary(*call, {"addressof"}))
      return subjectOfAddress(*call->arguments.front());
  }
  return placeOf(*written);
}

bool samePlace(const ProgramIndex &index, Place left, Place right) {
  return left.isPointee == right.isPointee &&
         sameExpression(index, *left.expression, *right.expression);
}

const Expr &withWrappers(const ProgramIndex &index, const Expr &expression) {
  auto wraps = [](const Stmt *parent) {
    const auto *conversion = dyn_cast_or_null<ImplicitCastExpr>(parent);
    return isa_and_nonnull<ParenExpr, FullExpr>(parent) ||
           (conversion && llvm::is_contained({CK_NoOp, CK_DerivedToBase, CK_UncheckedDerivedToBase},
                                             conversion->getCastKind()));
  };
  const Expr *outermost = &expression;
  while (wraps(index.parentOf(*outermost)))
    outermost = cast<Expr>(index.parentOf(*outermost));
  return *outermost;
}

const Expr &selectedPart(const ProgramIndex &index, const Expr &object) {
  const Expr &whole = withWrappers(index, object);
  const Stmt *parent = index.parentOf(whole);
  if (const auto *member = dyn_cast_or_null<MemberExpr>(parent);
      member && isa<FieldDecl>(member->getMemberDecl()))
    return selectedPart(index, *member);
  if (const auto *decay = dyn_cast_or_null<ImplicitCastExpr>(parent);
      decay && decay->getCastKind() == CK_ArrayToPointerDecay)
    if (const auto *element = dyn_cast_or_null<Expr>(index.parentOf(*decay));
        element && dereferencedBy(*element))
      return selectedPart(index, *element);
  return whole;
}

const Expr *addressTaken(const ProgramIndex &index, const Expr &part) {
  const auto *parent = dyn_cast_or_null<Expr>(index.parentOf(part));
  if (!parent)
    return nullptr;
  const auto *unary = dyn_cast<UnaryOperator>(parent);
  const auto *decay = dyn_cast<ImplicitCastExpr>(parent);
  std::optional<Call> call = asCall(*parent);
  bool takes = (unary && unary->getOpcode() == UO_AddrOf) ||
               (decay && decay->getCastKind() == CK_ArrayToPointerDecay) ||
               (call && callsLibrary(*call, {"addressof"}));
  return takes ? parent : nullptr;
}

} // namespace memcuda
