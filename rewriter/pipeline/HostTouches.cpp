#include "rewriter/pipeline/HostTouches.h"

#include "rewriter/pipeline/Uses.h"
#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"
#include "rewriter/sites/Places.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace memcuda::pipelines {
namespace {

/// A reference cannot be bound to it.
bool lacksAddress(const FieldDecl &field) {
  return field.isBitField() || field.hasAttr<PackedAttr>() ||
         field.getParent()->hasAttr<PackedAttr>() ||
         field.getParent()->hasAttr<MaxFieldAlignmentAttr>();
}

const FieldDecl *fieldOf(const Stmt *expression) {
  const auto *member = dyn_cast_or_null<MemberExpr>(expression);
  return member ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr;
}

/// From `object` through the members that the code selects, as far as they have addresses.
const Expr *memberPath(const ProgramIndex &index, const Expr *object) {
  const Stmt *parent = index.parentOf(withWrappers(index, *object));
  const FieldDecl *field = fieldOf(parent);
  if (!field || lacksAddress(*field) || field->getType()->isReferenceType() ||
      field->isAnonymousStructOrUnion())
    return object;
  return memberPath(index, cast<Expr>(parent));
}

/// The text is used outside the code, where that code's `using` lines do not hold.
std::string textOf(const Expr &path, const ASTContext &context) {
  struct Qualifier : PrinterHelper {
    bool handledStmt(Stmt *part, raw_ostream &out) override {
      const auto *name = dyn_cast<DeclRefExpr>(part);
      if (!name || !name->getDecl()->getDeclContext()->getRedeclContext()->isFileContext() ||
          name->getDecl()->isLocalExternDecl() || name->hasExplicitTemplateArgs())
        return false;
      PrintingPolicy policy = name->getDecl()->getASTContext().getPrintingPolicy();
      policy.SuppressUnwrittenScope = true;
      name->getDecl()->printQualifiedName(out << "::", policy);
      return true;
    }
  } qualifier;
  std::string text;
  llvm::raw_string_ostream stream(text);
  path.printPretty(stream, &qualifier, context.getPrintingPolicy());
  return text;
}

/// Whether a library's function could reach the program's arrays through it.
bool leadsToData(const Expr &argument) {
  QualType type = argument.getType();
  if (isa<StringLiteral, CXXDefaultArgExpr>(argument.IgnoreParenImpCasts()) || isString(type))
    return false;
  if (type->isPointerType()) {
    const RecordDecl *record = type->getPointeeType()->getAsRecordDecl();
    return !record || record->getName() != "_IO_FILE";
  }
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return type->isArrayType() ||
         (record && (!isFromLibrary(*record) || holderOf(type) != Holder::None ||
                     record->getName() == "function"));
}

class TouchFinder {
public:
  TouchFinder(const ProgramIndex &index, bool entersLambdas, unsigned depth)
      : index(index), entersLambdas(entersLambdas), depth(depth) {}

  void visit(const Stmt *statement) {
    const auto *expression = dyn_cast_or_null<Expr>(statement);
    if (!statement || isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr>(statement) ||
        (expression && isConstant(*expression)))
      return;
    if (const auto *lambda = dyn_cast<LambdaExpr>(statement))
      return visitLambda(*lambda);
    if (const auto *declarations = dyn_cast<DeclStmt>(statement))
      declare(*declarations);
    if (const auto *handler = dyn_cast<CXXCatchStmt>(statement);
        handler && handler->getExceptionDecl())
      declared.insert(handler->getExceptionDecl());
    if (isa<CXXDeleteExpr, AtomicExpr, AsmStmt, CXXDefaultArgExpr>(statement))
      giveUp(*statement, "this expression");
    if (expression)
      visitExpression(*expression);
    for (const Stmt *child : statement->children())
      visit(child);
  }

