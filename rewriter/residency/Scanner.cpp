#include "rewriter/residency/Scanner.h"

#include "pragmas/LaunchCheck.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;
using llvm::SaveAndRestore;

namespace memcuda::unasked {
namespace {

using Kind = Effect::Kind;

/// Those that do nothing but evaluate their children.
bool onlyEvaluatesChildren(const Expr &expression) {
  return isa<ParenExpr, DeclRefExpr, MemberExpr, ArraySubscriptExpr, ConditionalOperator,
             IntegerLiteral, FloatingLiteral, CharacterLiteral, StringLiteral, ImaginaryLiteral,
             CXXBoolLiteralExpr, CXXNullPtrLiteralExpr, GNUNullExpr, PredefinedExpr, SourceLocExpr,
             CXXThisExpr, ExprWithCleanups, CXXScalarValueInitExpr, ImplicitValueInitExpr,
             CXXStdInitializerListExpr, CXXThrowExpr, CXXRewrittenBinaryOperator, StmtExpr,
             CompoundLiteralExpr, ArrayInitIndexExpr, CXXParenListInitExpr>(expression);
}

bool isUnevaluated(const Expr &expression) {
  if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(&expression))
    return !size->getTypeOfArgument()->isVariablyModifiedType();
  if (const auto *type = dyn_cast<CXXTypeidExpr>(&expression))
    return !type->isPotentiallyEvaluated();
  return isa<ConstantExpr, CXXNoexceptExpr, TypeTraitExpr, SizeOfPackExpr, OffsetOfExpr,
             SubstNonTypeTemplateParmExpr>(expression);
}

/// No reference can be bound to a bit-field, a packed member or a lane. This is the object around
/// it.
Touch bindable(Touch touch) {
  if (!touch.operand || touch.throughPointer || touch.reach != Reach::Object)
    return touch;
  for (const Expr *part = touch.operand->IgnoreParenImpCasts(); part;) {
    const Expr *whole = nullptr;
    bool throughPointer = false;
    bool isBindable = part->isOrdinaryOrBitFieldObject();
    if (const auto *member = dyn_cast<MemberExpr>(part)) {
      const auto *field = dyn_cast<FieldDecl>(member->getMemberDecl());
      if (!field)
        break;
      whole = member->getBase();
      throughPointer = member->isArrow();
      // An anonymous member has no name to put text around.
      isBindable =
          !field->isBitField() && !field->hasAttr<PackedAttr>() &&
          !field->getParent()->hasAttr<PackedAttr>() &&
          !(field->isAnonymousStructOrUnion() && touch.operand->IgnoreParenImpCasts() == part);
    } else if (const auto *element = dyn_cast<ArraySubscriptExpr>(part)) {
      whole = element->getBase()->IgnoreParenImpCasts();
      if (whole->getType()->isPointerType())
        break;
    }
    if (whole && !isBindable) {
      touch.operand = whole;
      touch.throughPointer = throughPointer;
    }
    part = whole && !throughPointer ? whole->IgnoreParenImpCasts() : nullptr;
  }
  return touch;
}

/// The operands that an lvalue stands for, if it is the result of an operator. A reference may be
/// bound to them where none can be to the result, or where that would need a constant's address.
SmallVector<const Expr *, 2> alternativesOf(const Expr &lvalue) {
  const Expr *inner = lvalue.IgnoreParens();
  if (!inner->isGLValue())
    return {};
  if (const auto *conversion = dyn_cast<ImplicitCastExpr>(inner);
      conversion && conversion->getCastKind() == CK_NoOp)
    return alternativesOf(*conversion->getSubExpr());
  if (const auto *choice = dyn_cast<ConditionalOperator>(inner))
    return {choice->getTrueExpr(), choice->getFalseExpr()};
  if (const auto *binary = dyn_cast<BinaryOperator>(inner); binary && !binary->isPtrMemOp())
    return {binary->isCommaOp() ? binary->getRHS() : binary->getLHS()};
  if (const auto *unary = dyn_cast<UnaryOperator>(inner); unary && unary->isPrefix())
    return {unary->getSubExpr()};
  return {};
}

/// Whether it is a variable from outside `lambda`, or a member of one, that the lambda names
/// itself.
bool meansTheSameOutside(const Expr *name, const LambdaExpr &lambda) {
  if (!name || !containsAny(lambda.getBody(), [&](const Stmt &part) { return &part == name; }))
    return false;
  name = name->IgnoreParenImpCasts();
  for (const MemberExpr *member = nullptr; (member = dyn_cast<MemberExpr>(name));) {
    name = member->getBase()->IgnoreParenImpCasts();
    // The pointer may be null where no block reads through it.
    if (member->isArrow())
      return isa<CXXThisExpr>(name);
  }
  const auto *variable = dyn_cast<DeclRefExpr>(name);
  return variable && !lambda.getCallOperator()->Encloses(variable->getDecl()->getDeclContext());
}

/// What covers a read in `lambda` for every block, in words that are valid before it.
Touch readAroundLambda(const Effect &read, const LambdaExpr &lambda) {
  if (read.kind != Kind::Access)
    return {.reach = Reach::Unbounded};
  const Touch &touch = read.touch;
  if (touch.reach == Reach::Object && !touch.throughPointer &&
      meansTheSameOutside(touch.operand, lambda))
    return {touch.operand};
  if (meansTheSameOutside(read.place.container, lambda))
    return {read.place.container, false, Reach::Elements};
  return {.reach = Reach::Unbounded};
}

std::string describeDestructor(QualType type) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return "the destructor of '" + (record ? record->getNameAsString() : type.getAsString()) + "'";
}

} // namespace

