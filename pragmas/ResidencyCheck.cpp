#include "pragmas/ResidencyCheck.h"

#include "pragmas/Diagnostics.h"
#include "pragmas/LaunchCheck.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda {
namespace {

/// The rewritten statement begins by constructing an object, which no jump may bypass.
class JumpCheck {
public:
  JumpCheck(const ResidencyStatement &region, const FunctionDecl &function)
      : region(region), function(function) {}

  bool run() {
    collect(region.body, /*inSwitch=*/false);
    if (!labels.empty())
      findJumps(function.getBody(), /*inside=*/false);
    return !failed;
  }

private:
  void collect(const Stmt *statement, bool inSwitch) {
    if (!statement || isa<LambdaExpr>(statement))
      return;
    if (isa<SwitchCase>(statement) && !inSwitch)
      error(*statement, "a 'switch' cannot jump into");
    if (isa<IndirectGotoStmt>(statement))
      error(*statement, "a computed 'goto' cannot be used in");
    if (const auto *label = dyn_cast<LabelStmt>(statement))
      labels.insert(label->getDecl());
    for (const Stmt *child : statement->children())
      collect(child, inSwitch || isa<SwitchStmt>(statement));
  }

  void findJumps(const Stmt *statement, bool inside) {
    if (!statement)
      return;
    const auto *jump = dyn_cast<GotoStmt>(statement);
    const auto *address = dyn_cast<AddrLabelExpr>(statement);
    if ((jump && !inside && labels.contains(jump->getLabel())) ||
        (address && labels.contains(address->getLabel())))
      error(*statement, "a 'goto' cannot jump into");
    for (const Stmt *child : statement->children())
      findJumps(child, inside || statement == region.whole);
  }

  void error(const Stmt &jump, StringRef problem) {
    reportErrorIn(function, jump.getBeginLoc(),
                  problem + " the statement of " + quotedDirective(region.directive->name));
    reportNote(function.getASTContext().getDiagnostics(), region.directive->location,
               "the directive is here");
    failed = true;
  }

  const ResidencyStatement &region;
  const FunctionDecl &function;
  llvm::SmallPtrSet<const LabelDecl *, 4> labels;
  bool failed = false;
};

/// The first use of `blockIdx` or one of its kin, or null.
const DeclRefExpr *findBuiltInVariable(const Stmt *statement) {
  if (!statement)
    return nullptr;
  if (const auto *name = dyn_cast<DeclRefExpr>(statement))
    if (const CXXRecordDecl *type = name->getType()->getAsCXXRecordDecl();
        type && type->getName().starts_with("__cuda_builtin_"))
      return name;
  if (const auto *opaque = dyn_cast<OpaqueValueExpr>(statement))
    return findBuiltInVariable(opaque->getSourceExpr());
  for (const Stmt *child : statement->children())
    if (const DeclRefExpr *found = findBuiltInVariable(child))
      return found;
  return nullptr;
}

} // namespace

std::optional<ResidencyStatement> asResidency(const Stmt &statement,
                                              const std::deque<ResidencyDirective> &directives) {
  const auto *injected = dyn_cast<IfStmt>(&statement);
  if (!injected || injected->getIfLoc() != injected->getElseLoc())
    return std::nullopt;
  for (const ResidencyDirective &directive : directives)
    if (directive.extent.getBegin() == injected->getIfLoc())
      return ResidencyStatement{&directive, injected, injected->getCond(),
                                directive.takesStatement() ? injected->getElse() : nullptr};
  return std::nullopt;
}

std::optional<std::vector<const Expr *>> checkResidency(const ResidencyStatement &statement,
                                                        const FunctionDecl &function) {
  const ResidencyDirective &directive = *statement.directive;
  if (!checkHostCode(directive, directive.name, function))
    return std::nullopt;
  if (const DeclRefExpr *variable = findBuiltInVariable(statement.operands)) {
    reportErrorIn(function, variable->getLocation(),
                  "'" + variable->getDecl()->getName() + "' has no value in a section of '" +
                      directive.name + "'; only a launch has blocks and threads");
    return std::nullopt;
  }
  if (directive.takesStatement()) {
    if (!statement.body || !JumpCheck(statement, function).run())
      return std::nullopt;
    if (isa<DeclStmt>(statement.body->stripLabelLikeStatements())) {
      reportErrorIn(function, directive.location,
                    quotedDirective(directive.name) +
                        " cannot apply to a declaration; put braces around the statements that it "
                        "is for, or declare the variable before it");
      return std::nullopt;
    }
  }
  return checkSections(directive.sections, *statement.operands, function);
}

} // namespace memcuda
