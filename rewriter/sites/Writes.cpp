#include "rewriter/sites/Writes.h"

#include "rewriter/sites/Library.h"

#include <set>

using namespace clang;

namespace memcuda {
namespace {

using Path = ArrayRef<const FieldDecl *>;

/// Climbs from each use of an object to whatever consumes it. In every function here, `path`
/// leads from the object in hand to the pointer of interest.
class WriteFinder {
public:
  explicit WriteFinder(const ProgramIndex &index) : index(index) {}

  void followUses(const ValueDecl &object, Path path) {
    if (seen.emplace(&object, path.size()).second)
      for (const Expr *use : index.usesOf(object))
        followObject(*use, path);
  }

  Writes writes;

private:
  void escape() { writes.escapes = true; }
  void copy(const Expr *source, Path path) { writes.copies.push_back({source, FieldPath(path)}); }

  void followObject(const Expr &object, Path path) {
    if (object.getType().isConstQualified())
      return;
    if (const ValueDecl *reference = index.initializedBy(object))
      return isa<VarDecl>(reference) && !isa<DecompositionDecl>(reference)
                 ? followUses(*reference, path)
                 : escape();
    const Stmt *parent = index.parentOf(object);
    if (!parent || isa<ReturnStmt, AsmStmt>(parent))
      return escape();
    // The uses inside a lambda are followed on their own.
    if (!isa<Expr>(parent) || isa<LambdaExpr, UnaryExprOrTypeTraitExpr>(parent))
      return;

    const auto &user = *cast<Expr>(parent);
    if (isa<ParenExpr, FullExpr, AbstractConditionalOperator>(user))
      return followObject(user, path);
    if (const auto *conversion = dyn_cast<CastExpr>(&user)) {
      if (conversion->getCastKind() == CK_ArrayToPointerDecay)
        followAddress(user, path);
      else if (user.isGLValue())
        followObject(user, path);
    } else if (const auto *member = dyn_cast<MemberExpr>(&user)) {
      followMember(*member, path);
    } else if (const auto *binary = dyn_cast<BinaryOperator>(&user)) {
      if (binary->getOpcode() == BO_Assign)
        copy(binary->getRHS(), path);
      if (binary->isAssignmentOp() || (binary->isCommaOp() && binary->getRHS() == &object))
        followObject(user, path);
    } else if (const auto *unary = dyn_cast<UnaryOperator>(&user)) {
      if (unary->getOpcode() == UO_AddrOf)
        followAddress(user, path);
      else if (user.isGLValue())
        followObject(user, path);
    } else if (std::optional<Call> call = asCall(user)) {
      call->object == &object ? followMethod(*call, path) : followArgument(*call, object, path);
    } else {
      escape();
    }
  }

  void followMember(const MemberExpr &member, Path path) {
    if (const auto *field = dyn_cast<FieldDecl>(member.getMemberDecl())) {
      if (!path.empty() && field == path.front())
        followObject(member, path.drop_front());
      else if (field->getParent()->isUnion())
        escape();
    } else if (isa<CXXMethodDecl>(member.getMemberDecl())) {
      const Stmt *parent = index.parentOf(member);
      std::optional<Call> call = parent ? asCall(*parent) : std::nullopt;
      call ? followMethod(*call, path) : escape();
    }
  }

  static bool isPlainCopy(const Call &call) {
    const auto *method = dyn_cast<CXXMethodDecl>(call.callee);
    const auto *constructor = dyn_cast<CXXConstructorDecl>(call.callee);
    if (!method || !(constructor ? constructor->isCopyOrMoveConstructor()
                                 : method->getOverloadedOperator() == OO_Equal))
      return false;
    return method->isDefaulted() ||
           holderOf(method->getFunctionObjectParameterType()) == Holder::Pointer;
  }

  void followMethod(const Call &call, Path path) {
    if (isPlainCopy(call) || (callsLibrary(call, {"reset", "swap"}) && !call.arguments.empty()))
      copy(call.arguments.front(), path);
    else if (holderCalled(call) != Holder::Pointer && !isa<CXXDestructorDecl>(call.callee))
      escape();
  }

  /// The parameter that `argument` initialises, if the code that uses it can be seen.
  const ParmVarDecl *visibleParameter(const Call &call, const Expr &argument) const {
    const FunctionDecl *definition = call.callee->getDefinition();
    if (!definition || !index.knowsCodeOf(*definition))
      return nullptr;
    size_t position = llvm::find(call.arguments, &argument) - call.arguments.begin();
    return position < definition->getNumParams() ? definition->getParamDecl(position) : nullptr;
  }

  void followArgument(const Call &call, const Expr &argument, Path path) {
    if (isPlainCopy(call))
      return;
    if (forwardsArgument(call))
      return followObject(*call.expression, path);
    if (callsLibrary(call, {"swap", "exchange"})) {
      for (const Expr *other :
           llvm::concat<const Expr *const>(call.arguments, ArrayRef(call.object)))
        if (other && other != &argument)
          copy(other, path);
    } else if (const ParmVarDecl *parameter = visibleParameter(call, argument)) {
      followUses(*parameter, path);
    } else {
      escape();
    }
  }

  /// `address` points to the object.
  void followAddress(const Expr &address, Path path) {
    QualType pointee = address.getType()->getPointeeType();
    if (address.getType()->isBooleanType() || (!pointee.isNull() && pointee.isConstQualified()))
      return;
    const auto *user = dyn_cast_or_null<Expr>(index.parentOf(address));
    if (!user || pointee.isNull())
      return escape();
    const auto *unary = dyn_cast<UnaryOperator>(user);
    const auto *binary = dyn_cast<BinaryOperator>(user);
    if (isa<ParenExpr, CastExpr>(user) || (binary && binary->isAdditiveOp()))
      return followAddress(*user, path);
    if (isa<ArraySubscriptExpr>(user) || (unary && unary->getOpcode() == UO_Deref))
      return followObject(*user, path);
    if (const auto *member = dyn_cast<MemberExpr>(user))
      return followMember(*member, path);
    if (binary && binary->isComparisonOp())
      return;

    std::optional<Call> call = asCall(*user);
    if (call && (allocatesOnDevice(*call) || storedBlock(*call)))
      return writes.allocations.push_back(*call);
    const ParmVarDecl *parameter = call ? visibleParameter(*call, address) : nullptr;
    if (!parameter || !parameter->getType()->isPointerType())
      return escape();
    if (seen.emplace(parameter, path.size()).second)
      for (const Expr *use : index.usesOf(*parameter))
        followAddress(*use, path);
  }

  const ProgramIndex &index;
  std::set<std::pair<const ValueDecl *, size_t>> seen;
};

} // namespace

Writes findWrites(const ProgramIndex &index, const ValueDecl &holder, Path path) {
  WriteFinder finder(index);
  finder.followUses(holder, path);
  return std::move(finder.writes);
}

} // namespace memcuda
