#include "rewriter/residency/Unasked.h"

namespace memcuda {

void keepUnasked(clang::ASTContext &, const DirectiveReader &, CanEdit, const TokenStream &,
                 HostFacts &, TokenEdits &) {}

} // namespace memcuda
