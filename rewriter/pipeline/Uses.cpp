#include "rewriter/pipeline/Uses.h"

#include "rewriter/sites/Expressions.h"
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

/// Follows an address into the functions whose code is known.
class Keepers {
public:
  explicit Keepers(const ProgramIndex &index) : index(index) {}

  bool mayKeep(const Expr &lvalue) {
    const Expr &part = selectedPart(index, lvalue);
    if (const Expr *address = addressTaken(index, part))
      return mayKeepPointer(*address);
    return isGivenToKeeper(withWrappers(index, part));
  }

private:
  bool mayKeepOrLose(const Expr &lvalue) {
    return useOf(index, lvalue).kind > Use::Write || mayKeep(lvalue);
  }

  bool mayKeepPointer(const Expr &value) {
    const Expr &pointer = derivedPointer(index, value);
    const auto *user = dyn_cast_or_null<Expr>(index.parentOf(pointer));
    if (isa_and_nonnull<CallExpr>(user) || callTaking(index, pointer))
      return isGivenToKeeper(pointer);
    if (user && (dereferencedBy(*user) || isa<MemberExpr>(user)))
      return mayKeepOrLose(*user);
    return !user || !user->getType()->isBooleanType();
  }

  bool isGivenToKeeper(const Expr &value) {
    std::optional<Call> call = callTaking(index, value);
    if (!call)
      return isa_and_nonnull<CallExpr>(index.parentOf(value));
    const FunctionDecl &callee = *call->callee;
    if (callee.isTrivial() || !followed.insert(&value).second)
      return false;
    // A library keeps an address in the object that it makes, as `std::ref` does.
    if (isFromLibrary(callee))
      return call->expression->isPRValue() && call->expression->getType()->isRecordType() &&
             holderOf(call->expression->getType()) != Holder::Container;
    const FunctionDecl *definition = callee.getDefinition();
    if (!definition || !index.knowsCodeOf(*definition))
      return true;
    if (call->object == &value)
      return keepsThis(*definition);
    const auto *parameter = llvm::find_if(definition->parameters(), [&](const ParmVarDecl *each) {
      return call->argumentFor(*each) == &value;
    });
    return parameter == definition->param_end() || keeps(**parameter);
  }

  bool keeps(const ParmVarDecl &parameter) {
    return llvm::any_of(index.usesOf(parameter), [&](const Expr *name) {
      return parameter.getType()->isReferenceType() ? mayKeepOrLose(*name) : mayKeepPointer(*name);
    });
  }

  bool keepsThis(const FunctionDecl &method) {
    bool keeps = false;
    forEachPart(method.getBody(), [&](const Stmt &part) {
      keeps = keeps || (isa<CXXThisExpr>(part) && mayKeepPointer(cast<Expr>(part)));
    });
    return keeps;
  }

  const ProgramIndex &index;
  llvm::DenseSet<const Expr *> followed;
};

} // namespace

Use useOfAddress(const ProgramIndex &index, const Expr &address) {
  const Expr &pointer = derivedPointer(index, address);
  const Stmt *user = index.parentOf(pointer);
  if (!isa_and_nonnull<CallExpr>(user) || isa<CUDAKernelCallExpr>(user))
    return {Use::Escape};
  return byConstness(pointer.getType()->getPointeeType(), /*isLent=*/true);
}

std::optional<Call> callTaking(const ProgramIndex &index, const Expr &value) {
  const Stmt *user = index.parentOf(withWrappers(index, value));
  if (const auto *member = dyn_cast_or_null<MemberExpr>(user))
    user = isa<CXXMethodDecl>(member->getMemberDecl()) ? index.parentOf(*user) : nullptr;
  return user ? asCall(*user) : std::nullopt;
}

bool mayBeKept(const ProgramIndex &index, const Expr &lvalue) {
  return Keepers(index).mayKeep(lvalue);
}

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
