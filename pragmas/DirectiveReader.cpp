#include "pragmas/DirectiveReader.h"

#include "pragmas/Diagnostics.h"
#include "pragmas/DirectiveParser.h"
#include "pragmas/Spelling.h"

using namespace clang;

namespace memcuda {
namespace {

/// Builds the tokens that DirectiveReader injects.
class Injection {
public:
  explicit Injection(Preprocessor &preprocessor) : preprocessor(preprocessor) {}

  void addDirective(const LaunchDirective &directive) {
    location = directive.location;
    add({tok::comma, tok::l_paren});
    addVoidCast();
    addWord("nullptr");
    for (const Section &section : directive.sections) {
      if (section.isPerBlock())
        addPerBlock(section);
      else
        addOperands(section);
    }
    add({tok::r_paren});
  }

  void enter() {
    auto copy = std::make_unique<Token[]>(tokens.size());
    llvm::copy(tokens, copy.get());
    // As re-injected tokens they stay hidden from the token watcher.
    preprocessor.EnterTokenStream(std::move(copy), tokens.size(), /*DisableMacroExpansion=*/true,
                                  /*IsReinject=*/true);
  }

private:
  void add(std::initializer_list<tok::TokenKind> kinds) {
    for (tok::TokenKind kind : kinds) {
      Token &token = tokens.emplace_back();
      token.startToken();
      token.setKind(kind);
      token.setLocation(location);
    }
  }

  void addWord(StringRef word) {
    IdentifierInfo *identifier = preprocessor.getIdentifierInfo(word);
    add({identifier->getTokenID()});
    tokens.back().setIdentifierInfo(identifier);
  }

  void addVoidCast() {
    add({tok::l_paren});
    addWord("void");
    add({tok::r_paren});
  }

  void addOperands(const Section &section) {
    for (const Operand *operand : {&section.base, &section.first, &section.count}) {
      if (operand->empty())
        continue;
      location = operand->begin();
      add({tok::comma});
      addVoidCast();
      add({tok::l_paren});
      llvm::append_range(tokens, operand->tokens);
      location = operand->end;
      add({tok::r_paren});
    }
  }

  /// The operands stand in a lambda whose parameters hide the device's built-in variables.
  void addPerBlock(const Section &section) {
    auto addParameter = [&](StringRef type, StringRef name, tok::TokenKind delimiter) {
      add({tok::coloncolon});
      addWord(type);
      addWord(name);
      add({delimiter});
    };
    location = section.base.begin();
    add({tok::comma});
    addVoidCast();
    add({tok::l_square, tok::amp, tok::r_square, tok::l_paren});
    addParameter("uint3", "blockIdx", tok::comma);
    addParameter("dim3", "blockDim", tok::comma);
    addParameter("dim3", "gridDim", tok::r_paren);
    add({tok::l_brace});
    addVoidCast();
    addWord("nullptr");
    addOperands(section);
    add({tok::semi, tok::r_brace});
  }

  Preprocessor &preprocessor;
  SourceLocation location;
  std::vector<Token> tokens;
};

} // namespace

DirectiveReader::DirectiveReader(Preprocessor &preprocessor)
    : PragmaHandler("memcuda"), preprocessor(preprocessor) {
  preprocessor.AddPragmaHandler(this);
}

DirectiveReader::~DirectiveReader() { preprocessor.RemovePragmaHandler(this); }

void DirectiveReader::HandlePragma(Preprocessor &, PragmaIntroducer introducer, Token &) {
  if (!open.empty() && open.back().directive.statement.isInvalid()) {
    reportMissingLaunch(preprocessor.getDiagnostics(), open.back().directive.location);
    open.pop_back();
  }

  std::vector<Token> tokens(1);
  preprocessor.LexUnexpandedToken(tokens.back());
  while (tokens.back().isNot(tok::eod))
    preprocessor.Lex(tokens.emplace_back());
  std::optional<LaunchDirective> directive = parseDirective(preprocessor, tokens);
  if (!directive)
    return;

  SourceLocation end = tokens.back().getLocation();
  directive->extent = introducer.Kind == PIK_HashPragma
                          ? CharSourceRange::getCharRange(introducer.Loc, end)
                          : preprocessor.getSourceManager().getImmediateExpansionRange(end);
  open.push_back({std::move(*directive)});
}

void DirectiveReader::observe(const Token &token) {
  if (token.isAnnotation())
    return;
  for (auto launch = open.begin(); launch != open.end();) {
    Progress progress = advance(*launch, token);
    if (progress == Progress::Launch)
      complete.push_back(std::move(launch->directive));
    else if (progress == Progress::NoLaunch)
      reportMissingLaunch(preprocessor.getDiagnostics(), launch->directive.location);
    launch = progress == Progress::Unfinished ? std::next(launch) : open.erase(launch);
  }
}

DirectiveReader::Progress DirectiveReader::advance(OpenLaunch &launch, const Token &token) {
  if (launch.part == Part::Semicolon)
    return token.is(tok::semi) ? Progress::Launch : Progress::NoLaunch;
  bool outermost = launch.depth == 0;
  launch.depth += nestingChange(token);
  if (launch.depth < 0 || token.is(tok::eof) || (outermost && token.is(tok::semi)))
    return Progress::NoLaunch;

  if (launch.part == Part::Kernel) {
    if (launch.directive.statement.isInvalid())
      launch.directive.statement = token.getLocation();
    if (outermost && token.is(tok::l_brace))
      return Progress::NoLaunch;
    if (outermost && token.is(tok::lesslessless)) {
      launch.directive.kernelText = spellTokens(preprocessor, launch.kernel);
      launch.part = Part::Configuration;
    }
    launch.kernel.push_back(token);
  } else if (launch.part == Part::Configuration) {
    if (launch.afterChevrons && token.is(tok::l_paren))
      launch.part = Part::Arguments;
    launch.afterChevrons = outermost && token.is(tok::greatergreatergreater);
  } else if (launch.depth == 0) {
    injectOperands(launch.directive);
    launch.part = Part::Semicolon;
  }
  return Progress::Unfinished;
}

void DirectiveReader::injectOperands(const LaunchDirective &directive) {
  Injection injection(preprocessor);
  injection.addDirective(directive);
  injection.enter();
}

} // namespace memcuda
