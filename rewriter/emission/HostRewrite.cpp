#include "rewriter/emission/HostRewrite.h"

#include "pragmas/DirectiveReader.h"
#include "rewriter/emission/Assembly.h"
#include "rewriter/emission/ResidencyCalls.h"
#include "rewriter/emission/RuntimeCalls.h"
#include "rewriter/residency/Unasked.h"
#include "rewriter/sites/HostAnalysis.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/AST/ASTContext.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"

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

class HostRewriter : public ASTConsumer {
public:
  HostRewriter(Preprocessor &preprocessor, IncludePaths includePaths, HostRewrite &result)
      : preprocessor(preprocessor), includePaths(includePaths), result(result),
        directives(preprocessor, [this](SourceLocation pragma) { stream.addPragma(pragma); }),
        stream(attach<TokenStream>(preprocessor)),
        includes(attach<InclusionRecorder>(preprocessor)) {
    preprocessor.setTokenWatcher([this](const Token &token) {
      stream.observe(token);
      directives.observe(token);
    });
  }

  void HandleTranslationUnit(ASTContext &context) override {
    if (directives.empty())
      return;
    // The analysis runs after errors too, so that one compilation reports every bad directive.
    HostFacts facts =
        analyzeHost(context, directives, [this](SourceRange range) { return canEdit(range); });
    if (context.getDiagnostics().hasErrorOccurred())
      return;

    TokenEdits edits(preprocessor, stream);
    keepUnasked(
        context, directives, [this](SourceRange range) { return canEdit(range); }, stream, facts,
        edits);
    addRuntimeCalls(facts, stream, edits);
    addResidencyCalls(facts, stream, edits);
    result.text = includesFor(facts) +
                  assembleText(preprocessor, includes.inclusions(), edits.splices(), includePaths);
    for (LaunchFacts &launch : facts.launches)
      result.sites.push_back(std::move(launch.site));
  }

private:
  bool canEdit(SourceRange range) const {
    const SourceManager &sources = preprocessor.getSourceManager();
    return range.isValid() && stream.indexOf(range.getBegin()) && stream.indexOf(range.getEnd()) &&
           isUnderMainFile(sources, sources.getFileID(sources.getExpansionLoc(range.getBegin())));
  }

  Preprocessor &preprocessor;
  IncludePaths includePaths;
  HostRewrite &result;
  DirectiveReader directives;
  TokenStream &stream;
  InclusionRecorder &includes;
};

class HostRewriteAction : public ASTFrontendAction {
public:
  HostRewriteAction(IncludePaths includePaths, HostRewrite &result)
      : includePaths(includePaths), result(result) {}

private:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return std::make_unique<HostRewriter>(compiler.getPreprocessor(), includePaths, result);
  }

  IncludePaths includePaths;
  HostRewrite &result;
};

} // namespace

std::optional<HostRewrite> rewriteHost(const SourceFile &source, IncludePaths includePaths,
                                       llvm::raw_ostream &messages) {
  HostRewrite result;
  auto makeAction = [&] {
    result = {};
    return std::make_unique<HostRewriteAction>(includePaths, result);
  };
  if (!runFrontend(source, Side::Host, makeAction, messages))
    return std::nullopt;
  return result;
}

} // namespace memcuda