  HostTouches found;

private:
  /// A directive's operands stand left of commas, where Clang ignores them.
  bool isConstant(const Expr &expression) const {
    return !splitAtComma(*expression.IgnoreImplicit()->IgnoreParens()) && expression.isPRValue() &&
           !expression.isInstantiationDependent() && !expression.getType().isNull() &&
           expression.getType()->isScalarType() && expression.isEvaluatable(index.context());
  }

  void declare(const DeclStmt &declarations) {
    for (const Decl *declaration : declarations.decls()) {
      declared.insert(declaration);
      if (const auto *decomposition = dyn_cast<DecompositionDecl>(declaration))
        declared.insert_range(decomposition->bindings());
    }
  }

  void visitLambda(const LambdaExpr &lambda) {
    for (const Expr *value : lambda.capture_inits())
      visit(value);
    if (entersLambdas && !lambda.isGenericLambda())
      visit(lambda.getBody());
  }

  void giveUp(const Stmt &statement, std::string what) {
    if (!found.opaque)
      found.opaque = {statement.getBeginLoc(), std::move(what)};
  }

  void visitExpression(const Expr &expression) {
    const auto *name = dyn_cast<DeclRefExpr>(&expression);
    const auto *member = dyn_cast<MemberExpr>(&expression);
    const FieldDecl *field = fieldOf(member);
    std::optional<Call> call = asCall(expression);
    if (const VarDecl *variable = variableNamedBy(expression)) {
      if (!name || name->isNonOdrUse() == NOUR_None)
        addVariable(expression, *variable);
    } else if (field && (member->isArrow() || field->getType()->isReferenceType())) {
      bool isOwn = isa<CXXThisExpr>(member->getBase()->IgnoreParenImpCasts()) &&
                   !field->getType()->isReferenceType() && !field->isAnonymousStructOrUnion();
      if (lacksAddress(*field) || field->isAnonymousStructOrUnion())
        giveUp(expression, "a member that has no address");
      else if (isOwn)
        addNamed(expression, nullptr);
      else
        addElement(expression);
    } else if (dereferencedBy(expression) || (call && returnsElement(*call)) ||
               (name && isa<BindingDecl>(name->getDecl()))) {
      addElement(expression);
    } else if (call) {
      visitCall(*call);
    } else if (isa<CallExpr>(expression) && !isa<CUDAKernelCallExpr>(expression)) {
      giveUp(expression, "a call through a pointer");
    }
  }

  void addVariable(const Expr &name, const VarDecl &variable) {
    const auto *owner = dyn_cast<FunctionDecl>(variable.getDeclContext());
    bool isInLambda = owner && variable.hasLocalStorage() && owner != home && home;
    if (declared.contains(&variable) || variable.getType().isConstQualified() ||
        isFromLibrary(variable) || isDeviceVariable(variable) || isPackElement(variable) ||
        (isInLambda && !owner->Encloses(home)))
      return;
    addNamed(name, &variable);
  }

  void addNamed(const Expr &root, const VarDecl *variable) {
    const Expr &path = *memberPath(index, &root);
    if (path.getType()->isIncompleteType())
      return;
    addArray(path);
    if (path.getType()->isArrayType())
      return;
    Use use = useOf(index, path);
    // Unless it runs here, what is done through an address is an access of its own.
    if (!entersLambdas && (use.isLent || use.kind > Use::Write))
      return;
    bool isContainer = holderOf(path.getType()) == Holder::Container;
    bool isWritten = use.kind != Use::Read && !path.getType().isConstQualified() &&
                     !(use.kind == Use::Bound && isContainer);
    std::optional<Call> call = callTaking(index, path);
    found.variables.push_back(
        {.declaration = variable,
         .object = {textOf(path, index.context()), isWritten},
         .isResized = isWritten && isContainer && !containerElement(path.getType()).isNull(),
         .isPassedOn = !call || !isFromLibrary(*call->callee)});
  }

