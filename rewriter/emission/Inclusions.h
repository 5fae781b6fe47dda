// The `#include` directives of a translation unit.
#pragma once

#include "clang/Basic/SourceManager.h"
#include "clang/Lex/PPCallbacks.h"
#include "clang/Lex/Preprocessor.h"

#include <string>
#include <vector>

namespace memcuda {

/// An `#include` that the preprocessor obeyed.
struct Inclusion {
  clang::SourceLocation hash;
  /// The characters of the header's name with its delimiters, or of the macro that gave it.
  clang::CharSourceRange nameRange;
  std::string name;
  bool isAngled = false;
  bool isNext = false;
  bool isSystem = false;
  clang::FileEntryRef file;
  /// Invalid if the header was skipped.
  clang::FileID entered;
};

class InclusionRecorder : public clang::PPCallbacks {
public:
  explicit InclusionRecorder(const clang::Preprocessor &preprocessor)
      : preprocessor(preprocessor) {}

  llvm::ArrayRef<Inclusion> inclusions() const { return recorded; }

private:
  void InclusionDirective(clang::SourceLocation hash, const clang::Token &keyword,
                          llvm::StringRef name, bool isAngled, clang::CharSourceRange nameRange,
                          clang::OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef,
                          const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind kind) override;
  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind, clang::FileID,
                        clang::SourceLocation) override;

  const clang::Preprocessor &preprocessor;
  std::vector<Inclusion> recorded;
};

/// What must change in a file's own text when it moves. Inactive `#if` branches are included.
struct PlaceDependentText {
  /// The operands of `#include "..."` and `__has_include("...")`, with their quotes.
  std::vector<clang::CharSourceRange> quotedNames;
  /// `#pragma once` and `#pragma GCC system_header`, which only mean something in a header.
  std::vector<clang::CharSourceRange> headerPragmas;
};

PlaceDependentText findPlaceDependentText(const clang::Preprocessor &preprocessor,
                                          clang::FileID file);

/// Whether the main file includes `file`, directly or not. A header from `-include` has no
/// `#include` that could be replaced.
bool isUnderMainFile(const clang::SourceManager &sources, clang::FileID file);

} // namespace memcuda