Effect &Scanner::add(Kind kind, const Stmt &at) {
  return effects.emplace_back(Effect{.kind = kind, .at = &at, .naming = naming, .anchor = anchor});
}

void Scanner::addOpaque(const Stmt &at, std::string what) {
  SourceLocation where =
      naming == Naming::Impossible && anchor ? anchor->getBeginLoc() : at.getBeginLoc();
  add(Kind::Opaque, at).obstacle = {where, std::move(what)};
}

void Scanner::addAccess(const Stmt &at, Touch touch) {
  if (touch.operand && !touch.throughPointer && touch.reach == Reach::Object) {
    SmallVector<const Expr *, 2> alternatives = alternativesOf(*touch.operand);
    for (const Expr *alternative : alternatives)
      addAccess(at, {.operand = alternative, .writes = touch.writes});
    if (!alternatives.empty())
      return;
  }
  Place place = places.of(touch);
  if (const Expr *operand = touch.operand) {
    QualType type = operand->getType();
    if (touch.throughPointer && type->isPointerType())
      type = type->getPointeeType();
    if (type.isVolatileQualified() || type->isAtomicType())
      return addOpaque(at, "a volatile or atomic access");
  }
  if (!touch.writes && !place.needsAnnouncement())
    return;
  Effect &effect = add(Kind::Access, at);
  effect.touch = bindable(touch);
  effect.place = place;
}

void Scanner::scan(const Stmt *statement) {
  if (const auto *expression = dyn_cast_or_null<Expr>(statement))
    scanExpression(*expression);
  else if (statement)
    scanStatement(*statement);
}

void Scanner::scanAs(Naming way, const Stmt *statement) {
  SaveAndRestore restore(naming, std::max(naming, way));
  scan(statement);
}

void Scanner::scanChildren(const Stmt &statement) {
  for (const Stmt *child : statement.children())
    scan(child);
}

/// A child of a statement, before which a directive may stand.
void Scanner::scanPart(const Stmt *part) {
  if (part && program.text.followsUnseenCode(part->getBeginLoc()))
    add(Kind::Opaque, *part).obstacle = unseenCode(part->getBeginLoc());
  scan(part);
}

void Scanner::scanHeader(const Stmt &statement) {
  std::optional<ResidencyStatement> directive = program.index.asResidency(statement);
  if (!directive)
    return scanRangeHeader(cast<CXXForRangeStmt>(statement));
  // Its statement has device addresses under the names of host arrays.
  if (directive->directive->kind == ResidencyDirective::Kind::UseDevice)
    addOpaque(statement, "the 'use_device' directive");
  if (directive->directive->isOfPipeline())
    addOpaque(statement, "the pipeline");
  scanClauses(*directive->operands);
  add(Kind::Transfer, statement);
}

