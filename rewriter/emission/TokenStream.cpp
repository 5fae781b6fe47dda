#include "rewriter/emission/TokenStream.h"

#include "pragmas/Spelling.h"
#include "rewriter/emission/Literals.h"

#include "clang/Lex/MacroArgs.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;

namespace memcuda {

void TokenStream::observe(const Token &token) {
  if (token.isOneOf(tok::annot_pragma_openmp, tok::annot_pragma_openmp_end))
    inOpenMpPragma = token.is(tok::annot_pragma_openmp);
  if (!token.isAnnotation() && !inOpenMpPragma)
    recorded.push_back(token);
}

std::optional<size_t> TokenStream::indexOf(SourceLocation location) const {
  // Few tokens are ever looked up, and the user's come after those of the libraries.
  for (size_t index = recorded.size(); index-- > 0;)
    if (recorded[index].getLocation() == location)
      return index;
  return std::nullopt;
}

bool TokenStream::wouldExpandAgain(const Token &token) const {
  if (!token.isExpandDisabled() || !token.getIdentifierInfo())
    return false;
  // As in `#define stderr stderr`.
  const MacroInfo *macro = preprocessor.getMacroInfo(token.getIdentifierInfo());
  bool expandsToItself = macro && macro->isObjectLike() && macro->getNumTokens() == 1 &&
                         macro->tokens().front().getIdentifierInfo() == token.getIdentifierInfo();
  return !expandsToItself;
}

std::string TokenStream::spell(const Token &token) const {
  if (auto pragma = pragmas.find(token.getLocation()); pragma != pragmas.end())
    return pragma->second;
  std::string spelling = preprocessor.getSpelling(token);
  if (!wouldExpandAgain(token))
    return spelling;
  std::string line = lineDirective(preprocessor.getSourceManager(), token.getLocation());
  return llvm::formatv("\n#pragma push_macro(\"{0}\")\n#undef {0}\n{1}{0}\n"
                       "#pragma pop_macro(\"{0}\")\n{1}",
                       spelling, line);
}

std::string TokenStream::spell(ArrayRef<Token> tokens) const {
  TokenWriter writer(preprocessor);
  for (const Token &token : tokens)
    writer.write(token, spell(token));
  return writer.text();
}

SmallVector<SourceLocation> TokenStream::innerInvocations(SourceLocation location) const {
  const SourceManager &sources = preprocessor.getSourceManager();
  SmallVector<SourceLocation> names;
  while (location.isMacroID()) {
    bool isArgument = sources.isMacroArgExpansion(location);
    location = sources.getImmediateExpansionRange(location).getBegin();
    if (!isArgument && invocations.contains(location))
      names.push_back(location);
  }
  return names;
}

StringRef TokenStream::invocationText(SourceLocation name) const { return invocations.at(name); }

void TokenStream::PragmaDirective(SourceLocation location, PragmaIntroducerKind kind) {
  if (kind != PIK__Pragma)
    return;
  // The lexer has just been set up to read the operator's string, without its escapes.
  const auto *lexer = static_cast<const Lexer *>(preprocessor.getCurrentLexer());
  StringRef text(lexer->getBufferLocation(), lexer->getBuffer().end() - lexer->getBufferLocation());
  pragmas[location] = "_Pragma(\"" + Lexer::Stringify(text.trim()) + "\")";
  addPragma(location);
}

void TokenStream::addPragma(SourceLocation location) {
  if (!recorded.empty() && recorded.back().getLocation() == location)
    return;
  Token &token = recorded.emplace_back();
  token.startToken();
  token.setFlag(Token::LeadingSpace);
  token.setLocation(location);
}

void TokenStream::MacroExpands(const Token &name, const MacroDefinition &, SourceRange range,
                               const MacroArgs *arguments) {
  if (name.getLocation().isFileID() || name.getIdentifierInfo()->isStr("_Pragma") ||
      preprocessor.getSourceManager().isInSystemHeader(name.getLocation()))
    return;

  std::string text = name.getIdentifierInfo()->getName().str();
  if (arguments) {
    SmallVector<std::string> spellings;
    unsigned count = arguments->getNumMacroArguments() - arguments->isVarargsElidedUse();
    for (unsigned index = 0; index < count; ++index) {
      const Token *first = arguments->getUnexpArgument(index);
      spellings.push_back(spellTokens(preprocessor, {first, MacroArgs::getArgLength(first)}));
    }
    text += "(" + llvm::join(spellings, ", ") + ")";

    // An expansion that ends in this macro's name takes the arguments from beyond its own end.
    SmallVector<SourceLocation> aroundEnd = innerInvocations(range.getEnd());
    for (SourceLocation outer : innerInvocations(name.getLocation()))
      if (!llvm::is_contained(aroundEnd, outer))
        invocations[outer].clear();
  }
  invocations[name.getLocation()] = std::move(text);
}

} // namespace memcuda
