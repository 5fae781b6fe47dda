#include "rewriter/residency/Places.h"

#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTLambda.h"

using namespace clang;

namespace memcuda::unasked {
namespace {

constexpr Place anywhere = {.anywhere = true};

/// A member or an element of it.
Place partOf(Place place) {
  place.isParameterItself = false;
  return place;
}

/// Elsewhere in the same allocation.
Place around(Place place) {
  if (place.reach == Reach::Object)
    place.reach = Reach::Unbounded;
  return partOf(place);
}

Place ofParameter(unsigned number) {
  return number < 64 ? Place{.parameters = uint64_t(1) << number, .isParameterItself = true}
                     : anywhere;
}

bool isConstant(QualType type, const ASTContext &context) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return type.isConstant(context) &&
         !(record && (!record->hasDefinition() || record->hasMutableFields()));
}

/// Programs index a struct's last array of one element far beyond it.
bool mayRunOn(QualType array, const ASTContext &context) {
  const ConstantArrayType *sized = context.getAsConstantArrayType(array);
  return array->isIncompleteArrayType() || (sized && sized->getSize().ule(1));
}

/// Whether a launch in `statement` may run on another thread than the function does.
bool launchesOnOtherThreads(const Stmt *statement, Program &program) {
  return statement && program.holdsLaunch(*statement) &&
         (program.text.followsUnseenCode(statement->getBeginLoc()) ||
          llvm::any_of(statement->children(),
                       [&](const Stmt *part) { return launchesOnOtherThreads(part, program); }));
}

bool isReturnedWhole(const Expr &object, const ProgramIndex &index) {
  const Stmt *outer = index.parentOf(object);
  while (isa_and_nonnull<ParenExpr, ImplicitCastExpr, CXXConstructExpr, CXXBindTemporaryExpr,
                         MaterializeTemporaryExpr, ExprWithCleanups>(outer))
    outer = index.parentOf(*outer);
  return isa_and_nonnull<ReturnStmt>(outer);
}

} // namespace

Place join(const Place &left, const Place &right) {
  Place place = {.parameters = left.parameters | right.parameters,
                 .reach = left.parameters ? left.reach : right.reach,
                 .inStackArray = left.inStackArray || right.inStackArray,
                 .anywhere = left.anywhere || right.anywhere,
                 .inAnnouncedRange = left.inAnnouncedRange || right.inAnnouncedRange,
                 .inOuterVariable = left.inOuterVariable || right.inOuterVariable};
  if (left.parameters && right.parameters && left.reach != right.reach)
    place.anywhere = true;
  return place;
}

std::optional<Call> resolveCall(const Stmt &statement) {
  std::optional<Call> call = asCall(statement);
  const auto *method = call ? dyn_cast<CXXMethodDecl>(call->callee) : nullptr;
  if (!method || !method->isVirtual() || !call->object)
    return call;
  const auto *member = dyn_cast<MemberExpr>(cast<CallExpr>(statement).getCallee()->IgnoreParens());
  if (member && member->hasQualifier())
    return call;
  // An overrider in another class would get another `this`.
  const CXXMethodDecl *target = method->getDevirtualizedMethod(call->object, false);
  return target && target->getCanonicalDecl() == method->getCanonicalDecl() ? call : std::nullopt;
}

Touch operandFor(const Call &call, unsigned parameter) {
  const Expr *operand = call.object;
  if (parameter > 0)
    operand = parameter <= call.arguments.size() ? call.arguments[parameter - 1] : nullptr;
  return {operand, operand && operand->isPRValue() && operand->getType()->isPointerType()};
}

bool Places::isOwn(const VarDecl &variable) const {
  return variable.hasLocalStorage() && variable.getDeclContext() == &function &&
         !variable.isInitCapture();
}

bool Places::mayBeResult(const VarDecl &local) const {
  QualType type = local.getType();
  return type->isRecordType() && !isa<ParmVarDecl>(local) && !isLibraryContainer(type) &&
         analysis.program.context.hasSameUnqualifiedType(type, function.getReturnType()) &&
         analysis.program.launches(function) && !analysis.variables.isPrivate(local);
}

bool Places::isRangeElement(const Expr &expression) const {
  const Expr *iterator = dereferencedBy(expression);
  if (const auto *call = dyn_cast<CXXOperatorCallExpr>(&expression);
      call && call->getOperator() == OO_Star)
    iterator = call->getArg(0);
  return iterator && rangeIterators.contains(variableNamedBy(*iterator->IgnoreParenImpCasts()));
}