void Scanner::scanStatement(const Stmt &statement) {
  if (const auto *declarations = dyn_cast<DeclStmt>(&statement)) {
    for (const Decl *declaration : declarations->decls()) {
      if (const auto *variable = dyn_cast<VarDecl>(declaration))
        scanVariable(*variable, statement);
      else if (const auto *alias = dyn_cast<TypedefNameDecl>(declaration);
               alias && alias->getUnderlyingType()->isVariablyModifiedType())
        addOpaque(statement, "a type of variable length");
    }
  } else if (const auto *exit = dyn_cast<ReturnStmt>(&statement)) {
    const Expr *value = exit->getRetValue();
    scanInitializer(value);
    if (value && (value->isGLValue() || value->getType()->isPointerType())) {
      Place place = value->isGLValue() ? places.ofLvalue(*value) : places.ofPointee(*value);
      result = join(result.value_or(Place()), place);
    }
  } else if (const auto *loop = dyn_cast<CXXForRangeStmt>(&statement)) {
    scanHeader(statement);
    scanPart(loop->getBody());
  } else if (std::optional<ResidencyStatement> directive = program.index.asResidency(statement)) {
    scanHeader(statement);
    scanPart(directive->body);
  } else {
    if (!isa<CompoundStmt, NullStmt, IfStmt, SwitchStmt, SwitchCase, ForStmt, WhileStmt, DoStmt,
             BreakStmt, ContinueStmt, GotoStmt, LabelStmt, AttributedStmt>(statement))
      addOpaque(statement, isa<AsmStmt>(statement) ? "inline assembly" : "this statement");
    for (const Stmt *part : statement.children())
      scanPart(part);
    if (isa<CompoundStmt>(statement) && program.text.followsUnseenCode(statement.getEndLoc()))
      add(Kind::Opaque, statement).obstacle = unseenCode(statement.getEndLoc());
  }
}

void Scanner::scanInitializer(const Expr *value) {
  while (value && value->isPRValue()) {
    const auto *conversion = dyn_cast<CastExpr>(value);
    if (conversion && (conversion->getCastKind() == CK_ConstructorConversion ||
                       conversion->getCastKind() == CK_NoOp))
      value = conversion->getSubExpr();
    else if (const auto *full = dyn_cast<ExprWithCleanups>(value))
      value = full->getSubExpr();
    else if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(value))
      value = temporary->getSubExpr();
    else
      break;
  }
  scan(value);
}

void Scanner::scanVariable(const VarDecl &variable, const Stmt &declaration) {
  QualType type = variable.getType();
  if (variable.isConstexpr() || variable.hasExternalStorage())
    return;
  if (!variable.hasLocalStorage()) {
    if (variable.hasInit() && !variable.hasConstantInitialization())
      addOpaque(declaration, "the initialisation of '" + variable.getNameAsString() + "'");
    return;
  }
  if (type->isVariablyModifiedType()) {
    QualType inner = type;
    for (; const ArrayType *array = program.context.getAsArrayType(inner);
         inner = array->getElementType())
      if (const auto *variableLength = dyn_cast<VariableArrayType>(array))
        scan(variableLength->getSizeExpr());
    if (inner->isVariablyModifiedType())
      addOpaque(declaration, "a type of variable length");
  }

  const auto *decomposition = dyn_cast<DecompositionDecl>(&variable);
  SaveAndRestore restore(naming, decomposition ? Naming::Impossible : naming);
  scanInitializer(variable.getInit());
  if (decomposition)
    for (const BindingDecl *binding : decomposition->flat_bindings())
      if (const VarDecl *holder = binding->getHoldingVar())
        scanVariable(*holder, declaration);

  if (places.mayBeResult(variable))
    add(Kind::Container, declaration).variable = &variable;
  if (isPlainContainer(type)) {
    if (!analysis.variables.hasPrivateElements(variable))
      add(Kind::Container, declaration).variable = &variable;
  } else if (variable.hasAttr<CleanupAttr>() || !hasHarmlessDestructor(type)) {
    add(Kind::OpaqueDestructor, declaration).obstacle = {variable.getLocation(),
                                                         describeDestructor(type)};
  }
}

