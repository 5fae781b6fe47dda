#include "rewriter/Frontend.h"

#include "rewriter/NvccDialect.h"
#include "rewriter/NvccMacros.h"
#include "rewriter/Repairs.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticOptions.h"
#include "clang/Basic/FileManager.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Tooling/Tooling.h"

#include <algorithm>

using namespace clang;

namespace memcuda {
namespace {

/// What one parse has learnt for the next.
struct Attempt {
  Identity identity = Identity::Nvcc;
  bool asksForIdentity = false;
  std::vector<UnreadFunction> unread;
  Repairs repairs;
};

/// An error of Clang's, and the first place in the user's files that it or its notes name.
struct ClangError {
  std::string text;
  SourceLocation place;
};

class ErrorRecorder : public TextDiagnosticPrinter {
public:
  ErrorRecorder(llvm::raw_ostream &messages, DiagnosticOptions &options, Repairs &repairs)
      : TextDiagnosticPrinter(messages, options), repairs(repairs) {}

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) override {
    TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
    repairs.learnFrom(diagnostic);
    if (level >= DiagnosticsEngine::Error) {
      SmallString<128> text;
      diagnostic.FormatDiagnostic(text);
      errors.push_back({text.str().str()});
    }
    SourceLocation place = diagnostic.getLocation();
    if (!errors.empty() && errors.back().place.isInvalid() && place.isValid() &&
        !diagnostic.getSourceManager().isInSystemHeader(place))
      errors.back().place = place;
  }

  std::vector<ClangError> errors;

private:
  Repairs &repairs;
};

bool isDeviceOnly(const FunctionDecl &function) {
  return function.hasAttr<CUDADeviceAttr>() && !function.hasAttr<CUDAHostAttr>() &&
         !function.hasAttr<CUDAGlobalAttr>();
}

/// Skips the bodies of the functions in `unread`, and adds those that turn out to have errors.
class BodySkipper : public ASTConsumer {
public:
  BodySkipper(Side side, const ErrorRecorder &recorder, std::vector<UnreadFunction> &unread)
      : side(side), recorder(recorder), unread(unread) {}

  bool shouldSkipFunctionBody(Decl *declaration) override {
    const FunctionDecl *function = declaration->getAsFunction();
    if (!function)
      return false;
    // The device side needs host code, which instantiates kernels.
    if (sourcesOf(*function).isInSystemHeader(function->getLocation()))
      return side == Side::Host && isDeviceOnly(*function);
    if (isUnread(*function))
      return true;
    parsed.push_back(function);
    return false;
  }

  void HandleTranslationUnit(ASTContext &context) override {
    const SourceManager &sources = context.getSourceManager();
    for (const ClangError &error : recorder.errors) {
      auto found = llvm::find_if(parsed, [&](const FunctionDecl *function) {
        return error.place.isValid() && function->getBody() &&
               sources.isPointWithin(error.place, function->getLocation(),
                                     function->getBody()->getEndLoc());
      });
      if (found == parsed.end() || isUnread(**found))
        continue;
      const FunctionDecl &function = **found;
      PresumedLoc place = sources.getPresumedLoc(error.place);
      unread.push_back({keyOf(function),
                        function.getQualifiedNameAsString(),
                        function.hasAttr<CUDAGlobalAttr>(),
                        error.text,
                        {place.getFilename(), place.getLine(), place.getColumn()}});
    }
  }

private:
  static const SourceManager &sourcesOf(const FunctionDecl &function) {
    return function.getASTContext().getSourceManager();
  }
  static std::string keyOf(const FunctionDecl &function) {
    return function.getLocation().printToString(sourcesOf(function));
  }
  bool isUnread(const FunctionDecl &function) const {
    return !unread.empty() &&
           std::ranges::find(unread, keyOf(function), &UnreadFunction::key) != unread.end();
  }

  Side side;
  const ErrorRecorder &recorder;
  std::vector<UnreadFunction> &unread;
  std::vector<const FunctionDecl *> parsed;
};

class SourceAction : public WrapperFrontendAction {
public:
  SourceAction(const SourceFile &source, Side side, Attempt &attempt,
               std::unique_ptr<FrontendAction> action, std::unique_ptr<BodySkipper> skipper)
      : WrapperFrontendAction(std::move(action)), source(source), side(side), attempt(attempt),
        skipper(std::move(skipper)) {}

protected:
  bool BeginInvocation(CompilerInstance &compiler) override {
    if (!source.text.empty())
      compiler.getPreprocessorOpts().addRemappedFile(
          source.path, llvm::MemoryBuffer::getMemBuffer(source.text, source.path).release());
    if (source.isCuda && source.isForNvcc && !source.cudaPath.empty())
      postponeUsersMacros(compiler.getPreprocessorOpts());
    return WrapperFrontendAction::BeginInvocation(compiler);
  }

  bool BeginSourceFileAction(CompilerInstance &compiler) override {
    compiler.setVerboseOutputStream(std::make_unique<llvm::raw_null_ostream>());
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    Preprocessor &preprocessor = compiler.getPreprocessor();
    const PredefinedMacros &macros =
        side == Side::Host ? source.hostMacros : source.architecture.macros;
    if (!macros.empty())
      preprocessor.addPPCallbacks(
          swapInMacros(preprocessor, macros, attempt.identity, attempt.asksForIdentity));
    return WrapperFrontendAction::BeginSourceFileAction(compiler);
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 StringRef file) override {
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::move(skipper));
    consumers.push_back(WrapperFrontendAction::CreateASTConsumer(compiler, file));
    watchTokens(compiler, dynamic_cast<TokenWatcher *>(consumers.back().get()));
    return std::make_unique<MultiplexConsumer>(std::move(consumers));
  }

private:
  void watchTokens(CompilerInstance &compiler, TokenWatcher *watcher) const {
    auto repair = attempt.repairs.size() > 0 ? attempt.repairs.repairer() : nullptr;
    if (!watcher && !repair)
      return;
    compiler.getPreprocessor().setTokenWatcher([=, &compiler](const Token &token) {
      if (watcher)
        watcher->observe(token);
      // It is the parser's own token, and not a copy.
      if (repair)
        repair(const_cast<Token &>(token), compiler.getSema());
    });
  }

