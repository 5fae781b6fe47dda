// From tokens back to text.
#pragma once

#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/TokenConcatenation.h"

#include <string>

namespace memcuda {

/// Joins tokens on one line, spaced as they were written and so that none run together.
class TokenWriter {
public:
  explicit TokenWriter(const clang::Preprocessor &preprocessor);

  /// Adds one token.
  void write(const clang::Token &token, llvm::StringRef spelling);
  /// Adds any text in the place of the token `first`.
  void writeRun(const clang::Token &first, llvm::StringRef spelling);

  const std::string &text() const { return written; }

private:
  clang::TokenConcatenation concatenation;
  clang::Token beforePrevious;
  clang::Token previous;
  bool afterRun = false;
  std::string written;
};

std::string spellTokens(const clang::Preprocessor &preprocessor,
                        llvm::ArrayRef<clang::Token> tokens);

} // namespace memcuda
