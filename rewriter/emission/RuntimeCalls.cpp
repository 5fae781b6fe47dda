#include "rewriter/emission/RuntimeCalls.h"

#include "pragmas/DirectiveParser.h"
#include "rewriter/emission/AbiText.h"
#include "rewriter/emission/Literals.h"
#include "rewriter/emission/PipelineCalls.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;
using llvm::StringRef;

namespace memcuda {
namespace {

/// A lambda that takes a Block.
std::string blockLambda(const BlockVariables &variables, StringRef result) {
  std::string declarations;
  if (variables.blockIdx)
    declarations += "const auto blockIdx = memcudaBlock.index.as<::uint3>(); ";
  if (variables.blockDim)
    declarations += "const auto blockDim = memcudaBlock.size.as<::dim3>(); ";
  if (variables.gridDim)
    declarations += "const auto gridDim = memcudaBlock.grid.as<::dim3>(); ";
  return formatv("[&](const {0} &{1}) {{ {2}return {3}; }", abiName("Block"),
                 variables.any() ? "memcudaBlock" : "", declarations, result);
}

std::string perBlock(const BlockVariables &variables, const std::string &operands) {
  return abiName("perBlock(") + blockLambda(variables, abiName("sectionOf(") + operands + ")") +
         ")";
}

StringRef clauseName(Intent intent) {
  if (intent == Intent::InOut)
    return "inout";
  return intent == Intent::In ? "in" : "out";
}

std::string launchObject(const LaunchFacts &launch, const abi::SourceLine &where,
                         const TokenStream &stream) {
  const LaunchDirective &directive = *launch.directive;
  std::string text = formatv("{0}({1})", abiName("Launch"), siteText(where, directive.kernelText));
  if (directive.placement != Placement::Auto)
    text += formatv(".device({0}::{1})", abiName("Placement"),
                    directive.placement == Placement::Gpu ? "Gpu" : "Cpu");
  if (directive.isAutomatic())
    text += ".automatic()";
  if (directive.async)
    text += ".async()";
  if (directive.tunes)
    text += ".tune()";
  for (const auto &[section, facts] : llvm::zip_equal(directive.sections, launch.sections)) {
    std::string operands = sectionOperands(section, facts, stream);
    text += formatv(".{0}({1}, {2})", clauseName(section.intent), stringLiteral(section.text),
                    section.isPerBlock() ? perBlock(section.blockVariables, operands) : operands);
  }
  if (const std::optional<FilterClause> &filter = directive.filter)
    text += formatv(".filter({0})", blockLambda(filter->blockVariables,
                                                "static_cast<bool>(" +
                                                    stream.spell(filter->condition.tokens) + ")"));
  for (const auto &[parameter, candidates] : launch.parameters)
    text += candidateCalls(candidates, std::to_string(parameter));
  return text;
}

void rewriteLaunch(const LaunchFacts &launch, const abi::SourceLine &where,
                   const std::string &pipeline, const TokenStream &stream, TokenEdits &edits) {
  if (!launch.directive->isAutomatic())
    edits.removePragma(launch.directive->extent);
  std::string opening = launchObject(launch, where, stream) +
                        (pipeline.empty() ? "" : ".actor(" + pipeline + ")") + ".stream(";
  if (launch.stream.isValid()) {
    edits.insertBefore(launch.stream, opening);
    edits.insertBefore(launch.configurationEnd, ")");
  } else {
    edits.insertBefore(launch.configurationEnd,
                       (launch.hasSharedBytes ? ", " : ", 0, ") + opening + ")");
  }
}

/// The loans are temporaries, so they last until the call has returned.
void lend(const LentArgument &argument, TokenEdits &edits) {
  for (const NamedOwner &owner : argument.candidates.owners)
    edits.wrap(
        argument.range,
        formatv("((void){0}({1}({2})), ", abiName("Loan"), abiName("ownerOf"), ownerText(owner)),
        ")");
  if (argument.candidates.heap)
    edits.wrap(argument.range, abiName("lendHeap("), ")");
}

void noteBlock(const HeapSource &source, TokenEdits &edits) {
  switch (source.kind) {
  case HeapSource::Kind::Function:
    return edits.wrap(source.range, abiName("noting("), ")");
  case HeapSource::Kind::ProductFunction:
    return edits.wrap(source.range, abiName("notingProduct("), ")");
  case HeapSource::Kind::Array:
    edits.wrap(source.range, abiName("notedArray("), ")");
    return edits.wrap(source.count, abiName("counted("), ")");
  case HeapSource::Kind::Object:
    return edits.wrap(source.range, abiName("notedObject("), ")");
  case HeapSource::Kind::AlreadyNoted:
    return;
  }
}

void spellOutCaptures(const CaptureList &list, const TokenStream &stream, TokenEdits &edits) {
  const clang::Token *token = &stream.tokens()[*stream.indexOf(list.bracket)];
  bool hasOthers = token[2].is(clang::tok::comma);
  edits.remove(token[1].getLocation());
  if (hasOthers)
    edits.remove(token[2].getLocation());
  for (int depth = 1; depth > 0;)
    depth += nestingChange(*++token);
  if (!list.names.empty())
    edits.insertBefore(token->getLocation(), (hasOthers ? ", " : "") + list.names);
}

} // namespace

void addRuntimeCalls(const HostFacts &facts, const TokenStream &stream, TokenEdits &edits) {
  // The runtime tells sites apart by their places, but the launches of one macro share theirs.
  std::set<std::tuple<std::string, uint32_t, uint32_t>> places;
  for (const LaunchFacts &launch : facts.launches) {
    abi::SourceLine where = launch.site.where;
    while (!places.emplace(where.file, where.line, where.column).second)
      ++where.column;
    rewriteLaunch(launch, where, pipelineOf(*launch.directive, facts), stream, edits);
  }
  for (const CaptureList &list : facts.captureLists)
    spellOutCaptures(list, stream, edits);
  // Loans come first: in `f(new int[n])` the block must be noted inside the loan.
  for (const LentArgument &argument : facts.loans)
    lend(argument, edits);
  for (const HeapSource &source : facts.heapSources)
    noteBlock(source, edits);
}

} // namespace memcuda