  const SourceFile &source;
  Side side;
  Attempt &attempt;
  std::unique_ptr<BodySkipper> skipper;
};

std::vector<std::string> cudaArguments(const SourceFile &source, Side side) {
  std::vector<std::string> command = {"-x", "cuda", "-nocudalib"};
  auto add = [&](std::initializer_list<std::string> words) {
    command.insert(command.end(), words);
  };
  add({"--cuda-gpu-arch=" + clangArchitecture(source.architecture.number)});
  if (source.cudaPath.empty())
    add({"-nocudainc"});
  else
    add({"--cuda-path=" + source.cudaPath, "-include", dialectHeader});
  // Without the device library Clang does not look for the toolkit's version or its PTX level.
  add({"-Xclang", "-target-sdk-version=12.9", "--cuda-feature=+ptx88"});
  add({"-fgpu-defer-diag", "-Xclang", "-fcuda-allow-variadic-functions"});
  if (side == Side::Host) {
    add({"--cuda-host-only"});
  } else {
    add({"--cuda-device-only", "-U__CUDA_ARCH__"});
    add({"-D__CUDA_ARCH__=" + std::to_string(source.architecture.number)});
    add({"-O2", "-Xclang", "-disable-llvm-passes", "-gline-tables-only"});
    add({"-fno-discard-value-names", "-fno-strict-aliasing"});
    // nvcc keeps code that only passes an unset value on.
    add({"-Xclang", "-no-enable-noundef-analysis"});
  }
  return command;
}

std::vector<std::string> commandLine(const SourceFile &source, Side side) {
  // What nvcc lets pass must not be an error here.
  std::vector<std::string> command = {"clang++", "-fsyntax-only", "-ferror-limit=100",
                                      "-Wno-everything"};
  llvm::append_values(command, "-resource-dir", MEMCUDA_CLANG_RESOURCE_DIR);
  if (source.isCuda)
    llvm::append_range(command, cudaArguments(source, side));
  else
    llvm::append_values(command, "-x", "c++");
  llvm::append_range(command, source.arguments);
  llvm::append_values(command, "--", source.path);
  return command;
}

enum class Outcome { Parsed, WorthRetrying, Failed };

Outcome parseOnce(const SourceFile &source, Side side, std::unique_ptr<FrontendAction> action,
                  Attempt &attempt, llvm::raw_ostream &messages) {
  DiagnosticOptions options;
  options.ShowColors = messages.colors_enabled();
  options.ShowPresumedLoc = true;
  ErrorRecorder recorder(messages, options, attempt.repairs);
  auto files = llvm::makeIntrusiveRefCnt<FileManager>(
      FileSystemOptions(),
      dialectFileSystem(MEMCUDA_CLANG_RESOURCE_DIR "/include", source.isForNvcc));
  size_t repairs = attempt.repairs.size();
  size_t unread = attempt.unread.size();
  tooling::ToolInvocation invocation(
      commandLine(source, side),
      std::make_unique<SourceAction>(source, side, attempt, std::move(action),
                                     std::make_unique<BodySkipper>(side, recorder, attempt.unread)),
      files.get());
  invocation.setDiagnosticConsumer(&recorder);
  if (invocation.run() && recorder.getNumErrors() == 0)
    return Outcome::Parsed;
  if (attempt.repairs.size() == repairs)
    return attempt.unread.size() == unread ? Outcome::Failed : Outcome::WorthRetrying;
  // A repair may make those bodies readable.
  attempt.unread.resize(unread);
  return Outcome::WorthRetrying;
}

} // namespace

std::optional<std::vector<UnreadFunction>>
runFrontend(const SourceFile &source, Side side,
            llvm::function_ref<std::unique_ptr<FrontendAction>()> makeAction,
            llvm::raw_ostream &messages) {
  std::string firstMessages;
  llvm::raw_string_ostream stream(firstMessages);
  stream.enable_colors(messages.colors_enabled());
  Attempt asNvcc;
  Outcome outcome = parseOnce(source, side, makeAction(), asNvcc, stream);
  if (outcome == Outcome::Parsed) {
    messages << firstMessages;
    return asNvcc.unread;
  }

  llvm::raw_null_ostream ignored;
  auto parse = [&](Attempt &attempt) {
    return parseOnce(source, side, makeAction(), attempt, ignored);
  };
  auto persists = [&](Attempt &attempt, Outcome last) {
    while (last == Outcome::WorthRetrying)
      last = parse(attempt);
    return last == Outcome::Parsed;
  };
  // A library may have other code for Clang in just the places that have failed.
  Attempt asClang = {Identity::Clang};
  Outcome otherOutcome = asNvcc.asksForIdentity ? parse(asClang) : Outcome::Failed;
  if (otherOutcome != Outcome::Parsed && persists(asNvcc, outcome))
    return asNvcc.unread;
  if (persists(asClang, otherOutcome))
    return asClang.unread;
  messages << firstMessages;
  return std::nullopt;
}

} // namespace memcuda
