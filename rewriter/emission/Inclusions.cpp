#include "rewriter/emission/Inclusions.h"

using namespace clang;

namespace memcuda {

void InclusionRecorder::InclusionDirective(SourceLocation hash, const Token &keyword,
                                           StringRef name, bool isAngled, CharSourceRange nameRange,
                                           OptionalFileEntryRef file, StringRef, StringRef,
                                           const Module *, bool, SrcMgr::CharacteristicKind kind) {
  if (!file)
    return;
  const SourceManager &sources = preprocessor.getSourceManager();
  if (nameRange.getBegin().isMacroID())
    nameRange = Lexer::getAsCharRange(sources.getExpansionRange(nameRange.getBegin()), sources,
                                      preprocessor.getLangOpts());
  bool isNext = keyword.getIdentifierInfo()->getPPKeywordID() == tok::pp_include_next;
  recorded.push_back(
      {hash, nameRange, name.str(), isAngled, isNext, SrcMgr::isSystem(kind), *file, FileID()});
}

void InclusionRecorder::LexedFileChanged(FileID file, LexedFileChangeReason reason,
                                         SrcMgr::CharacteristicKind, FileID, SourceLocation) {
  if (reason == LexedFileChangeReason::EnterFile &&
      preprocessor.getSourceManager().getIncludeLoc(file).isValid())
    recorded.back().entered = file;
}

PlaceDependentText findPlaceDependentText(const Preprocessor &preprocessor, FileID file) {
  const SourceManager &sources = preprocessor.getSourceManager();
  Lexer lexer(file, sources.getBufferOrFake(file), sources, preprocessor.getLangOpts());
  PlaceDependentText found;
  SourceLocation hash;
  // The words so far of the current line, if it is a directive.
  SmallVector<std::string> words;
  auto wordsAre = [&](std::initializer_list<StringRef> wanted) {
    return llvm::equal(words, wanted);
  };

  Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    if (token.isAtStartOfLine()) {
      hash = token.is(tok::hash) ? token.getLocation() : SourceLocation();
      words.clear();
      continue;
    }
    if (hash.isInvalid())
      continue;
    bool afterHasInclude =
        words.size() >= 2 && words.end()[-2] == "__has_include" && words.back() == "(";
    if (token.is(tok::string_literal) && (wordsAre({"include"}) || afterHasInclude))
      found.quotedNames.push_back(
          CharSourceRange::getCharRange(token.getLocation(), token.getEndLoc()));
    words.push_back(preprocessor.getSpelling(token));
    if (wordsAre({"pragma", "once"}) || wordsAre({"pragma", "GCC", "system_header"}))
      found.headerPragmas.push_back(CharSourceRange::getCharRange(hash, token.getEndLoc()));
  }
  return found;
}

bool isUnderMainFile(const SourceManager &sources, FileID file) {
  while (sources.getIncludeLoc(file).isValid())
    file = sources.getFileID(sources.getExpansionLoc(sources.getIncludeLoc(file)));
  return file == sources.getMainFileID();
}

} // namespace memcuda
