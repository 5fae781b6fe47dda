// The tokens that the parser saw, and the macros that produced them.
#pragma once

#include "clang/Lex/PPCallbacks.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/DenseMap.h"

#include <optional>
#include <string>
#include <vector>

namespace memcuda {

/// A `_Pragma` counts as one token here, so that it survives when its macro is written out. So does
/// a residency directive, so that text can be put around it as around any statement.
class TokenStream : public clang::PPCallbacks {
public:
  explicit TokenStream(clang::Preprocessor &preprocessor) : preprocessor(preprocessor) {}

  /// Must be called from the preprocessor's token watcher.
  void observe(const clang::Token &token);

  /// Adds a token for the pragma that begins at `location`, unless it has one.
  void addPragma(clang::SourceLocation location);

  llvm::ArrayRef<clang::Token> tokens() const { return recorded; }
  std::optional<size_t> indexOf(clang::SourceLocation location) const;

  /// Whether `token` names a macro that was not expanded only because it was inside itself.
  bool wouldExpandAgain(const clang::Token &token) const;
  /// Text for `token` that the preprocessor leaves as it is.
  std::string spell(const clang::Token &token) const;
  std::string spell(llvm::ArrayRef<clang::Token> tokens) const;

  /// The macro invocations, inside other macros, whose expansion holds `location`: innermost
  /// first, and each identified by where its name stood.
  llvm::SmallVector<clang::SourceLocation> innerInvocations(clang::SourceLocation location) const;
  /// Text that expands as that invocation did. Empty if there is none.
  llvm::StringRef invocationText(clang::SourceLocation name) const;

private:
  void PragmaDirective(clang::SourceLocation location, clang::PragmaIntroducerKind kind) override;
  void MacroExpands(const clang::Token &name, const clang::MacroDefinition &,
                    clang::SourceRange range, const clang::MacroArgs *arguments) override;

  clang::Preprocessor &preprocessor;
  std::vector<clang::Token> recorded;
  llvm::DenseMap<clang::SourceLocation, std::string> pragmas;
  llvm::DenseMap<clang::SourceLocation, std::string> invocations;
  /// OpenMP's handler gives the parser a pragma's words as ordinary tokens.
  bool inOpenMpPragma = false;
};

} // namespace memcuda
