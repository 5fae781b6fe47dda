#include "rewriter/sites/HostAnalysis.h"

#include "pragmas/Diagnostics.h"
#include "rewriter/pipeline/Pipelines.h"
#include "rewriter/sites/Captures.h"
#include "rewriter/sites/PinnedAllocations.h"
#include "rewriter/sites/Residency.h"
#include "rewriter/sites/SiteBounds.h"
#include "rewriter/sites/SourceLines.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda {
namespace {

/// Says why Clang made no statement of a directive, unless Clang has said so.
void reportLostDirective(const ProgramIndex &index, const LaunchDirective &directive,
                         bool clangFailed) {
  const FunctionDecl *function = index.functionAt(directive.location);
  if (function && (!checkHostCode(directive, "launch", *function) || clangFailed))
    return;
  reportMissingLaunch(index.context().getDiagnostics(), directive.location);
}

void readConfiguration(const CallExpr &configuration, LaunchFacts &facts) {
  auto isWritten = [&](unsigned index) {
    return index < configuration.getNumArgs() &&
           !isa<CXXDefaultArgExpr>(configuration.getArg(index));
  };
  facts.hasSharedBytes = isWritten(2);
  if (isWritten(3))
    facts.stream = configuration.getArg(3)->getBeginLoc();
  facts.configurationEnd = configuration.getRParenLoc();
}

/// The launch in each instantiation. Stops at the first with errors, which the others would repeat.
std::vector<CheckedLaunch> checkInstances(const ProgramIndex &index, LaunchFacts &facts) {
  DiagnosticsEngine &diagnostics = index.context().getDiagnostics();
  std::vector<CheckedLaunch> instances;
  for (const Stmt *statement : index.statementsOf(*facts.directive)) {
    const FunctionDecl *function = index.functionOf(*statement);
    if (!function) {
      reportMissingLaunch(diagnostics, facts.directive->location);
      return {};
    }
    std::optional<CheckedLaunch> launch =
        checkLaunch(*facts.directive, *splitAtComma(*statement), *function);
    if (!launch) {
      // Clang holds back the errors of code that it takes for device code.
      if (!diagnostics.hasErrorOccurred())
        reportErrorIn(*function, facts.directive->location,
                      "this launch or its clauses are not valid host code");
      return {};
    }
    readConfiguration(*launch->call->getConfig(), facts);
    if (!function->isDependentContext())
      instances.push_back(std::move(*launch));
  }
  return instances;
}

} // namespace

HostFacts analyzeHost(ASTContext &context, const DirectiveReader &directives, CanEdit canEdit) {
  bool clangFailed = context.getDiagnostics().hasErrorOccurred();
  ProgramIndex index(context, directives);
  HostFacts facts;
  std::vector<TracedDirective> residency =
      analyzeResidency(index, directives.residency(), canEdit, clangFailed, facts);
  for (const PinnedDirective &directive : directives.pinned())
    findPinnedAllocations(index, directive, clangFailed, facts);

  CaptureLists captures;
  for (const LaunchDirective &directive : directives.launches()) {
    if (index.statementsOf(directive).empty())
      reportLostDirective(index, directive, clangFailed);
    LaunchFacts launch{&directive};
    launch.site.where = sourceLineOf(context.getSourceManager(), directive.statement);
    launch.site.onCpu = directive.placement == Placement::Cpu;
    launch.site.tunes = directive.tunes;
    launch.site.hasFilter = directive.filter.has_value();
    launch.site.isAutomatic = directive.isAutomatic();
    std::vector<CheckedLaunch> instances = checkInstances(index, launch);
    for (const CheckedLaunch &instance : instances)
      captures.add(*instance.call);
    boundPointers(index, instances, residency, canEdit, launch, facts);
    facts.launches.push_back(std::move(launch));
  }
  analyzePipelines(index, residency, canEdit, facts);
  facts.captureLists = captures.finish(context.getDiagnostics(), canEdit);
  renameCaptures(facts);
  return facts;
}

} // namespace memcuda
