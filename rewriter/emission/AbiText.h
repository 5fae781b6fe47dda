// Pieces of the calls that rewritten source makes.
#pragma once

#include "rewriter/emission/TokenStream.h"
#include "rewriter/sites/HostFacts.h"

namespace memcuda {

std::string abiName(llvm::StringRef name);

/// The initialiser of an abi::Site.
std::string siteText(const abi::SourceLine &where, llvm::StringRef name);

std::string ownerText(const NamedOwner &owner);

/// `parameter` is empty for a Rest, whose calls have the same names as a Launch's.
std::string candidateCalls(const Candidates &candidates, llvm::StringRef parameter);

/// The arguments of `sectionOf`, or a Rest.
std::string sectionOperands(const Section &section, const SectionFacts &facts,
                            const TokenStream &stream);

} // namespace memcuda
