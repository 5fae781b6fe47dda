#include "rewriter/sites/ProgramIndex.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"

using namespace clang;

namespace memcuda {
namespace {

template <class Map> auto entriesOf(const Map &map, const Decl &declaration) {
  using Entries = ArrayRef<typename Map::mapped_type::value_type>;
  auto found = map.find(declaration.getCanonicalDecl());
  return found == map.end() ? Entries() : Entries(found->second);
}

} // namespace

std::optional<Call> asCall(const Stmt &statement) {
  if (const auto *construction = dyn_cast<CXXConstructExpr>(&statement))
    return Call{construction,
                construction->getConstructor(),
                nullptr,
                {construction->getArgs(), construction->getNumArgs()}};
  const auto *expression = dyn_cast<CallExpr>(&statement);
  if (!expression || !expression->getDirectCallee())
    return std::nullopt;
  Call call{expression,
            expression->getDirectCallee(),
            nullptr,
            {expression->getArgs(), expression->getNumArgs()}};
  if (const auto *memberCall = dyn_cast<CXXMemberCallExpr>(expression))
    call.object = memberCall->getImplicitObjectArgument();
  else if (isa<CXXOperatorCallExpr>(expression) && isa<CXXMethodDecl>(call.callee))
    call.object = call.arguments.consume_front();
  return call;
}

SmallVector<std::pair<const FieldDecl *, const Expr *>>
fieldInitializers(const InitListExpr &list) {
  const CXXRecordDecl *record = list.getType()->getAsCXXRecordDecl();
  if (!record || list.containsErrors() || !list.isSemanticForm() || list.getNumInits() == 0 ||
      list.isTransparent())
    return {};
  if (const FieldDecl *member = list.getInitializedFieldInUnion())
    return {{member, list.getInit(0)}};
  SmallVector<std::pair<const FieldDecl *, const Expr *>> pairs;
  unsigned next = record->getNumBases();
  for (const FieldDecl *field : record->fields())
    if (!field->isUnnamedBitField() && next < list.getNumInits())
      pairs.emplace_back(field, list.getInit(next++));
  return pairs;
}

/// The visitor finds declarations. Their statements are walked here, by `children()`, which
/// includes the implicit nodes that show how each value is used.
class ProgramIndex::Builder : public ConstDynamicRecursiveASTVisitor {
public:
  Builder(ProgramIndex &index, bool withSystemHeaders)
      : index(index), withSystemHeaders(withSystemHeaders) {
    ShouldVisitTemplateInstantiations = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool TraverseDecl(const Decl *declaration) override {
    if (!declaration ||
        (!withSystemHeaders && declaration->getLocation().isValid() &&
         index.context().getSourceManager().isInSystemHeader(declaration->getLocation())))
      return true;
    return ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }
  bool TraverseStmt(const Stmt *) override { return true; }
  bool TraverseTypeLoc(TypeLoc, bool) override { return true; }

  bool VisitFunctionDecl(const FunctionDecl *function) override {
    addFunction(*function, nullptr);
    return true;
  }
  bool VisitVarDecl(const VarDecl *variable) override {
    addInitializer(*variable, variable->getInit(), nullptr);
    return true;
  }
  bool VisitFieldDecl(const FieldDecl *field) override {
    addFieldInitializer(*field, field->getInClassInitializer());
    return true;
  }

private:
  void addFunction(const FunctionDecl &function, const LambdaExpr *lambda) {
    if (!function.doesThisDeclarationHaveABody() || !function.getBody())
      return;
    const FunctionDecl *&owner = index.roots[function.getBody()];
    if (owner && !takesOver(function, *function.getBody()))
      return;
    owner = &function;
    index.functions.push_back(&function);
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&function)) {
      for (const CXXCtorInitializer *initializer : constructor->inits()) {
        index.roots.try_emplace(initializer->getInit(), &function);
        if (const FieldDecl *field = initializer->getAnyMember())
          addFieldInitializer(*field, initializer->getInit());
        else
          walk(initializer->getInit(), nullptr);
      }
    }
    walk(function.getBody(), lambda);
  }

  void addInitializer(const ValueDecl &declaration, const Expr *value, const Stmt *parent) {
    if (!value)
      return;
    index.initialized[value] = &declaration;
    if (!declaration.getParentFunctionOrMethod() || isa<FieldDecl>(declaration))
      index.initializedNonLocals.push_back(&declaration);
    walk(value, parent);
  }

