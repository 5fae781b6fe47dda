#include "rewriter/emission/ResidencyCalls.h"

#include "pragmas/DirectiveParser.h"
#include "rewriter/emission/AbiText.h"
#include "rewriter/emission/Literals.h"

#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using llvm::formatv;

namespace memcuda {
namespace {

using Kind = ResidencyDirective::Kind;

StringRef roleName(Intent intent) {
  switch (intent) {
  case Intent::Keep:
    return "Keep";
  case Intent::Scratch:
    return "Scratch";
  case Intent::CopyBack:
    return "CopyBack";
  case Intent::Discard:
    return "Discard";
  case Intent::Host:
    return "Host";
  case Intent::Device:
    return "Device";
  case Intent::Written:
    return "Written";
  case Intent::ReadOnly:
    return "ReadOnly";
  case Intent::Buffer:
    return "Buffer";
  case Intent::In:
    return "In";
  case Intent::Out:
    return "Out";
  case Intent::InOut:
    return "InOut";
  }
  llvm_unreachable("all intents are listed");
}

StringRef scopeClassOf(Kind kind) {
  if (kind == Kind::Tasks)
    return "Tasks";
  return kind == Kind::Data ? "Region" : "DeviceUse";
}

/// Edits the uses of one section of a `use_device`, and returns the declaration that they need.
std::string translate(const DeviceAccess &access, StringRef scope, size_t section,
                      const TokenStream &stream, TokenEdits &edits) {
  if (access.uses.empty())
    return "";
  const std::string &name = access.name;
  for (SourceLocation bracket : access.captures) {
    bool isEmpty = stream.tokens()[*stream.indexOf(bracket) - 1].is(tok::l_square);
    edits.insertBefore(bracket, (isEmpty ? "" : ", ") + name);
  }
  if (access.variable.empty()) {
    for (SourceRange use : access.uses)
      edits.wrap(use, name + "(", ")");
    return formatv(" const {0} {1}({2}, {3});", abiName("Shift"), name, scope, section);
  }
  for (SourceRange use : access.uses)
    edits.replace(use, name);
  return formatv(" auto {0} = {1}.address({2}, {3});", name, scope, section, access.variable);
}

void rewriteDirective(const ResidencyFacts &facts, size_t number, const TokenStream &stream,
                      TokenEdits &edits) {
  const ResidencyDirective &directive = *facts.directive;
  SourceLocation pragma = directive.extent.getBegin();
  edits.removePragma(directive.extent);
  std::string ranges = rangesObject(facts, stream);
  if (!directive.takesStatement())
    return edits.insertBefore(pragma, formatv("{0}({1});", abiName(directive.name), ranges));

  std::string scope = formatv("memcudaScope{0}", number);
  std::string opening =
      formatv("{{ {0} {1}({2}{3});", abiName(scopeClassOf(directive.kind)), scope, ranges,
              facts.unreadAfterwards ? ", " + abiName("Afterwards::Unread") : "");
  for (const auto &[section, access] : llvm::enumerate(facts.accesses))
    opening += translate(access, scope, section, stream, edits);
  if (!facts.isInstantiated)
    opening += " " + abiName("unseenInstantiation();");
  edits.wrap({pragma, endOfStatement(facts, stream)}, opening, " }");
}

/// Replaces the start of a `new` expression, up to its first token of the kind `last`.
void placeNew(SourceLocation begin, tok::TokenKind last, StringRef suffix,
              const TokenStream &stream, TokenEdits &edits) {
  const Token *token = &stream.tokens()[*stream.indexOf(begin)];
  while (token->isNot(last))
    ++token;
  // With parentheses for braces, the placement could be read as a type.
  edits.replace({begin, token->getLocation()},
                ("::new (" + abiName("Pinned") + "{}" + suffix).str());
}

void pin(const PinnedAllocation &allocation, const TokenStream &stream, TokenEdits &edits) {
  switch (allocation.kind) {
  case PinnedAllocation::Kind::Malloc:
    return edits.replace(allocation.range, abiName("pinnedMalloc"));
  case PinnedAllocation::Kind::Calloc:
    return edits.replace(allocation.range, abiName("pinnedCalloc"));
  case PinnedAllocation::Kind::AlignedAlloc:
    return edits.replace(allocation.range, abiName("pinnedAlignedAlloc"));
  case PinnedAllocation::Kind::NewArray:
    return placeNew(allocation.range.getBegin(), tok::kw_new, ")", stream, edits);
  case PinnedAllocation::Kind::NothrowNewArray:
    return placeNew(allocation.range.getBegin(), tok::l_paren, ", ", stream, edits);
  }
}

StringRef methodName(KeptCall::Kind kind) {
  switch (kind) {
  case KeptCall::Kind::CopyBytes:
    return "copyBytes";
  case KeptCall::Kind::SetBytes:
    return "setBytes";
  case KeptCall::Kind::Copy:
    return "copy";
  case KeptCall::Kind::CopyN:
    return "copyN";
  case KeptCall::Kind::Fill:
    return "fill";
  case KeptCall::Kind::FillN:
    return "fillN";
  }
  llvm_unreachable("all kinds are listed");
}

} // namespace

std::string rangesObject(const ResidencyFacts &facts, const TokenStream &stream) {
  const ResidencyDirective &directive = *facts.directive;
  if (directive.kind == Kind::Tasks)
    return abiName("Site") + siteText(facts.where, directive.name);
  std::string text = formatv("{0}({1})", abiName("Ranges"), siteText(facts.where, directive.name));
  for (const auto &[section, known] : llvm::zip_equal(directive.sections, facts.sections))
    text += formatv(".add({0}::{1}, {2}, {3})", abiName("Role"), roleName(section.intent),
                    stringLiteral(section.text), sectionOperands(section, known, stream));
  return text;
}

SourceLocation endOfStatement(const ResidencyFacts &facts, const TokenStream &stream) {
  if (!facts.endsAtSemicolon)
    return facts.tail;
  const Token *token = &stream.tokens()[*stream.indexOf(facts.tail)];
  for (int depth = 0; depth > 0 || token->isNot(tok::semi); ++token)
    depth += nestingChange(*token);
  return token->getLocation();
}

void addResidencyCalls(const HostFacts &facts, const TokenStream &stream, TokenEdits &edits) {
  for (const auto &[number, directive] : llvm::enumerate(facts.residency))
    if (!directive.directive->isOfPipeline())
      rewriteDirective(directive, number, stream, edits);
  for (const KeptCall &call : facts.keptCalls)
    edits.replace(call.callee,
                  formatv("{0}({1}).{2}", abiName(call.onHost ? "onHostCopy" : "onKeptData"),
                          siteText(call.where, call.name), methodName(call.kind)));
  for (const PinnedDirective *directive : facts.pins)
    edits.removePragma(directive->extent);
  for (const PinnedAllocation &allocation : facts.pinnedAllocations)
    pin(allocation, stream, edits);
}

std::string includesFor(const HostFacts &facts) {
  bool editsStatement = llvm::any_of(facts.residency, [](const ResidencyFacts &directive) {
    return !directive.accesses.empty() || !directive.isInstantiated;
  });
  for (const PipelineFacts &pipeline : facts.pipelines)
    for (const StageFacts &stage : pipeline.stages)
      editsStatement = editsStatement || !stage.uses.empty();
  return editsStatement || !facts.keptCalls.empty() ? "#include <memcuda/regions.h>\n" : "";
}

} // namespace memcuda
