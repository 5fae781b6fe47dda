#include "rewriter/pipeline/Uses.h"

#include "rewriter/sites/Library.h"
#include "rewriter/sites/Places.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda::pipelines {
namespace {

Use byConstness(QualType type, bool isLent = false) {
  return {type.isConstQualified() ? Use::Read : Use::Write, isLent};
}

/// `part` is the call's object, or is bound to one of its parameters.
Use useInCall(const ProgramIndex &index, const Call &call, const Expr &part) {
  if (isa<CUDAKernelCallExpr>(call.expression))
    return {Use::Escape};
  Holder holder = holderCalled(call);
  if (isAccessor(call) && holder != Holder::Inline)
    return {Use::Read};
  Use use = isAccessor(call) ? Use{Use::Read} : byConstness(part.getType());
  // The result may lead back into it.
  QualType result = call.expression->getType();
  const auto *construction = dyn_cast<CXXConstructExpr>(call.expression);
  if (construction && construction->getConstructor()->isCopyConstructor())
    return use;
  // A library's functions only return a value's address if they return the value itself.
  bool isValue = isFromLibrary(*call.callee) &&
                 (part.getType()->isScalarType() || isString(part.getType())) &&
                 (!call.object || call.object->IgnoreParenImpCasts() != part.IgnoreParenImpCasts());
  if (isValue && !index.context().hasSameUnqualifiedType(result, part.getType()))
    return use;
  if (call.expression->isGLValue())
    use.kind = std::max(use.kind, useOf(index, *call.expression).kind);
  else if ((result->isPointerType() || holderOf(result) == Holder::Pointer) &&
           holderOf(part.getType()) != Holder::Container)
    use.kind = Use::Escape;
  return use;
}

Use useOfAddress(const ProgramIndex &index, const Expr &address) {
  const Expr &pointer = derivedPointer(index, address);
  const Stmt *user = index.parentOf(pointer);
  if (!isa_and_nonnull<CallExpr>(user) || isa<CUDAKernelCallExpr>(user))
    return {Use::Escape};
  return byConstness(pointer.getType()->getPointeeType(), /*isLent=*/true);
}

} // namespace

const Expr &derivedPointer(const ProgramIndex &index, const Expr &pointer) {
  const auto *parent = dyn_cast_or_null<Expr>(index.parentOf(pointer));
  const auto *sum = dyn_cast_or_null<BinaryOperator>(parent);
  bool derives =
      isa_and_nonnull<ParenExpr, CastExpr, FullExpr>(parent) || (sum && sum->isAdditiveOp());
  return derives && parent->getType()->isPointerType() ? derivedPointer(index, *parent) : pointer;
}

Use useOf(const ProgramIndex &index, const Expr &lvalue) {
  const Expr &part = selectedPart(index, lvalue);
  if (const Expr *address = addressTaken(index, part))
    return useOfAddress(index, *address);
  const Stmt *parent = index.parentOf(part);
  if (index.initializedBy(part) || isa_and_nonnull<LambdaExpr>(parent))
    return {Use::Bound};
  const auto *user = dyn_cast_or_null<Expr>(parent);
  if (!user)
    return {isa_and_nonnull<ReturnStmt>(parent) ? Use::Escape : Use::Read};

  if (const auto *conversion = dyn_cast<CastExpr>(user))
    return user->isGLValue() ? useOf(index, *conversion) : Use{Use::Read};
  if (const auto *unary = dyn_cast<UnaryOperator>(user); unary && unary->isIncrementDecrementOp())
    return {Use::Write};
  if (const auto *binary = dyn_cast<BinaryOperator>(user); binary && binary->isAssignmentOp())
    return {Use::Write};
  if (isa<ConditionalOperator>(user))
    return useOf(index, *user);
  const Stmt *callee = isa<MemberExpr>(user) ? index.parentOf(*user) : user;
  if (std::optional<Call> call = callee ? asCall(*callee) : std::nullopt)
    return useInCall(index, *call, part);
  return isa<CallExpr>(user) ? byConstness(part.getType()) : Use{Use::Escape};
}

bool isAccessor(const Call &call) {
  return returnsElement(call) || (call.object && holderCalled(call) != Holder::None &&
                                  (call.callee->getOverloadedOperator() == OO_Arrow ||
                                   callsLibrary(call, {"size", "length", "empty", "data", "c_str",
                                                       "get", "begin", "end", "cbegin", "cend"})));
}

bool isString(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return record && record->isInStdNamespace() && record->getName() == "basic_string";
}

void forEachPart(const Stmt *statement, llvm::function_ref<void(const Stmt &)> visit) {
  if (!statement)
    return;
  visit(*statement);
  for (const Stmt *child : statement->children())
    forEachPart(child, visit);
  // A generic lambda's own body is only a pattern.
  if (const auto *lambda = dyn_cast<LambdaExpr>(statement))
    if (const FunctionTemplateDecl *generic = lambda->getDependentCallOperator())
      for (const FunctionDecl *instantiation : generic->specializations())
        forEachPart(instantiation->getBody(), visit);
}

} // namespace memcuda::pipelines