bool Scanner::hasHarmlessDestructor(QualType type) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (!record || record->hasTrivialDestructor() || hasHarmlessLibraryDestructor(type))
    return true;
  if (!record->getDestructor())
    return false;
  const Summary &summary = analysis.summaryOf(*record->getDestructor());
  return !summary.isOpaque && !summary.launches && !summary.transfers && !summary.readsAnywhere &&
         !summary.writesAnywhere && !summary.changesOuterVariables &&
         llvm::all_of(summary.uses,
                      [](const Summary::ParameterUse &use) { return use.reach == Reach::Object; });
}

void Scanner::scanRangeHeader(const CXXForRangeStmt &loop) {
  const Expr &range = *loop.getRangeInit();
  const VarDecl &variable = *loop.getLoopVariable();
  const Expr *plain = range.IgnoreImplicit();
  bool isList = isa<CXXStdInitializerListExpr>(plain);
  scan(loop.getInit());
  scan(&range);
  if (isList || isArrayObject(plain->getType()) || isLibraryContainer(plain->getType())) {
    QualType type = variable.getType();
    if (!isList)
      addAccess(loop, {&range, false, Reach::Elements,
                       type->isReferenceType() && !type.getNonReferenceType().isConstQualified()});
    places.rangeIterators.insert(cast<VarDecl>(loop.getBeginStmt()->getSingleDecl()));
  } else {
    for (const Stmt *hidden : std::initializer_list<const Stmt *>{
             loop.getBeginStmt(), loop.getEndStmt(), loop.getCond(), loop.getInc()})
      scanAs(Naming::Impossible, hidden);
  }
  scanAs(Naming::Impossible, loop.getLoopVarStmt());
}

void Scanner::scanExpression(const Expr &expression) {
  if (isUnevaluated(expression) || places.isRangeElement(expression))
    return;
  if (isa<CallExpr, CXXConstructExpr>(expression))
    return scanCall(expression);
  if (isa<CastExpr, UnaryOperator, BinaryOperator>(expression))
    return scanOperator(expression);
  if (const auto *lambda = dyn_cast<LambdaExpr>(&expression))
    return scanLambda(*lambda);
  if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(&expression))
    return scanAs(Naming::Impossible, argument->getExpr());
  if (const auto *member = dyn_cast<CXXDefaultInitExpr>(&expression)) {
    SaveAndRestore restore(places.hasOtherThis, true);
    return scanAs(Naming::Impossible, member->getExpr());
  }
  if (const auto *copy = dyn_cast<ArrayInitLoopExpr>(&expression)) {
    const Expr *source = copy->getCommonExpr()->getSourceExpr();
    scan(source);
    if (!copy->getType().isTriviallyCopyableType(program.context))
      return addOpaque(expression, "the copy of an array");
    return addAccess(expression, {source});
  }

  scanChildren(expression);
  if (const auto *list = dyn_cast<InitListExpr>(&expression)) {
    scanAs(Naming::Impossible, list->getArrayFiller());
  } else if (const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(&expression)) {
    if (temporary->getExtendingDecl() && !hasHarmlessDestructor(temporary->getType()))
      add(Kind::OpaqueDestructor, expression).obstacle = {expression.getBeginLoc(),
                                                          describeDestructor(temporary->getType())};
  } else if (isa<CXXBindTemporaryExpr>(expression)) {
    if (isLibraryString(expression.getType()))
      add(Kind::Temporary, expression);
    else if (!hasHarmlessDestructor(expression.getType()))
      addOpaque(expression, describeDestructor(expression.getType()));
  } else if (isa<CXXNewExpr, CXXDeleteExpr>(expression)) {
    if (!isHarmlessHeapWork(expression))
      addOpaque(expression, isa<CXXNewExpr>(expression) ? "'new'" : "'delete'");
  } else if (!onlyEvaluatesChildren(expression)) {
    addOpaque(expression, isa<AtomicExpr>(expression) ? "an atomic operation" : "this expression");
  }
}