/// What a reference or a pointer that keeps its value leads to.
Place Places::throughVariable(const VarDecl &variable) {
  if (!isOwn(variable))
    return anywhere;
  if (const auto *parameter = dyn_cast<ParmVarDecl>(&variable))
    return ofParameter(parameter->getFunctionScopeIndex() + 1);
  const Expr *value = variable.getInit();
  if (auto [known, isNew] = targets.try_emplace(&variable, anywhere); !isNew || !value)
    return known->second;
  Place place = variable.getType()->isReferenceType() ? ofLvalue(*value) : ofPointee(*value);
  place.container = nullptr;
  return targets[&variable] = place;
}

Place Places::ofVariable(const VarDecl &variable, const Expr &name) {
  const ASTContext &context = function.getASTContext();
  if (variable.getType()->isReferenceType())
    return throughVariable(variable);
  if (isConstant(variable.getType(), context) || isDeviceVariable(variable))
    return {};
  Place place = {.container = variable.getType()->isArrayType() &&
                                      !variable.getType()->isIncompleteArrayType()
                                  ? &name
                                  : nullptr};
  if (isOwn(variable)) {
    place.inStackArray = analysis.variables.isStackArray(variable);
    bool mayBeOffStack =
        mayBeResult(variable) || (!analysis.variables.isPrivate(variable) &&
                                  launchesOnOtherThreads(function.getBody(), analysis.program));
    // A `return` only copies from the stack, and an announcement would keep it from moving.
    place.anywhere = mayBeOffStack && !isReturnedWhole(name, analysis.program.index);
    return place;
  }
  place.inOuterVariable = true;
  // The uses in libraries are not indexed.
  if (context.getSourceManager().isInSystemHeader(variable.getLocation()))
    place.anywhere = !variable.isExternC() || !variable.getName().starts_with("std");
  else
    place.anywhere = !analysis.variables.isPrivate(variable);
  return place;
}

Place Places::ofElements(const Expr &container, bool throughPointer) {
  Place holder = throughPointer ? ofPointee(container) : ofLvalue(container);
  QualType type = container.IgnoreParenImpCasts()->getType();
  Place place = anywhere;
  if (isArrayObject(throughPointer ? type->getPointeeType() : type)) {
    place = partOf(holder);
  } else if (holder.isParameterItself) {
    place = {.parameters = holder.parameters, .reach = Reach::Elements};
  } else if (!throughPointer) {
    const VarDecl *variable = variableNamedBy(*unwrap(container.IgnoreParenImpCasts()));
    // A temporary has an effect of its own.
    if (variable ? analysis.variables.hasPrivateElements(*variable)
                 : isa<MaterializeTemporaryExpr>(container.IgnoreParens()) ||
                       container.IgnoreParenImpCasts()->isPRValue())
      place = {.inOuterVariable = variable && !isOwn(*variable)};
  }
  if (!throughPointer && container.isLValue())
    place.container = &container;
  return place;
}

Place Places::of(const Touch &touch) {
  if (!touch.operand)
    return anywhere;
  if (touch.reach == Reach::Elements || touch.reach == Reach::Storage)
    return ofElements(*touch.operand, touch.throughPointer);
  Place place = touch.throughPointer ? ofPointee(*touch.operand) : ofLvalue(*touch.operand);
  if (touch.reach == Reach::Untracked)
    return {.inOuterVariable = place.inOuterVariable || place.parameters || place.anywhere};
  bool isExact =
      touch.reach == Reach::Object || (touch.reach == Reach::Text && place.isParameterItself);
  return isExact ? place : around(place);
}

/// What the value of a call points or refers to.
Place Places::ofResult(const Expr &expression) {
  std::optional<Call> call = resolveCall(expression);
  if (!call)
    return anywhere;
  if (const Expr *container = containerAccessedBy(*call))
    return ofElements(*container, container->getType()->isPointerType());
  if (!call->object && call->arguments.size() == 1 &&
      (forwardsArgument(*call) || callsLibrary(*call, {"addressof", "__addressof"})) &&
      call->arguments[0]->isGLValue())
    return ofLvalue(*call->arguments[0]);
  if (callsLibrary(*call, {"cudaGetErrorString", "cudaGetErrorName", "strerror"}))
    return {};
  if (!expression.isGLValue() && !expression.getType()->isPointerType())
    return anywhere;

  const Summary &summary = analysis.summaryOf(*call->callee);
  if (summary.isOpaque)
    return anywhere;
  Place place = {.anywhere = summary.result.anywhere,
                 .inOuterVariable = summary.result.inOuterVariable};
  for (uint64_t rest = summary.result.parameters; rest != 0; rest &= rest - 1) {
    Touch touch = operandFor(*call, llvm::countr_zero(rest));
    touch.reach = summary.result.reach;
    place = join(place, of(touch));
  }
  return place;
}

