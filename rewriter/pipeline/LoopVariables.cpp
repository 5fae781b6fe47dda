#include "rewriter/pipeline/LoopVariables.h"

#include "rewriter/pipeline/Uses.h"
#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace memcuda::pipelines {
namespace {

std::string quoted(const NamedDecl &declaration) {
  return "'" + declaration.getNameAsString() + "'";
}

/// Those that `code` needs to exist when it runs, and that it does not declare itself.
llvm::SetVector<const ValueDecl *> outerVariablesOf(const Stmt &code, const ASTContext &context) {
  llvm::SetVector<const ValueDecl *> variables;
  const SourceManager &sources = context.getSourceManager();
  forEachPart(&code, [&](const Stmt &part) {
    const auto *name = dyn_cast<DeclRefExpr>(&part);
    if (name && isa<VarDecl, BindingDecl>(name->getDecl()) && name->isNonOdrUse() == NOUR_None &&
        sources.isBeforeInTranslationUnit(name->getDecl()->getLocation(), code.getBeginLoc()))
      variables.insert(name->getDecl());
  });
  return variables;
}

bool holdsArray(QualType type) {
  Holder holder = holderOf(type);
  return type->isArrayType() || holder == Holder::Inline ||
         (holder == Holder::Container && !isString(type));
}

/// Whether its elements stay as they are when its iterator moves on, unlike a stream's.
bool hasLastingElements(const CXXForRangeStmt &loop) {
  QualType type = loop.getRangeInit()->getType();
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return !record || record->isInStdNamespace() || !containerElement(type).isNull() ||
         (isFromLibrary(*record) && loop.getLoopVariable()->getType()->isArithmeticType());
}

} // namespace

LoopVariables::LoopVariables(const ProgramIndex &index, const Loop &loop)
    : index(index), loop(loop) {
  std::vector<const Stmt *> declarations(loop.declarations.begin(), loop.declarations.end());
  llvm::append_range(declarations, loop.statement->children());
  for (const Stmt *statement : declarations)
    if (const auto *list = dyn_cast_or_null<DeclStmt>(statement))
      for (const Decl *declaration : list->decls())
        if (const auto *variable = dyn_cast<VarDecl>(declaration);
            variable && variable->hasLocalStorage())
          ofLoop.insert(variable);
}

bool LoopVariables::isCopyable(const VarDecl &variable) const {
  constexpr int64_t mostBytes = 1024;
  QualType type = variable.getType();
  if (isOfLoop(variable) && isString(type))
    return true;
  return !type->isReferenceType() && !holdsArray(type) && !type.isVolatileQualified() &&
         type.isTriviallyCopyConstructibleType(index.context()) && !type.isDestructedType() &&
         index.context().getTypeSizeInChars(type).getQuantity() <= mostBytes;
}

bool LoopVariables::escapes(const VarDecl &variable) const {
  return llvm::any_of(index.usesOf(variable), [&](const Expr *name) {
    Use::Kind kind = useOf(index, *name).kind;
    if (kind == Use::Escape || loop.stageAround(index, *name))
      return kind == Use::Escape;
    if (kind != Use::Bound)
      return !isOfLoop(variable) && mayBeKept(index, *name);
    return !isa<LambdaExpr>(index.parentOf(*name)) ||
           llvm::none_of(loop.launches,
                         [&](const Stmt *launch) { return index.encloses(*launch, *name); });
  });
}

bool LoopVariables::isWrittenIn(const VarDecl &variable, const Stmt &code) const {
  return !variable.getType().isConstQualified() &&
         llvm::any_of(index.usesOf(variable), [&](const Expr *name) {
           // What a lambda does with its capture is a use of its own.
           return useOf(index, *name).kind != Use::Read && index.encloses(code, *name) &&
                  !isa<LambdaExpr>(index.parentOf(*name));
         });
}

