#include "pragmas/StatementPlace.h"

#include "pragmas/DirectiveParser.h"

using namespace clang;

namespace memcuda {

void StatementPlace::observe(const Token &token) {
  if (token.is(tok::l_brace))
    open.push_back(inNamespaceHead ? Bracket::Namespace : Bracket::Block);
  else if (nestingChange(token) > 0)
    open.push_back(Bracket::Other);
  else if (nestingChange(token) < 0 && !open.empty())
    open.pop_back();

  inNamespaceHead = token.is(tok::kw_namespace) ||
                    (previous == tok::kw_extern && token.is(tok::string_literal)) ||
                    (inNamespaceHead && previous != tok::string_literal &&
                     token.isOneOf(tok::identifier, tok::coloncolon));
  previous = token.getKind();
}

bool StatementPlace::mayBeginStatement() const {
  return !open.empty() && open.back() == Bracket::Block &&
         (isUnbracedBody() ||
          llvm::is_contained({tok::semi, tok::l_brace, tok::r_brace, tok::colon, tok::r_square},
                             previous));
}

bool StatementPlace::isUnbracedBody() const {
  return llvm::is_contained({tok::r_paren, tok::kw_else, tok::kw_do}, previous);
}

} // namespace memcuda