Place Places::ofLvalue(const Expr &lvalue) {
  const Expr *inner = lvalue.IgnoreParens();
  if (!inner->isGLValue() ||
      isa<MaterializeTemporaryExpr, StringLiteral, PredefinedExpr, CXXTypeidExpr>(inner))
    return {};
  if (isRangeElement(*inner))
    return {.inAnnouncedRange = true};
  if (const VarDecl *variable = variableNamedBy(*inner))
    return ofVariable(*variable, *inner);
  if (const Expr *plain = unwrap(inner); plain != inner)
    return ofLvalue(*plain);
  if (const auto *member = dyn_cast<MemberExpr>(inner)) {
    if (member->getMemberDecl()->getType()->isReferenceType())
      return anywhere;
    Place place =
        partOf(member->isArrow() ? ofPointee(*member->getBase()) : ofLvalue(*member->getBase()));
    if (mayRunOn(member->getType(), function.getASTContext()))
      return around(place);
    if (member->getType()->isConstantArrayType())
      place.container = member;
    return place;
  }
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(inner)) {
    const Expr *base = element->getBase();
    if (!base->getType()->isPointerType())
      return partOf(ofLvalue(*base));
    const Expr *array = base->IgnoreParenImpCasts();
    return array->getType()->isArrayType() ? partOf(ofLvalue(*array)) : around(ofPointee(*base));
  }
  if (const auto *unary = dyn_cast<UnaryOperator>(inner))
    return unary->getOpcode() == UO_Deref ? ofPointee(*unary->getSubExpr())
                                          : partOf(ofLvalue(*unary->getSubExpr()));
  if (const auto *binary = dyn_cast<BinaryOperator>(inner))
    return binary->isAssignmentOp() ? ofLvalue(*binary->getLHS()) : anywhere;
  if (const auto *choice = dyn_cast<ConditionalOperator>(inner))
    return join(ofLvalue(*choice->getTrueExpr()), ofLvalue(*choice->getFalseExpr()));
  if (const auto *conversion = dyn_cast<CastExpr>(inner)) {
    Place place = ofLvalue(*conversion->getSubExpr());
    CastKind kind = conversion->getCastKind();
    if (kind == CK_NoOp || kind == CK_UserDefinedConversion)
      return place;
    return kind == CK_DerivedToBase || kind == CK_UncheckedDerivedToBase
               ? (conversion->getSubExpr()->getType()->getAsCXXRecordDecl()->getNumVBases() > 0
                      ? around(place)
                      : partOf(place))
               : around(place);
  }
  return ofResult(*inner);
}

Place Places::ofPointee(const Expr &pointer) {
  const Expr *inner = unwrap(&pointer);
  if (isa<SourceLocExpr, CXXNullPtrLiteralExpr, GNUNullExpr>(inner))
    return {};
  if (isa<CXXThisExpr>(inner))
    return hasOtherThis || isLambdaCallOperator(&function) ? anywhere : ofParameter(0);
  if (const auto *conversion = dyn_cast<CastExpr>(inner)) {
    const Expr &operand = *conversion->getSubExpr();
    switch (conversion->getCastKind()) {
    case CK_NullToPointer:
      return {};
    case CK_ArrayToPointerDecay:
      return partOf(ofLvalue(operand));
    case CK_NoOp:
    case CK_UserDefinedConversion:
      return ofPointee(operand);
    case CK_DerivedToBase:
    case CK_UncheckedDerivedToBase:
      return operand.getType()->getPointeeCXXRecordDecl()->getNumVBases() > 0
                 ? around(ofPointee(operand))
                 : partOf(ofPointee(operand));
    case CK_BitCast:
    case CK_BaseToDerived:
      return around(ofPointee(operand));
    case CK_LValueToRValue:
      if (const VarDecl *variable = variableNamedBy(*operand.IgnoreParens());
          variable && variable->getType()->isPointerType() &&
          !analysis.mayBeRepointed(*variable, function))
        return throughVariable(*variable);
      return anywhere;
    default:
      return anywhere;
    }
  }
  if (const auto *unary = dyn_cast<UnaryOperator>(inner))
    return unary->getOpcode() == UO_AddrOf ? ofLvalue(*unary->getSubExpr()) : anywhere;
  if (const auto *binary = dyn_cast<BinaryOperator>(inner); binary && binary->isAdditiveOp())
    return around(ofPointee(binary->getLHS()->getType()->isPointerType() ? *binary->getLHS()
                                                                         : *binary->getRHS()));
  if (const auto *choice = dyn_cast<ConditionalOperator>(inner); choice && choice->isPRValue())
    return join(ofPointee(*choice->getTrueExpr()), ofPointee(*choice->getFalseExpr()));
  return inner->isPRValue() ? ofResult(*inner) : anywhere;
}

} // namespace memcuda::unasked