  void addArray(const Expr &path) {
    bool isWritten = false;
    if (path.getType()->isConstantArrayType()) {
      isWritten = useOf(index, path).kind == Use::Write;
    } else if (holderOf(path.getType()) == Holder::Container) {
      std::optional<Call> call = callTaking(index, path);
      if (call && callsLibrary(*call, {"size", "length", "empty"}))
        return;
      if (call && returnsElement(*call))
        isWritten = useOf(index, *call->expression).kind == Use::Write;
      else if (call && callsLibrary(*call, {"data"}))
        isWritten = useOfAddress(index, *call->expression).kind == Use::Write;
    } else {
      return;
    }
    found.arrays.push_back({textOf(path, index.context()), isWritten});
  }

  void addElement(const Expr &root) {
    const Expr &path = *memberPath(index, &root);
    if (!path.getType()->isObjectType() || path.getType()->isArrayType() || !path.isLValue())
      return;
    if (Use use = useOf(index, path); !use.isLent && use.kind <= Use::Write)
      found.elements.push_back({path.getSourceRange(), use.kind == Use::Write});
  }

  void visitCall(const Call &call) {
    const FunctionDecl &callee = *call.callee;
    if (isa<CUDAKernelCallExpr>(call.expression) || callee.isTrivial() || isAccessor(call) ||
        &callee == index.context().getcudaConfigureCallDecl())
      return;
    bool isKnown = isFromLibrary(callee) ? isPlainLibraryCall(call) : addCallee(call);
    if (!isKnown)
      giveUp(*call.expression, "the call of '" + callee.getNameAsString() + "'");
  }

  static bool isPlainLibraryCall(const Call &call) {
    return !StringRef(call.callee->getNameAsString()).starts_with("cuda") &&
           !(call.object && leadsToData(*call.object)) &&
           llvm::none_of(call.arguments, [](const Expr *each) { return leadsToData(*each); });
  }

  /// Returns whether it touches only its own variables, its object, and its arguments. The last two
  /// count as used by the call itself.
  bool addCallee(const Call &call) {
    constexpr unsigned mostDepth = 4;
    const FunctionDecl *callee = call.callee->getDefinition();
    if (!callee || !index.knowsCodeOf(*callee) || depth == mostDepth)
      return false;
    TouchFinder inner(index, /*entersLambdas=*/true, depth + 1);
    inner.home = callee;
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(callee))
      for (const CXXCtorInitializer *initializer : constructor->inits())
        inner.visit(initializer->getInit());
    inner.visit(callee->getBody());
    bool keepsToItself = llvm::all_of(inner.found.variables, [&](const auto &each) {
      return !each.declaration || each.declaration->getDeclContext() == callee;
    });
    if (!keepsToItself || inner.found.opaque || !inner.found.elements.empty() ||
        llvm::any_of(inner.declared, [](const Decl *each) {
          return isa<VarDecl>(each) && !cast<VarDecl>(each)->hasLocalStorage();
        }))
      return false;
    if (!call.object || !call.object->getType()->isPointerType())
      return true;
    if (!isa<CXXThisExpr>(call.object->IgnoreParens()) && !isOwnClass(*call.object))
      return false;
    llvm::copy_if(inner.found.variables, std::back_inserter(found.variables),
                  [](const HostTouches::Variable &each) { return !each.declaration; });
    return true;
  }

  static bool isOwnClass(const Expr &object) {
    const auto *conversion = dyn_cast<ImplicitCastExpr>(&object);
    return conversion && conversion->getCastKind() == CK_NoOp &&
           isa<CXXThisExpr>(conversion->getSubExpr());
  }

  const ProgramIndex &index;
  const bool entersLambdas;
  const unsigned depth;
  llvm::DenseSet<const Decl *> declared;

public:
  /// The function whose code it is.
  const FunctionDecl *home = nullptr;
};

} // namespace

HostTouches findTouches(const ProgramIndex &index, const Stmt &code, bool runHere) {
  TouchFinder finder(index, runHere, 0);
  finder.home = index.functionOf(code);
  finder.visit(&code);
  return std::move(finder.found);
}

} // namespace memcuda::pipelines
