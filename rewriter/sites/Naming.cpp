#include "rewriter/sites/Naming.h"

#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTLambda.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace memcuda {
namespace {

/// What `statement` declares with this name, if it is a declaration.
const NamedDecl *declaredBy(const Stmt *statement, DeclarationName name) {
  const auto *declarations =
      dyn_cast_or_null<DeclStmt>(statement ? statement->stripLabelLikeStatements() : nullptr);
  if (!declarations)
    return nullptr;
  for (const Decl *declaration : declarations->decls()) {
    if (const auto *named = dyn_cast<NamedDecl>(declaration); named && named->getDeclName() == name)
      return named;
    if (const auto *decomposition = dyn_cast<DecompositionDecl>(declaration))
      for (const BindingDecl *binding : decomposition->bindings())
        if (binding->getDeclName() == name)
          return binding;
  }
  return nullptr;
}

/// Whether evaluating `statement` once more changes nothing.
bool isRepeatable(const Stmt *statement) {
  if (std::optional<Call> call = asCall(*statement)) {
    bool reads = returnsElement(*call) || callsLibrary(*call, {"get", "size"}) ||
                 (holderCalled(*call) == Holder::Pointer &&
                  call->callee->getOverloadedOperator() == OO_Arrow);
    return reads && isRepeatable(call->object ? call->object : call->arguments.front()) &&
           llvm::all_of(call->arguments, isRepeatable);
  }
  if (const auto *name = dyn_cast<DeclRefExpr>(statement))
    return !name->getType().isVolatileQualified() && !isPackElement(*name->getDecl());
  const auto *unary = dyn_cast<UnaryOperator>(statement);
  const auto *binary = dyn_cast<BinaryOperator>(statement);
  bool plain =
      (unary && !unary->isIncrementDecrementOp()) || (binary && !binary->isAssignmentOp()) ||
      isa<ParenExpr, ImplicitCastExpr, MemberExpr, ArraySubscriptExpr, CXXThisExpr, IntegerLiteral>(
          statement);
  return plain && llvm::all_of(statement->children(), isRepeatable);
}

class Namer {
public:
  Namer(const ProgramIndex &index, const Expr &operand) : index(index), operand(operand) {}

  std::optional<OwnerName> name(const OwnerOrigin &origin) const {
    std::optional<std::string> text =
        origin.variable ? nameVariable(*origin.variable) : nameThis(origin.path);
    if (!text)
      return std::nullopt;
    StringRef separator = origin.variable ? "." : "->";
    for (const FieldDecl *field : origin.path) {
      if (!isAccessible(*field) || field->getType()->isReferenceType())
        return std::nullopt;
      if (!field->getName().empty())
        *text += (std::exchange(separator, ".") + field->getName()).str();
    }
    bool isVariable = origin.variable && origin.path.empty();
    return OwnerName{{*text, isVariable && origin.variable->getType()->isVariableArrayType()},
                     isVariable};
  }

  /// Only an expression that the operand itself is sure to evaluate is known to be valid.
  std::optional<OwnerName> name(const ComputedOwner &origin) const {
    for (const Stmt *outer = origin.expression; outer != &operand; outer = index.parentOf(*outer)) {
      const auto *binary = dyn_cast_or_null<BinaryOperator>(outer);
      if (!outer || isa<AbstractConditionalOperator, LambdaExpr, StmtExpr>(outer) ||
          (binary && !binary->isAdditiveOp()))
        return std::nullopt;
    }
    if (!origin.expression->getType()->isPointerType() && !origin.expression->isLValue())
      return std::nullopt;
    if (!isRepeatable(origin.expression))
      return std::nullopt;
    const Expr *written = origin.expression;
    if (const auto *arrow = dyn_cast<CXXOperatorCallExpr>(written);
        arrow && arrow->getOperator() == OO_Arrow)
      written = arrow->getArg(0);
    std::string text = printExpression(index.context(), *written);
    return OwnerName{{origin.expression->getType()->isPointerType() ? "*" + text : text}};
  }

private:
  /// The function around the operand, not counting lambdas.
  const FunctionDecl *outerFunction() const {
    const DeclContext *context = index.functionOf(operand);
    while (context && isLambdaCallOperator(context))
      context = context->getParent()->getParent();
    return dyn_cast_or_null<FunctionDecl>(context);
  }

  const CXXRecordDecl *enclosingClass() const {
    const auto *method = dyn_cast_or_null<CXXMethodDecl>(outerFunction());
    return method ? method->getParent() : nullptr;
  }

  bool isAccessible(const ValueDecl &member) const {
    return member.getAccess() == AS_public || member.getAccess() == AS_none ||
           declaresSameEntity(enclosingClass(), cast<Decl>(member.getDeclContext()));
  }

