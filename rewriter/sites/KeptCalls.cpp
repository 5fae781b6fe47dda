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
  if (call.callee->isExternC())
    return kind.Cases({"memcpy", "memmove"}, Kind::CopyBytes)
        .Case("memset", Kind::SetBytes)
        .Default(std::nullopt);
  if (!call.callee->isInStdNamespace())
    return std::nullopt;
  return kind.Case("copy", Kind::Copy)
      .Case("copy_n", Kind::CopyN)
      .Case("fill", Kind::Fill)
      .Case("fill_n", Kind::FillN)
      .Default(std::nullopt);
}

/// An execution policy may come before the other arguments.
const Expr *targetOf(const Call &call, Kind kind) {
  return kind == Kind::Copy || kind == Kind::CopyN ? call.arguments.back()
                                                   : call.arguments.take_back(3).front();
}

class CallFinder {
public:
  explicit CallFinder(const ProgramIndex &index) : index(index) {}

  void addRegion(const Stmt &body, ArrayRef<TracedDirective> directives) {
    calls.clear();
    updated.clear();
    walk(&body);
    for (const TracedDirective &other : directives)
      for (const auto &[section, base] :
           llvm::zip_equal(other.statement.directive->sections, other.sections))
        if (section.intent == Intent::Device && index.mayRunWithin(body, *base.operand))
          updated.push_back(base.origins);
    for (const auto &[location, target] : calls)
      written[location].rewritten->onHost |= isUpdated(*target);
  }

  std::vector<KeptCall> finish() const {
    std::vector<KeptCall> found;
    for (const auto &[location, call] : written) {
      if (call.mayReachKeptData && call.callsAnother)
        reportError(index.context().getDiagnostics(), location,
                    "this is 'std::" + call.rewritten->name +
                        "' in only some instantiations, so it cannot be made to act on kept data; "
                        "write 'std::' before it, or move it out of the region");
      else if (call.mayReachKeptData)
        found.push_back(*call.rewritten);
    }
    return found;
  }

private:
  bool isUpdated(const Expr &target) const {
    if (updated.empty())
      return false;
    Origins origins = traceElements(index, *target.IgnoreParenImpCasts());
    return llvm::any_of(updated, [&](const Origins &section) {
      return section.meets(origins) || section.unknown || origins.unknown;
    });
  }

  void walk(const Stmt *statement) {
    if (const auto *lambda = dyn_cast<LambdaExpr>(statement); lambda && isDeviceLambda(*lambda))
      return;
    // A stage's sections bring its data to the host.
    if (std::optional<ResidencyStatement> directive = index.asResidency(*statement);
        directive && directive->directive->isOfPipeline())
      return;
    if (std::optional<Call> call = asCall(*statement); call && isa<CallExpr>(statement))
      visit(*call);
    for (const Stmt *part : index.evaluatedParts(*statement))
      walk(part);
  }

  void visit(const Call &call) {
    const auto *name =
        dyn_cast<DeclRefExpr>(cast<CallExpr>(call.expression)->getCallee()->IgnoreParenImpCasts());
    if (!name || isa<CXXOperatorCallExpr>(call.expression))
      return;
    if (call.callee->getIdentifier() && call.callee->getName() == "update_device" &&
        !call.arguments.empty())
      updated.push_back(traceValue(index, *call.arguments.front(), {}));
    WrittenCall &entry = written[name->getBeginLoc()];
    std::optional<Kind> kind = kindOf(call);
    if (!kind) {
      entry.callsAnother = true;
      return;
    }
    calls.emplace_back(name->getBeginLoc(), targetOf(call, *kind));
    if (!entry.rewritten)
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
  // For the region in hand: its calls with their targets, and what `update device` names in it.
  std::vector<std::pair<SourceLocation, const Expr *>> calls;
  std::vector<Origins> updated;
};

} // namespace

std::vector<KeptCall> findKeptCalls(const ProgramIndex &index,
                                    ArrayRef<TracedDirective> directives) {
  CallFinder finder(index);
  for (const TracedDirective &directive : directives)
    if (directive.statement.directive->actsOnCopies())
      finder.addRegion(*directive.statement.body, directives);
  return finder.finish();
}

} // namespace memcuda
