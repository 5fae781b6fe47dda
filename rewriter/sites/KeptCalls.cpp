#include "rewriter/sites/KeptCalls.h"

#include "pragmas/Diagnostics.h"
#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"
#include "rewriter/sites/Places.h"
#include "rewriter/sites/SourceLines.h"

#include "clang/AST/ASTContext.h"
#include "llvm/ADT/MapVector.h"

using namespace clang;

namespace memcuda {
namespace {

using Kind = KeptCall::Kind;

/// Where a call's name is written once, for all the instantiations that have it.
struct WrittenCall {
  std::optional<KeptCall> rewritten;
  bool mayReachKeptData = false;
  /// Some instantiation calls another function of that name.
  bool callsAnother = false;
};

std::optional<Kind> kindOf(const Call &call) {
  if (call.object || !call.callee->getIdentifier() || !isFromLibrary(*call.callee))
    return std::nullopt;
  StringRef name = call.callee->getName();
  name.consume_front("__builtin_");
  llvm::StringSwitch<std::optional<Kind>> kind(name);
  if (!call.callee->isInStdNamespace())
    return kind.Cases({"memcpy", "memmove"}, Kind::CopyBytes)
        .Case("memset", Kind::SetBytes)
        .Default(std::nullopt);
  return kind.Case("copy", Kind::Copy)
      .Case("copy_n", Kind::CopyN)
      .Case("fill", Kind::Fill)
      .Case("fill_n", Kind::FillN)
      .Default(std::nullopt);
}

class CallFinder {
public:
  explicit CallFinder(const ProgramIndex &index) : index(index) {}

  void walk(const Stmt *statement) {
    if (const auto *lambda = dyn_cast<LambdaExpr>(statement); lambda && isDeviceLambda(*lambda))
      return;
    if (std::optional<Call> call = asCall(*statement); call && isa<CallExpr>(statement))
      visit(*call);
    for (const Stmt *part : index.evaluatedParts(*statement))
      walk(part);
  }

  std::vector<KeptCall> finish() const {
    std::vector<KeptCall> calls;
    for (const auto &[location, call] : written) {
      if (call.mayReachKeptData && call.callsAnother)
        reportError(index.context().getDiagnostics(), location,
                    "this is 'std::" + call.rewritten->name +
                        "' in only some instantiations, so it cannot be made to act on kept data; "
                        "write 'std::' before it, or move it out of the region");
      else if (call.mayReachKeptData)
        calls.push_back(*call.rewritten);
    }
    return calls;
  }

private:
  void visit(const Call &call) {
    const auto *name =
        dyn_cast<DeclRefExpr>(cast<CallExpr>(call.expression)->getCallee()->IgnoreParenImpCasts());
    if (!name || isa<CXXOperatorCallExpr>(call.expression))
      return;
    WrittenCall &entry = written[name->getBeginLoc()];
    std::optional<Kind> kind = kindOf(call);
    if (!kind) {
      entry.callsAnother = true;
      return;
    }
    entry.rewritten = {*kind, name->getSourceRange(), call.callee->getName(),
                       sourceLineOf(index.context().getSourceManager(), name->getBeginLoc())};
    entry.mayReachKeptData |= llvm::any_of(call.arguments, [&](const Expr *argument) {
      return !argument->getType()->isArithmeticType() && !isPrivateAddress(*argument);
    });
  }

  /// Whether `pointer` is into a literal, or a local variable that no directive can have kept.
  bool isPrivateAddress(const Expr &pointer) const {
    const Expr *object = pointer.IgnoreParenCasts();
    if (const auto *address = dyn_cast<UnaryOperator>(object);
        address && address->getOpcode() == UO_AddrOf)
      object = address->getSubExpr()->IgnoreParens();
    else if (!object->getType()->isArrayType())
      return false;
    const VarDecl *variable = variableNamedBy(*object);
    if (!variable || !variable->hasLocalStorage() || variable->getType()->isReferenceType())
      return isa<StringLiteral>(object);
    return llvm::all_of(index.usesOf(*variable),
                        [&](const Expr *use) { return staysPrivate(*use); });
  }

  bool staysPrivate(const Expr &use) const {
    const Expr &part = selectedPart(index, use);
    const Stmt *user = index.parentOf(part);
    if (const Expr *address = addressTaken(index, part)) {
      for (user = index.parentOf(*address); isa_and_nonnull<CastExpr, ParenExpr>(user);)
        user = index.parentOf(*user);
      std::optional<Call> call = user ? asCall(*user) : std::nullopt;
      // These return their first argument.
      return call && kindOf(*call) && isDiscarded(*call->expression);
    }
    const auto *conversion = dyn_cast_or_null<CastExpr>(user);
    const auto *binary = dyn_cast_or_null<BinaryOperator>(user);
    return isa_and_nonnull<UnaryExprOrTypeTraitExpr>(user) ||
           (conversion && conversion->getCastKind() == CK_LValueToRValue) ||
           (binary && binary->isAssignmentOp() && isDiscarded(*binary));
  }

  bool isDiscarded(const Expr &expression) const {
    return !isa_and_nonnull<Expr, DeclStmt, ReturnStmt>(index.parentOf(expression));
  }

  const ProgramIndex &index;
  llvm::MapVector<SourceLocation, WrittenCall> written;
};

} // namespace

std::vector<KeptCall> findKeptCalls(const ProgramIndex &index,
                                    ArrayRef<TracedDirective> directives) {
  CallFinder finder(index);
  for (const TracedDirective &directive : directives)
    if (directive.statement.directive->kind == ResidencyDirective::Kind::Data)
      finder.walk(directive.statement.body);
  return finder.finish();
}

} // namespace memcuda