void Scanner::scanOperator(const Expr &expression) {
  const auto *binary = dyn_cast<BinaryOperator>(&expression);
  if (binary && binary->isCommaOp()) {
    const auto *launch = dyn_cast<CUDAKernelCallExpr>(binary->getLHS()->IgnoreImplicit());
    if (launch && program.directiveOf(*launch))
      return scanLaunch(*launch, binary->getRHS());
  }
  scanChildren(expression);
  if (binary && binary->isAssignmentOp())
    addAccess(expression, {.operand = binary->getLHS(), .writes = true});
  if (const auto *unary = dyn_cast<UnaryOperator>(&expression);
      unary && unary->isIncrementDecrementOp())
    addAccess(expression, {.operand = unary->getSubExpr(), .writes = true});
  if (const auto *conversion = dyn_cast<CastExpr>(&expression);
      conversion && (conversion->getCastKind() == CK_LValueToRValue ||
                     conversion->getCastKind() == CK_LValueToRValueBitCast))
    addAccess(expression, {conversion->getSubExpr()});
}

void Scanner::scanLambda(const LambdaExpr &lambda) {
  SaveAndRestore restore(anchor, naming == Naming::InPlace ? &lambda : anchor);
  for (const auto &[capture, value] : llvm::zip(lambda.captures(), lambda.capture_inits()))
    scanAs(lambda.isInitCapture(&capture) ? Naming::Impossible : Naming::Printed, value);
}

void Scanner::scanLaunch(const CUDAKernelCallExpr &launch, const Expr *clauses) {
  SaveAndRestore restore(anchor, naming == Naming::InPlace ? &launch : anchor);
  scanClauses(*clauses);
  scan(launch.getCallee());
  for (const Expr *operand : launch.getConfig()->arguments())
    scan(operand);
  for (const Expr *argument : launch.arguments())
    scan(argument);
  add(Kind::Launch, launch);
}

/// Any thread may evaluate these, so all that they read must be on the host before the launch.
void Scanner::scanPerBlock(const LambdaExpr &lambda) {
  const CXXMethodDecl &body = *lambda.getCallOperator();
  const Summary &summary = analysis.summaryOf(body);
  const auto *operands = dyn_cast_or_null<Expr>(lambda.getCompoundStmtBody()->body_front());
  Scanner inner(analysis, body);
  if (operands)
    inner.scanClauses(*operands);
  auto isOpaque = [](const Effect &effect) { return effect.kind == Kind::Opaque; };
  if (!operands || summary.isOpaque || summary.launches || summary.writesAnywhere ||
      llvm::any_of(inner.effects, isOpaque))
    return addOpaque(lambda, "a filter or a section of one block");
  SaveAndRestore restore(naming, std::max(naming, Naming::Printed));
  for (const Effect &effect : inner.effects)
    if (effect.kind == Kind::GuardedCall || (effect.kind == Kind::Access && effect.place.anywhere))
      addAccess(lambda, readAroundLambda(effect, lambda));
}

/// The cast to `void` reads nothing, but the emitted code takes the operand's value.
void Scanner::scanValueOf(const Expr &operand) {
  if (operand.isGLValue() && operand.getType()->isScalarType())
    return addAccess(operand, {&operand});
  const CXXRecordDecl *record = operand.getType()->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || !containerElement(operand.getType()).isNull())
    return;
  for (const NamedDecl *member : record->getVisibleConversionFunctions()) {
    const auto *conversion = dyn_cast<CXXConversionDecl>(member->getUnderlyingDecl());
    if (!conversion || !analysis.summaryOf(*conversion).onlyReads())
      return addOpaque(operand, "the conversion of '" + record->getNameAsString() + "'");
    if (const Summary &summary = analysis.summaryOf(*conversion);
        summary.readsAnywhere || !summary.uses.empty())
      addAccess(operand, {.reach = Reach::Unbounded});
  }
}

/// The operands as DirectiveReader injects them. They are written out again from the directive.
void Scanner::scanClauses(const Expr &operands) {
  const Expr *inner = operands.IgnoreImplicit()->IgnoreParens();
  if (std::optional<CommaOperands> comma = splitAtComma(*inner)) {
    scanClauses(*comma->left);
    return scanClauses(*comma->right);
  }
  if (const auto *discard = dyn_cast<CStyleCastExpr>(inner))
    inner = discard->getSubExpr();
  if (const auto *perBlock = dyn_cast<LambdaExpr>(inner->IgnoreImplicit()))
    return scanPerBlock(*perBlock);
  SaveAndRestore restore(
      naming, std::max(naming, isRepeatable(*inner) ? Naming::Printed : Naming::Impossible));
  scan(inner);
  scanValueOf(*inner);
}

} // namespace memcuda::unasked