  void addFieldInitializer(const FieldDecl &field, const Expr *value) {
    if (value)
      index.initializers[field.getCanonicalDecl()].push_back(value);
    addInitializer(field, value, nullptr);
  }

  /// An instantiation shares with its template the code that does not depend on the arguments.
  /// Such code counts as the first instantiation's.
  bool takesOver(const FunctionDecl &function, const Stmt &statement) const {
    return templateText.contains(&statement) && !function.isDependentContext();
  }

  void walk(const Stmt *statement, const Stmt *parent) {
    if (!statement)
      return;
    if (!index.parents.try_emplace(statement, parent).second) {
      const FunctionDecl *function = index.roots.lookup(statement);
      if (!function && parent)
        function = index.functionOf(*parent);
      if (!function || !takesOver(*function, *statement))
        return;
      templateText.erase(statement);
      index.parents[statement] = parent;
    }
    record(*statement);
    if (const auto *lambda = dyn_cast<LambdaExpr>(statement))
      addLambda(*lambda);
    if (const auto *declarations = dyn_cast<DeclStmt>(statement)) {
      for (const Decl *declaration : declarations->decls()) {
        if (const auto *variable = dyn_cast<VarDecl>(declaration))
          addInitializer(*variable, variable->getInit(), statement);
        else
          TraverseDecl(declaration);
      }
    }
    for (const Stmt *child : statement->children())
      walk(child, statement);
  }

  void addLambda(const LambdaExpr &lambda) {
    for (const auto &[capture, value] : llvm::zip(lambda.captures(), lambda.capture_inits()))
      if (lambda.isInitCapture(&capture))
        addInitializer(*capture.getCapturedVar(), value, &lambda);
    addFunction(*lambda.getCallOperator(), &lambda);
    if (const FunctionTemplateDecl *generic = lambda.getDependentCallOperator())
      for (const FunctionDecl *instantiation : generic->specializations())
        addFunction(*instantiation, &lambda);
  }

  bool isOutermostAt(const Stmt &statement, SourceLocation begin) const {
    const Stmt *parent = index.parentOf(statement);
    return statement.getBeginLoc() == begin && parent && parent->getBeginLoc() != begin;
  }

  void addStatement(SourceLocation directive, const Stmt &statement) {
    if (!llvm::is_contained(index.statements[directive], &statement))
      index.statements[directive].push_back(&statement);
  }

  void record(const Stmt &statement) {
    if (index.annotatedCall(statement))
      addStatement(splitAtComma(statement)->comma, statement);
    if (std::optional<ResidencyStatement> residency = index.asResidency(statement))
      addStatement(residency->directive->location, statement);
    for (const PinnedDirective &pin : index.directives.pinned())
      if (isOutermostAt(statement, pin.statement.getBegin()))
        addStatement(pin.location, statement);
    if (const auto *allocation = dyn_cast<CXXNewExpr>(&statement);
        allocation && allocation->getEndLoc() != allocation->getBeginLoc())
      index.newEnds[allocation->getBeginLoc()] = allocation->getEndLoc();

    // A template's own text moves no values; its instantiations do.
    const FunctionDecl *function = index.functionOf(statement);
    if (function && function->isDependentContext()) {
      templateText.insert(&statement);
      return;
    }
    if (std::optional<Call> call = asCall(statement)) {
      index.calls[call->callee->getCanonicalDecl()].push_back(*call);
    } else if (const auto *name = dyn_cast<DeclRefExpr>(&statement)) {
      index.uses[name->getDecl()->getCanonicalDecl()].push_back(name);
    } else if (const auto *member = dyn_cast<MemberExpr>(&statement)) {
      index.uses[member->getMemberDecl()->getCanonicalDecl()].push_back(member);
    } else if (const auto *list = dyn_cast<InitListExpr>(&statement)) {
      for (auto [field, value] : fieldInitializers(*list))
        index.initializers[field->getCanonicalDecl()].push_back(value);
    } else if (const auto *exit = dyn_cast<ReturnStmt>(&statement);
               exit && exit->getRetValue() && function) {
      index.results[function->getCanonicalDecl()].push_back(exit->getRetValue());
    }
  }

  ProgramIndex &index;
  bool withSystemHeaders;
  llvm::DenseSet<const Stmt *> templateText;
};