std::optional<Reason> LoopVariables::findShortLived() const {
  if (const auto *range = dyn_cast<CXXForRangeStmt>(loop.statement);
      range && !hasLastingElements(*range))
    return Reason{range->getRangeInit()->getBeginLoc(),
                  "the range's elements may not outlast their iteration"};
  for (const VarDecl *variable : ofLoop) {
    QualType type = variable->getType();
    std::string name = variable->isImplicit() ? "the range" : quoted(*variable);
    Reason reason = {variable->getLocation(), name + " ends before the actors that may use it"};
    if (type->isReferenceType()) {
      const auto *temporary = dyn_cast_or_null<ExprWithCleanups>(variable->getInit());
      if (temporary && isa<MaterializeTemporaryExpr>(
                           temporary->getSubExpr()->IgnoreParenNoopCasts(index.context())))
        return reason;
      continue;
    }
    auto isOutsideStages = [&](const Expr *use) { return !loop.stageAround(index, *use); };
    bool isOwnClass = type.isDestructedType() && !type->isArrayType() &&
                      !isFromLibrary(*type->getAsCXXRecordDecl());
    bool ownsMemory = !isCopyable(*variable) || isString(type);
    if (!variable->isImplicit() &&
        (isOwnClass || escapes(*variable) ||
         (ownsMemory && llvm::any_of(index.usesOf(*variable), isOutsideStages))))
      return reason;
  }
  std::optional<Reason> reason;
  for (const Stmt *launch : loop.launches)
    forEachPart(launch, [&](const Stmt &part) {
      if (const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(&part);
          temporary &&
          (holdsArray(temporary->getType()) || temporary->getType().isDestructedType()))
        reason = {part.getBeginLoc(), "a temporary ends before its launch would"};
    });
  return reason;
}

/// Such code needs the thread's own device, streams and directives.
std::optional<Reason> LoopVariables::findTieIn(const Stmt &code, unsigned depth) const {
  constexpr unsigned mostDepth = 4;
  std::optional<Reason> reason;
  forEachPart(&code, [&](const Stmt &part) {
    if (reason)
      return;
    std::optional<Call> call = asCall(part);
    const auto *name = dyn_cast<DeclRefExpr>(&part);
    const auto *variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
    std::string callee = call ? call->callee->getNameAsString() : "";
    if (isa<CUDAKernelCallExpr>(part) || index.asResidency(part))
      reason = {part.getBeginLoc(), "it has a launch or a directive"};
    else if (call && isFromLibrary(*call->callee) && callee.starts_with("cu") &&
             call->callee->getQualifiedNameAsString() == callee)
      reason = {part.getBeginLoc(), "it calls '" + callee + "'"};
    else if (variable && variable->getTLSKind() != VarDecl::TLS_None)
      reason = {part.getBeginLoc(), "it uses the thread's own " + quoted(*variable)};
    else if (depth == 0 && isa<CoroutineSuspendExpr, VAArgExpr>(part))
      reason = {part.getBeginLoc(), "it needs its function's own frame"};
    else if (call && depth < mostDepth && index.knowsCodeOf(*call->callee))
      reason = findTieIn(*call->callee->getBody(), depth + 1);
  });
  return reason;
}

std::optional<Reason> LoopVariables::findTie(const ResidencyStatement &stage) const {
  for (const ValueDecl *named : outerVariablesOf(*stage.body, index.context())) {
    const auto *variable = dyn_cast<VarDecl>(named);
    if (!variable)
      return Reason{named->getLocation(), "it uses the structured binding " + quoted(*named)};
    if (!isOfLoop(*variable) || variable->getType()->isReferenceType())
      continue;
    if (isWrittenIn(*variable, *stage.body))
      return Reason{variable->getLocation(), "it may change the loop's " + quoted(*variable)};
    if (!isCopyable(*variable))
      return Reason{variable->getLocation(), "it uses the loop's " + quoted(*variable)};
  }
  std::optional<Reason> reason;
  forEachPart(stage.operands, [&](const Stmt &part) {
    const VarDecl *variable = isa<Expr>(part) ? variableNamedBy(cast<Expr>(part)) : nullptr;
    if (variable && isDeviceVariable(*variable))
      reason = {part.getBeginLoc(), "it names the GPU's " + quoted(*variable)};
  });
  return reason ? reason : findTieIn(*stage.body, 0);
}

bool LoopVariables::isPrivate(const ValueDecl *declaration) const {
  const auto *variable = dyn_cast_or_null<VarDecl>(declaration);
  if (!variable || !variable->hasLocalStorage() || variable->getType()->isReferenceType())
    return false;
  if (isOfLoop(*variable))
    return true;
  return isCopyable(*variable) && !escapes(*variable) &&
         llvm::none_of(deferred, [&](const Stmt *stage) { return isWrittenIn(*variable, *stage); });
}

void LoopVariables::capture(const ResidencyStatement &stage, StageFacts &facts) const {
  for (const ValueDecl *named : outerVariablesOf(*stage.body, index.context())) {
    const auto &variable = *cast<VarDecl>(named);
    QualType type = variable.getType();
    if (!variable.hasLocalStorage() || isPackElement(variable) || !isCopyable(variable))
      continue;
    if (isPrivate(&variable) || type.isConstQualified())
      facts.captures.push_back(variable.getNameAsString());
    else if (type->isArithmeticType() && !escapes(variable) && isWrittenIn(variable, *stage.body))
      facts.borrowed.push_back(variable.getNameAsString());
  }
}

} // namespace memcuda::pipelines
