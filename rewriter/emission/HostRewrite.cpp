#include "rewriter/emission/HostRewrite.h"

#include "pragmas/DirectiveReader.h"
#include "pragmas/Spelling.h"
#include "rewriter/emission/Assembly.h"
#include "rewriter/emission/PipelineCalls.h"
#include "rewriter/emission/ResidencyCalls.h"
#include "rewriter/emission/RuntimeCalls.h"
#include "rewriter/residency/Unasked.h"
#include "rewriter/sites/AutomaticLaunches.h"
#include "rewriter/sites/HostAnalysis.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendActions.h"

using namespace clang;

namespace memcuda {
namespace {

/// The preprocessor owns its callbacks.
template <class Callbacks> Callbacks &attach(Preprocessor &preprocessor) {
  auto callbacks = std::make_unique<Callbacks>(preprocessor);
  Callbacks &attached = *callbacks;
  preprocessor.addPPCallbacks(std::move(callbacks));
  return attached;
}

class HostRewriter : public ASTConsumer, public TokenWatcher {
public:
  HostRewriter(Preprocessor &preprocessor, bool isAutomatic, IncludePaths includePaths,
               HostRewrite &result)
      : preprocessor(preprocessor), isAutomatic(isAutomatic), includePaths(includePaths),
        result(result),
        directives(preprocessor, [this](SourceLocation pragma) { stream.addPragma(pragma); }),
        stream(attach<TokenStream>(preprocessor)),
        includes(attach<InclusionRecorder>(preprocessor)) {}

  void observe(const Token &token) override {
    stream.observe(token);
    directives.observe(token);
  }

  void HandleTranslationUnit(ASTContext &context) override {
    auto isEditable = [this](SourceRange range) { return canEdit(range); };
    if (isAutomatic)
      addAutomaticLaunches(context, directives, isEditable,
                           [this](SourceRange range) { return spell(range); });
    if (directives.empty())
      return;
    // The analysis runs after errors too, so that one compilation reports every bad directive.
    HostFacts facts = analyzeHost(context, directives, isEditable);
    if (context.getDiagnostics().hasErrorOccurred())
      return;

    TokenEdits edits(preprocessor, stream);
    keepUnasked(context, directives, isEditable, stream, facts, edits);
    addPipelineCalls(facts, stream, edits);
    addRuntimeCalls(facts, stream, edits);
    addResidencyCalls(facts, stream, edits);
    result = assemble(preprocessor, includes.inclusions(), edits.splices(), includePaths);
    result.text.insert(0, includesFor(facts));
    for (LaunchFacts &launch : facts.launches)
      result.sites.push_back(std::move(launch.site));
  }

private:
  bool canEdit(SourceRange range) const {
    const SourceManager &sources = preprocessor.getSourceManager();
    return range.isValid() && stream.indexOf(range.getBegin()) && stream.indexOf(range.getEnd()) &&
           isUnderMainFile(sources, sources.getFileID(sources.getExpansionLoc(range.getBegin())));
  }

  std::string spell(SourceRange range) const {
    size_t first = *stream.indexOf(range.getBegin());
    return spellTokens(preprocessor,
                       stream.tokens().slice(first, *stream.indexOf(range.getEnd()) + 1 - first));
  }

  Preprocessor &preprocessor;
  bool isAutomatic;
  IncludePaths includePaths;
  HostRewrite &result;
  DirectiveReader directives;
  TokenStream &stream;
  InclusionRecorder &includes;
};

class HostRewriteAction : public ASTFrontendAction {
public:
  HostRewriteAction(bool isAutomatic, IncludePaths includePaths, HostRewrite &result)
      : isAutomatic(isAutomatic), includePaths(includePaths), result(result) {}

private:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return std::make_unique<HostRewriter>(compiler.getPreprocessor(), isAutomatic, includePaths,
                                          result);
  }

  bool isAutomatic;
  IncludePaths includePaths;
  HostRewrite &result;
};

class DirectiveSearch : public PreprocessOnlyAction {
public:
  explicit DirectiveSearch(bool &found) : found(found) {}

private:
  struct Handler : PragmaHandler {
    explicit Handler(bool &found) : PragmaHandler("memcuda"), found(found) {}
    void HandlePragma(Preprocessor &, PragmaIntroducer, Token &) override { found = true; }
    bool &found;
  };

  bool BeginSourceFileAction(CompilerInstance &compiler) override {
    compiler.getPreprocessor().AddPragmaHandler(new Handler(found));
    return true;
  }

  bool &found;
};

std::optional<HostRewrite> rewrite(const SourceFile &source, bool isAutomatic,
                                   IncludePaths includePaths, llvm::raw_ostream &messages) {
  HostRewrite result;
  auto makeAction = [&] {
    result = {};
    return std::make_unique<HostRewriteAction>(isAutomatic, includePaths, result);
  };
  if (!runFrontend(source, Side::Host, makeAction, messages))
    return std::nullopt;
  return result;
}

} // namespace

bool hasDirective(const SourceFile &source) {
  bool found = false;
  llvm::raw_null_ostream ignored;
  runFrontend(
      source, Side::Host, [&] { return std::make_unique<DirectiveSearch>(found); }, ignored);
  return found;
}

std::optional<HostRewrite> rewriteHost(const SourceFile &source, IncludePaths includePaths,
                                       llvm::raw_ostream &messages) {
  if (!source.isAutomatic || !source.isCuda)
    return rewrite(source, /*isAutomatic=*/false, includePaths, messages);

  // A launch that nobody annotated must not break a build.
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  std::optional<HostRewrite> result = rewrite(source, /*isAutomatic=*/true, includePaths, stream);
  if (result) {
    messages << problems;
    return result;
  }
  result = hasDirective(source) ? rewrite(source, /*isAutomatic=*/false, includePaths, messages)
                                : HostRewrite();
  if (result)
    result->automaticFailure = problems;
  return result;
}

} // namespace memcuda