ProgramIndex::ProgramIndex(ASTContext &context, const DirectiveReader &directives)
    : astContext(context), directives(directives) {
  bool withSystemHeaders = false;
  auto expect = [&](const Directive &directive) {
    statements.try_emplace(directive.location);
    withSystemHeaders |= context.getSourceManager().isInSystemHeader(directive.location);
  };
  llvm::for_each(directives.launches(), expect);
  llvm::for_each(directives.residency(), expect);
  llvm::for_each(directives.pinned(), expect);
  Builder(*this, withSystemHeaders).TraverseAST(context);
}

const FunctionDecl *ProgramIndex::functionOf(const Stmt &statement) const {
  for (const Stmt *outer = &statement; outer; outer = parentOf(*outer))
    if (const FunctionDecl *function = roots.lookup(outer))
      return function;
  return nullptr;
}

const FunctionDecl *ProgramIndex::functionAt(SourceLocation location) const {
  // A lambda is listed after the function around it.
  for (const FunctionDecl *function : llvm::reverse(functions)) {
    SourceRange body = function->getBody()->getSourceRange();
    if (body.isValid() &&
        context().getSourceManager().isPointWithin(location, body.getBegin(), body.getEnd()))
      return function;
  }
  return nullptr;
}

bool ProgramIndex::knowsCodeOf(const FunctionDecl &function) const {
  const auto *method = dyn_cast<CXXMethodDecl>(&function);
  return roots.contains(function.getBody()) && !(method && method->isVirtual());
}

ArrayRef<const Stmt *> ProgramIndex::statementsOf(const Directive &directive) const {
  return statements.at(directive.location);
}

const Expr *ProgramIndex::annotatedCall(const Stmt &statement) const {
  std::optional<CommaOperands> comma = splitAtComma(statement);
  return comma && statements.contains(comma->comma) ? comma->left : nullptr;
}

SmallVector<const Stmt *> ProgramIndex::evaluatedParts(const Stmt &statement) const {
  SmallVector<const Stmt *> parts;
  if (std::optional<ResidencyStatement> directive = asResidency(statement)) {
    parts.push_back(directive->body);
  } else if (const Expr *call = annotatedCall(statement)) {
    parts.push_back(call);
  } else if (const auto *lambda = dyn_cast<LambdaExpr>(&statement)) {
    for (const auto &[capture, value] : llvm::zip(lambda->captures(), lambda->capture_inits()))
      if (lambda->isInitCapture(&capture))
        parts.push_back(value);
    if (const FunctionTemplateDecl *generic = lambda->getDependentCallOperator())
      for (const FunctionDecl *instantiation : generic->specializations())
        parts.push_back(instantiation->getBody());
    else
      parts.push_back(lambda->getBody());
  } else if (!isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr>(statement)) {
    llvm::append_range(parts, statement.children());
  }
  llvm::erase(parts, nullptr);
  return parts;
}

SourceRange ProgramIndex::writtenRange(const CXXNewExpr &allocation) const {
  return {allocation.getBeginLoc(), newEnds.lookup(allocation.getBeginLoc())};
}

bool ProgramIndex::encloses(const Stmt &outer, const Stmt &inner) const {
  const Stmt *around = &inner;
  while (around && around != &outer)
    around = parentOf(*around);
  return around != nullptr;
}

bool ProgramIndex::mayRunWithin(const Stmt &outer, const Stmt &inner) const {
  llvm::SmallPtrSet<const FunctionDecl *, 8> seen;
  for (SmallVector<const Stmt *> places = {&inner}; !places.empty();) {
    const Stmt *place = places.pop_back_val();
    if (encloses(outer, *place))
      return true;
    if (const FunctionDecl *function = functionOf(*place); function && seen.insert(function).second)
      for (const Call &call : callsOf(*function))
        places.push_back(call.expression);
  }
  return false;
}

ArrayRef<const Expr *> ProgramIndex::usesOf(const ValueDecl &declaration) const {
  return entriesOf(uses, declaration);
}

ArrayRef<const Expr *> ProgramIndex::initializersOf(const FieldDecl &field) const {
  return entriesOf(initializers, field);
}

ArrayRef<const Expr *> ProgramIndex::resultsOf(const FunctionDecl &function) const {
  return entriesOf(results, function);
}

ArrayRef<Call> ProgramIndex::callsOf(const FunctionDecl &function) const {
  return entriesOf(calls, function);
}

} // namespace memcuda
