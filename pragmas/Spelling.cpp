#include "pragmas/Spelling.h"

using namespace clang;

namespace memcuda {
namespace {

/// Whether no token can extend across `character`.
bool separates(char character) { return StringRef("()[]{},; \n").contains(character); }

bool mayRunTogether(StringRef left, StringRef right) {
  return !left.empty() && !right.empty() && !separates(left.back()) && !separates(right.front());
}

bool hadSpace(const Token &token) { return token.hasLeadingSpace() || token.isAtStartOfLine(); }

} // namespace

TokenWriter::TokenWriter(const Preprocessor &preprocessor) : concatenation(preprocessor) {
  beforePrevious.startToken();
  previous.startToken();
}

void TokenWriter::write(const Token &token, StringRef spelling) {
  bool runsTogether = mayRunTogether(written, spelling) &&
                      (afterRun || concatenation.AvoidConcat(beforePrevious, previous, token));
  if (!written.empty() && (hadSpace(token) || runsTogether))
    written += ' ';
  written += spelling;
  beforePrevious = std::exchange(previous, token);
  afterRun = false;
}

void TokenWriter::writeRun(const Token &first, StringRef spelling) {
  if (spelling.empty())
    return;
  if (!written.empty() && (hadSpace(first) || mayRunTogether(written, spelling)))
    written += ' ';
  written += spelling;
  afterRun = true;
}

std::string spellTokens(const Preprocessor &preprocessor, ArrayRef<Token> tokens) {
  TokenWriter writer(preprocessor);
  for (const Token &token : tokens)
    writer.write(token, preprocessor.getSpelling(token));
  return writer.text();
}

} // namespace memcuda
