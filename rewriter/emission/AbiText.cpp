#include "rewriter/emission/AbiText.h"

#include "rewriter/emission/Literals.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;
using llvm::StringRef;

namespace memcuda {

std::string abiName(StringRef name) { return ("::memcuda::abi::" + name).str(); }

std::string ownerText(const NamedOwner &owner) {
  if (!owner.variableLength)
    return owner.text;
  return formatv("{0}{{{1}, sizeof {1}}", abiName("Extent"), owner.text);
}

std::string candidateCalls(const Candidates &candidates, StringRef parameter) {
  std::string calls;
  for (const NamedOwner &owner : candidates.owners)
    calls += formatv(".allocation({0}{1}{2})", parameter, parameter.empty() ? "" : ", ",
                     ownerText(owner));
  if (candidates.heap)
    calls += formatv(".heap({0})", parameter);
  if (candidates.loaned)
    calls += formatv(".loaned({0})", parameter);
  return calls;
}

std::string sectionOperands(const Section &section, const SectionFacts &facts,
                            const TokenStream &stream) {
  std::string base = stream.spell(section.base.tokens);
  if (facts.rest)
    return formatv("{0}({1}){2}", abiName("Rest"), base, candidateCalls(*facts.rest, ""));
  if (section.standsAlone() && facts.variableLength)
    return formatv("&*{0}, 0, sizeof {0} / sizeof *{0}", base);
  if (section.standsAlone())
    return base;
  return formatv("{0}{1}, {2}, {3}", facts.variableLength ? "&*" : "", base,
                 section.first.empty() ? "0" : stream.spell(section.first.tokens),
                 stream.spell(section.count.tokens));
}

std::string siteText(const abi::SourceLine &where, StringRef name) {
  return formatv("{{{0}, {1}, {2}, {3}}", stringLiteral(where.file), where.line, where.column,
                 stringLiteral(name));
}

} // namespace memcuda
