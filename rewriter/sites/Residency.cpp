#include "rewriter/sites/Residency.h"

#include "pragmas/Diagnostics.h"
#include "rewriter/sites/Afterwards.h"
#include "rewriter/sites/DeviceUses.h"
#include "rewriter/sites/KeptCalls.h"
#include "rewriter/sites/Library.h"
#include "rewriter/sites/SourceLines.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;

namespace memcuda {
namespace {

using Kind = ResidencyDirective::Kind;

/// The sub-statement with which `statement` ends, or null.
const Stmt *lastPartOf(const Stmt &statement) {
  if (const auto *choice = dyn_cast<IfStmt>(&statement))
    return choice->getElse() ? choice->getElse() : choice->getThen();
  if (!isa<ForStmt, CXXForRangeStmt, WhileStmt, SwitchStmt, SwitchCase, LabelStmt, AttributedStmt,
           CXXTryStmt, CXXCatchStmt>(statement))
    return nullptr;
  const Stmt *last = nullptr;
  for (const Stmt *child : statement.children())
    last = child;
  return last;
}

/// Clang leaves the `;` out of most statements' ranges, and a launch ends with injected tokens.
void findTail(const Stmt &body, ResidencyFacts &facts) {
  const Stmt *last = &body;
  while (const Stmt *inner = lastPartOf(*last))
    last = inner;
  facts.endsAtSemicolon = !isa<CompoundStmt>(last);
  if (const auto *loop = dyn_cast<DoStmt>(last))
    facts.tail = loop->getWhileLoc();
  else
    facts.tail = facts.endsAtSemicolon ? last->getBeginLoc() : last->getEndLoc();
}

/// The reader has checked this too, but does not see through labels and attributes.
bool standsInBlock(const ProgramIndex &index, const Stmt &statement) {
  const Stmt *parent = index.parentOf(statement);
  while (isa_and_nonnull<SwitchCase, LabelStmt, AttributedStmt>(parent))
    parent = index.parentOf(*parent);
  return isa_and_nonnull<CompoundStmt>(parent);
}

/// Says why Clang made no statement of a directive, unless Clang has said so.
void reportLostDirective(const ProgramIndex &index, const ResidencyDirective &directive,
                         bool clangFailed) {
  const FunctionDecl *function = index.functionAt(directive.location);
  if (!function || (checkHostCode(directive, directive.name, *function) && !clangFailed))
    reportMisplaced(index.context().getDiagnostics(), directive);
}

/// The directive in each instantiation. Stops at the first with errors, which the others would
/// repeat.
std::vector<TracedDirective> checkInstances(const ProgramIndex &index, ResidencyFacts &result) {
  const ResidencyDirective &directive = *result.directive;
  DiagnosticsEngine &diagnostics = index.context().getDiagnostics();
  std::vector<TracedDirective> instances;
  for (const Stmt *whole : index.statementsOf(directive)) {
    const FunctionDecl *function = index.functionOf(*whole);
    if (!function) {
      reportMisplaced(diagnostics, directive);
      return {};
    }
    if (!directive.takesStatement() && !standsInBlock(index, *whole)) {
      reportUnbraced(diagnostics, directive);
      return {};
    }
    TracedDirective instance{*index.asResidency(*whole)};
    std::optional<std::vector<const Expr *>> bases = checkResidency(instance.statement, *function);
    if (!bases) {
      // Clang holds back the errors of code that it takes for device code.
      if (!diagnostics.hasErrorOccurred())
        reportErrorIn(*function, directive.location, "this directive is not valid host code");
      return {};
    }
    // An instantiation lacks the branches that `if constexpr` discards, so the text comes first.
    if (instance.statement.body && result.tail.isInvalid())
      findTail(*instance.statement.body, result);
    if (function->isDependentContext())
      continue;
    for (const Expr *base : *bases) {
      if ((directive.keeps() || directive.isOfPipeline()) && base->IgnoreImplicit()->isPRValue() &&
          llvm::is_contained({Holder::Container, Holder::Inline}, holderOf(base->getType())))
        reportErrorIn(*function, base->getBeginLoc(),
                      "this container is a temporary, but kept data must stay allocated");
      instance.sections.push_back({base, traceElements(index, *base)});
    }
    instances.push_back(std::move(instance));
  }
  return instances;
}

} // namespace

std::vector<TracedDirective> analyzeResidency(const ProgramIndex &index,
                                              const std::deque<ResidencyDirective> &directives,
                                              CanEdit canEdit, bool clangFailed, HostFacts &facts) {
  std::vector<std::vector<TracedDirective>> instancesOf;
  std::vector<TracedDirective> all;
  for (const ResidencyDirective &directive : directives) {
    if (index.statementsOf(directive).empty())
      reportLostDirective(index, directive, clangFailed);
    facts.residency.push_back(
        {&directive, sourceLineOf(index.context().getSourceManager(), directive.location)});
    instancesOf.push_back(checkInstances(index, facts.residency.back()));
    llvm::append_range(all, instancesOf.back());
  }

  for (const auto &[position, result, instances] : llvm::enumerate(facts.residency, instancesOf)) {
    const ResidencyDirective &directive = *result.directive;
    result.isInstantiated = !instances.empty();
    AllocationFinder finder(index, canEdit, facts);
    for (const auto &[number, section] : llvm::enumerate(directive.sections)) {
      std::vector<const TracedPointer *> bases;
      bases.reserve(instances.size());
      for (const TracedDirective &instance : instances)
        bases.push_back(&instance.sections[number]);
      result.sections.push_back(
          finder.describeSection(section, bases, directive.keeps() || directive.isOfPipeline()));
    }
    if (directive.kind == Kind::UseDevice)
      result.accesses = findDeviceAccesses(index, instances, all);
    for (const auto &[number, access] : llvm::enumerate(result.accesses))
      access.name = llvm::formatv("memcudaDevice{0}_{1}", position, number);
    result.unreadAfterwards =
        directive.kind == Kind::Data && llvm::all_of(instances, [&](const TracedDirective &region) {
          return isUnreadAfterwards(index, region, all);
        });
  }
  facts.keptCalls = findKeptCalls(index, all);
  return all;
}

const Section *findKeptSection(const ProgramIndex &index, ArrayRef<TracedDirective> directives,
                               const Stmt &launch, const Origins &pointer) {
  for (const TracedDirective &traced : llvm::reverse(directives)) {
    const ResidencyDirective &directive = *traced.statement.directive;
    const auto section = llvm::find_if(
        traced.sections, [&](const TracedPointer &base) { return base.origins.meets(pointer); });
    if (!directive.keeps() || section == traced.sections.end())
      continue;
    if (directive.kind == Kind::Map || index.mayRunWithin(*traced.statement.whole, launch))
      return &directive.sections[section - traced.sections.begin()];
  }
  return nullptr;
}

std::string findShortLivedOwner(const ProgramIndex &index, ArrayRef<TracedDirective> directives,
                                const Stmt &launch, const Origins &pointer) {
  const SourceManager &sources = index.context().getSourceManager();
  const Stmt *region = nullptr;
  for (const TracedDirective &traced : directives)
    if (traced.statement.directive->kind == Kind::Tasks &&
        index.encloses(*traced.statement.whole, launch))
      region = traced.statement.whole;
  // Any directive that names the data waits for its tasks.
  auto waitsForIt = [&](const TracedDirective &traced) {
    return index.mayRunWithin(*region, *traced.statement.whole) &&
           (traced.statement.directive->kind == Kind::Tasks
                ? traced.statement.whole != region
                : llvm::any_of(traced.sections, [&](const TracedPointer &section) {
                    return section.origins.meets(pointer);
                  }));
  };
  if (!region || llvm::any_of(directives, waitsForIt))
    return {};
  for (const OwnerOrigin &owner : pointer.owners)
    if (const VarDecl *variable = owner.variable;
        variable && variable->hasLocalStorage() && !variable->getType()->isReferenceType() &&
        !variable->getType()->isPointerType() &&
        sources.isPointWithin(variable->getLocation(), region->getBeginLoc(), launch.getEndLoc()))
      return variable->getNameAsString();
  return {};
}

void renameCaptures(HostFacts &facts) {
  for (CaptureList &list : facts.captureLists) {
    SmallVector<StringRef> names = llvm::to_vector(llvm::split(list.names, ", "));
    for (const ResidencyFacts &directive : facts.residency)
      for (const DeviceAccess &access : directive.accesses)
        if (!access.variable.empty() && llvm::is_contained(access.closures, list.bracket))
          llvm::replace(names, StringRef(access.variable), StringRef(access.name));
    list.names = llvm::join(names, ", ");
  }
}

} // namespace memcuda
