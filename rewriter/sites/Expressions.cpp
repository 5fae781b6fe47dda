#include "rewriter/sites/Expressions.h"

#include "rewriter/sites/Library.h"

#include "clang/AST/Attr.h"

using namespace clang;

namespace memcuda {

const Expr *unwrap(const Expr *expression) {
  expression = expression->IgnoreParens();
  if (const auto *full = dyn_cast<FullExpr>(expression))
    return unwrap(full->getSubExpr());
  if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(expression))
    return unwrap(temporary->getSubExpr());
  if (const auto *defaulted = dyn_cast<CXXDefaultArgExpr>(expression))
    return unwrap(defaulted->getExpr());
  if (const auto *defaulted = dyn_cast<CXXDefaultInitExpr>(expression))
    return unwrap(defaulted->getExpr());
  if (const auto *binary = dyn_cast<BinaryOperator>(expression); binary && binary->isCommaOp())
    return unwrap(binary->getRHS());
  if (std::optional<Call> call = asCall(*expression); call && forwardsArgument(*call))
    return unwrap(call->arguments.front());
  if (const auto *name = dyn_cast<DeclRefExpr>(expression))
    if (const auto *binding = dyn_cast<BindingDecl>(name->getDecl());
        binding && binding->getBinding())
      return unwrap(binding->getBinding());
  return expression;
}

const VarDecl *variableNamedBy(const Expr &expression) {
  if (const auto *name = dyn_cast<DeclRefExpr>(&expression))
    return dyn_cast<VarDecl>(name->getDecl());
  const auto *member = dyn_cast<MemberExpr>(&expression);
  return member ? dyn_cast<VarDecl>(member->getMemberDecl()) : nullptr;
}

const Expr *dereferencedBy(const Expr &expression) {
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(&expression))
    return subscript->getBase();
  const auto *unary = dyn_cast<UnaryOperator>(&expression);
  return unary && unary->getOpcode() == UO_Deref ? unary->getSubExpr() : nullptr;
}

bool isDeviceVariable(const VarDecl &variable) {
  return llvm::any_of(variable.attrs(), [](const Attr *attribute) {
    return isa<CUDADeviceAttr, CUDAConstantAttr, HIPManagedAttr>(attribute) &&
           !attribute->isImplicit();
  });
}

bool isPackElement(const ValueDecl &variable) {
  if (!isa<ParmVarDecl>(variable))
    return false;
  const auto *function = dyn_cast<FunctionDecl>(variable.getDeclContext());
  const FunctionDecl *pattern = function ? function->getTemplateInstantiationPattern() : nullptr;
  return pattern && llvm::any_of(pattern->parameters(), [&](const ParmVarDecl *parameter) {
           return parameter->isParameterPack() &&
                  parameter->getDeclName() == variable.getDeclName();
         });
}

bool isDeviceLambda(const LambdaExpr &lambda) {
  const auto *device = lambda.getCallOperator()->getAttr<CUDADeviceAttr>();
  return device && !device->isImplicit();
}

} // namespace memcuda