  std::optional<std::string> nameThis(ArrayRef<const FieldDecl *> path) const {
    const auto *method = dyn_cast_or_null<CXXMethodDecl>(outerFunction());
    if (!method || !method->isImplicitObjectMemberFunction())
      return std::nullopt;
    const Stmt *outer = &operand;
    // In a constructor's initialisers, the members may not exist yet.
    for (; outer != method->getBody(); outer = index.parentOf(*outer)) {
      const auto *lambda = dyn_cast_or_null<LambdaExpr>(outer);
      if (!outer ||
          (lambda && llvm::none_of(lambda->captures(), std::mem_fn(&LambdaCapture::capturesThis))))
        return std::nullopt;
    }
    if (path.empty())
      return "*this";
    // The origin may be the `this` of some other class's function.
    const auto *declaring = cast<CXXRecordDecl>(path.front()->getParent());
    if (declaring != method->getParent() && !method->getParent()->isDerivedFrom(declaring))
      return std::nullopt;
    return "this";
  }

  std::optional<std::string> nameVariable(const VarDecl &variable) const {
    if (!variable.getIdentifier() || variable.isImplicit())
      return std::nullopt;
    if (!variable.isLocalVarDeclOrParm())
      return nameGlobal(variable);
    if (!isInScope(variable) || isPackElement(variable) ||
        variable.getType().getNonReferenceType()->isIncompleteType())
      return std::nullopt;
    return variable.getNameAsString();
  }

  std::optional<std::string> nameGlobal(const VarDecl &variable) const {
    const SourceManager &sources = index.context().getSourceManager();
    bool declared = llvm::any_of(variable.redecls(), [&](const VarDecl *each) {
      return !each->isLocalExternDecl() && !each->getType()->isIncompleteType() &&
             sources.isBeforeInTranslationUnit(each->getLocation(), operand.getBeginLoc());
    });
    if (!declared || !isAccessible(variable) ||
        variable.getTemplateSpecializationKind() != TSK_Undeclared)
      return std::nullopt;
    PrintingPolicy policy = index.context().getPrintingPolicy();
    policy.SuppressUnwrittenScope = true;
    std::string text = "::";
    llvm::raw_string_ostream stream(text);
    variable.printQualifiedName(stream, policy);
    return text;
  }

  /// Looks the variable's name up as the compiler would, from the operand outwards.
  bool isInScope(const VarDecl &variable) const {
    DeclarationName name = variable.getDeclName();
    for (const Stmt *inner = &operand;;) {
      const Stmt *outer = index.parentOf(*inner);
      if (const FunctionDecl *function = index.functionOf(*inner);
          function && (!outer || function != index.functionOf(*outer)))
        for (const ParmVarDecl *parameter : function->parameters())
          if (parameter->getDeclName() == name)
            return parameter == &variable;
      // In its own initialiser a variable is not alive yet.
      if (!outer || (isa<DeclStmt>(outer) && declaredBy(outer, name)))
        return false;

      if (const auto *lambda = dyn_cast<LambdaExpr>(outer)) {
        const auto *capture = llvm::find_if(lambda->captures(), [&](const LambdaCapture &each) {
          return each.capturesVariable() && each.getCapturedVar()->getDeclName() == name;
        });
        if (capture == lambda->capture_end() ? variable.hasLocalStorage()
                                             : capture->getCapturedVar() != &variable)
          return false;
        if (variable.isInitCapture())
          return true;
      } else if (const auto *handler = dyn_cast<CXXCatchStmt>(outer)) {
        if (const VarDecl *caught = handler->getExceptionDecl();
            caught && caught->getDeclName() == name)
          return caught == &variable;
      } else {
        for (const Stmt *sibling : outer->children()) {
          if (sibling == inner)
            break;
          if (const NamedDecl *found = declaredBy(sibling, name))
            return found == &variable;
        }
      }
      inner = outer;
    }
  }

  const ProgramIndex &index;
  const Expr &operand;
};

/// A local reference may dangle. It does not while it is all that the pointer can point into.
bool mayDangle(const OwnerOrigin &owner, const Origins &origins) {
  if (!owner.variable || isa<ParmVarDecl>(owner.variable) ||
      !owner.variable->getType()->isReferenceType())
    return false;
  return origins.unknown || !origins.heap.empty() || !origins.computedOwners.empty() ||
         llvm::any_of(origins.owners,
                      [&](const OwnerOrigin &other) { return other.variable != owner.variable; });
}

} // namespace

std::vector<OwnerName> nameOwners(const ProgramIndex &index, const Origins &origins,
                                  const Expr &operand) {
  Namer namer(index, operand);
  std::vector<OwnerName> names;
  auto add = [&](std::optional<OwnerName> name) {
    if (name && std::ranges::find(names, name->owner, &OwnerName::owner) == names.end())
      names.push_back(std::move(*name));
  };
  for (const OwnerOrigin &owner : origins.owners)
    if (!mayDangle(owner, origins))
      add(namer.name(owner));
  for (const ComputedOwner &owner : origins.computedOwners)
    add(namer.name(owner));
  return names;
}

} // namespace memcuda
