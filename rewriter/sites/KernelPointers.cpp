#include "rewriter/sites/KernelPointers.h"

#include "pragmas/LaunchCheck.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Mangle.h"
#include "clang/AST/RecordLayout.h"

using namespace clang;

namespace memcuda {
namespace {

/// The array, container or pointer that `pointer` is an offset from.
const Expr *withoutOffset(const Expr *pointer) {
  pointer = pointer->IgnoreUnlessSpelledInSource()->IgnoreParenImpCasts();
  if (const auto *defaulted = dyn_cast<CXXDefaultArgExpr>(pointer))
    return withoutOffset(defaulted->getExpr());
  if (const auto *sum = dyn_cast<BinaryOperator>(pointer); sum && sum->isAdditiveOp())
    return withoutOffset(sum->getLHS()->getType()->isPointerType() ? sum->getLHS() : sum->getRHS());
  if (const auto *call = dyn_cast<CXXMemberCallExpr>(pointer)) {
    const Expr *object = call->getImplicitObjectArgument()->IgnoreParenImpCasts();
    if (!containerElement(object->getType()).isNull())
      return object;
  }
  if (const auto *address = dyn_cast<UnaryOperator>(pointer);
      address && address->getOpcode() == UO_AddrOf) {
    const Expr *element = address->getSubExpr()->IgnoreParens();
    if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(element))
      return withoutOffset(subscript->getBase());
    if (const auto *call = dyn_cast<CXXOperatorCallExpr>(element);
        call && !containerElement(call->getArg(0)->getType()).isNull())
      return call->getArg(0);
  }
  return pointer;
}

std::string spellArgument(const ASTContext &context, const Expr &argument) {
  const Expr *base = withoutOffset(&argument);
  std::string text = printExpression(context, *base);
  bool needsParentheses =
      isa<UnaryOperator, BinaryOperator, AbstractConditionalOperator, CStyleCastExpr>(base);
  return needsParentheses ? "(" + text + ")" : text;
}

bool holdsPointers(QualType type) {
  const Type *element = type->getBaseElementTypeUnsafe();
  if (const CXXRecordDecl *record = element->getAsCXXRecordDecl();
      record && record->hasDefinition())
    return llvm::any_of(record->bases(),
                        [](auto &base) { return holdsPointers(base.getType()); }) ||
           llvm::any_of(record->fields(),
                        [](auto *field) { return holdsPointers(field->getType()); });
  return element->isPointerType() && !element->isFunctionPointerType();
}

/// `part` says where an object of `type` lies in its parameter.
void collectPointers(const ASTContext &context, QualType type, const KernelPointer &part,
                     std::vector<KernelPointer> &pointers) {
  if (!holdsPointers(type))
    return;
  auto partAt = [&](CharUnits offset, const Twine &suffix) {
    KernelPointer inner = part;
    inner.offset += offset.getQuantity();
    inner.spelling += suffix.str();
    return inner;
  };

  if (const ConstantArrayType *array = context.getAsConstantArrayType(type)) {
    CharUnits stride = context.getTypeSizeInChars(array->getElementType());
    for (int64_t index = 0; index < array->getSExtSize(); ++index)
      collectPointers(context, array->getElementType(),
                      partAt(stride * index, "[" + Twine(index) + "]"), pointers);
  } else if (const CXXRecordDecl *record = type->getAsCXXRecordDecl()) {
    if (record->isInvalidDecl())
      return;
    const ASTRecordLayout &layout = context.getASTRecordLayout(record);
    for (const CXXBaseSpecifier &base : record->bases())
      if (!base.isVirtual())
        collectPointers(context, base.getType(),
                        partAt(layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()), ""),
                        pointers);
    for (const FieldDecl *field : record->fields()) {
      KernelPointer member =
          partAt(context.toCharUnitsFromBits(layout.getFieldOffset(field->getFieldIndex())),
                 Twine(field->getName().empty() ? "" : ".") + field->getName());
      member.path.push_back(field);
      // A closure's pointers are known by the variables that it captured.
      if (record->isLambda())
        if (const LambdaCapture *capture = record->getCapture(field->getFieldIndex());
            capture->capturesVariable())
          member.spelling = capture->getCapturedVar()->getName();
      collectPointers(context, field->getType(), member, pointers);
    }
  } else {
    pointers.push_back(part);
  }
}

} // namespace

std::vector<KernelPointer> findKernelPointers(const ASTContext &context,
                                              const CUDAKernelCallExpr &launch) {
  std::vector<KernelPointer> pointers;
  for (unsigned parameter = 0; parameter < launch.getNumArgs(); ++parameter) {
    const Expr *argument = launch.getArg(parameter);
    if (holdsPointers(argument->getType()))
      collectPointers(context, argument->getType(),
                      {parameter, 0, argument, {}, spellArgument(context, *argument)}, pointers);
  }
  return pointers;
}

std::string kernelSymbol(const FunctionDecl &kernel) {
  std::unique_ptr<MangleContext> mangler(kernel.getASTContext().createMangleContext());
  if (!mangler->shouldMangleDeclName(&kernel))
    return kernel.getNameAsString();
  std::string symbol;
  llvm::raw_string_ostream stream(symbol);
  mangler->mangleName(GlobalDecl(&kernel, KernelReferenceKind::Kernel), stream);
  return symbol;
}

std::string printExpression(const ASTContext &context, const Expr &expression) {
  PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressImplicitBase = true;
  std::string text;
  llvm::raw_string_ostream stream(text);
  expression.printPretty(stream, nullptr, policy);
  return text;
}

} // namespace memcuda
