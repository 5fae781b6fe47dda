#include "rewriter/Frontend.h"

#include "clang/Basic/DiagnosticOptions.h"
#include "clang/Basic/FileManager.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "clang/Lex/PPCallbacks.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Tooling/Tooling.h"
#include "llvm/Support/VirtualFileSystem.h"

#include <algorithm>
#include <array>

using namespace clang;

namespace memcuda {
namespace {

/// Defines `__NVCC__` in the user's files alone. Their `#ifdef`s must take nvcc's branch, while
/// the toolkit's headers only parse when they know that this is Clang.
class NvccMacro : public PPCallbacks {
public:
  explicit NvccMacro(Preprocessor &preprocessor)
      : preprocessor(preprocessor), name(preprocessor.getIdentifierInfo("__NVCC__")) {}

  void FileChanged(SourceLocation location, FileChangeReason, SrcMgr::CharacteristicKind kind,
                   FileID) override {
    bool wanted = kind == SrcMgr::C_User;
    if (wanted == name->hasMacroDefinition())
      return;
    if (wanted) {
      preprocessor.appendDefMacroDirective(name, makeDefinition(location));
    } else {
      auto *removal = new (preprocessor.getPreprocessorAllocator()) UndefMacroDirective(location);
      preprocessor.appendMacroDirective(name, removal);
    }
  }

private:
  MacroInfo *makeDefinition(SourceLocation location) {
    Token one;
    one.startToken();
    one.setKind(tok::numeric_constant);
    preprocessor.CreateString("1", one);
    MacroInfo *macro = preprocessor.AllocateMacroInfo(location);
    macro->setDefinitionEndLoc(location);
    macro->setTokens(one, preprocessor.getPreprocessorAllocator());
    return macro;
  }

  Preprocessor &preprocessor;
  IdentifierInfo *name;
};

class AsNvccAction : public WrapperFrontendAction {
public:
  using WrapperFrontendAction::WrapperFrontendAction;

protected:
  bool BeginSourceFileAction(CompilerInstance &compiler) override {
    compiler.setVerboseOutputStream(std::make_unique<llvm::raw_null_ostream>());
    Preprocessor &preprocessor = compiler.getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<NvccMacro>(preprocessor));
    return WrapperFrontendAction::BeginSourceFileAction(compiler);
  }
};

/// Moves the spaces out of `kernel << <grid, block>> >(arguments)`, which nvcc accepts and some
/// editors produce. The text keeps its length, so everything else keeps its line and column.
void joinChevrons(std::string &text) {
  LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.LineComment = true;
  language.RawStringLiterals = language.CUDA = true;
  Lexer lexer(SourceLocation(), language, text.data(), text.data(), text.data() + text.size());
  auto follows = [&](StringRef wanted) {
    return StringRef(lexer.getBufferLocation()).starts_with(wanted);
  };
  auto joinWithNext = [&] {
    size_t space = lexer.getBufferLocation() - text.data();
    std::swap(text[space], text[space + 1]);
    lexer.seek(space + 1, /*IsAtStartOfLine=*/false);
  };

  bool afterOperator = false;
  bool inConfiguration = false;
  Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    if (token.is(tok::lessless) && !afterOperator && follows(" <")) {
      joinWithNext();
      inConfiguration = true;
    } else if (token.is(tok::greatergreater) && inConfiguration && follows(" >")) {
      joinWithNext();
      inConfiguration = false;
    } else if (token.is(tok::greatergreatergreater)) {
      inConfiguration = false;
    }
    afterOperator = token.is(tok::raw_identifier) && token.getRawIdentifier() == "operator";
  }
}

/// A file whose text has been through joinChevrons.
class JoinedFile : public llvm::vfs::File {
public:
  explicit JoinedFile(std::unique_ptr<llvm::vfs::File> file) : file(std::move(file)) {}

  llvm::ErrorOr<llvm::vfs::Status> status() override { return file->status(); }
  llvm::ErrorOr<std::string> getName() override { return file->getName(); }
  std::error_code close() override { return file->close(); }

  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>>
  getBuffer(const Twine &name, int64_t size, bool terminated, bool isVolatile) override {
    auto buffer = file->getBuffer(name, size, terminated, isVolatile);
    if (!buffer || !(*buffer)->getBuffer().contains("<< <"))
      return buffer;
    std::string text = (*buffer)->getBuffer().str();
    joinChevrons(text);
    return llvm::MemoryBuffer::getMemBufferCopy(text, name);
  }

private:
  std::unique_ptr<llvm::vfs::File> file;
};

class JoiningFileSystem : public llvm::vfs::ProxyFileSystem {
public:
  JoiningFileSystem() : ProxyFileSystem(llvm::vfs::createPhysicalFileSystem()) {}

  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const Twine &path) override {
    auto file = ProxyFileSystem::openFileForRead(path);
    if (!file)
      return file;
    return std::make_unique<JoinedFile>(std::move(*file));
  }
};

/// The newest architecture that Clang knows and that is no newer than `architecture`.
std::string knownArchitecture(unsigned architecture) {
  constexpr std::array known = {120U, 100U, 90U, 89U, 86U, 80U, 75U, 70U, 60U, 52U};
  const auto *found =
      std::ranges::find_if(known, [&](unsigned version) { return version * 10 <= architecture; });
  return "sm_" + std::to_string(found == known.end() ? known.back() : *found);
}

std::vector<std::string> commandLine(const SourceFile &source, Side side) {
  std::vector<std::string> command = {"clang++", "-fsyntax-only", "-x", "cuda", "-nocudalib"};
  auto add = [&](std::initializer_list<std::string> words) {
    command.insert(command.end(), words);
  };
  add({"-resource-dir", MEMCUDA_CLANG_RESOURCE_DIR});
  add({"--cuda-gpu-arch=" + knownArchitecture(source.architecture)});
  if (source.cudaPath.empty())
    add({"-nocudainc"});
  else
    add({"--cuda-path=" + source.cudaPath});
  // Without the device library Clang does not look for the toolkit's version or its PTX level.
  add({"-Xclang", "-target-sdk-version=12.9", "--cuda-feature=+ptx88"});
  add({"-ferror-limit=100"});
  // What nvcc lets pass must not be an error here.
  add({"-Wno-everything", "-fgpu-defer-diag", "-Xclang", "-fcuda-allow-variadic-functions"});
  if (side == Side::Host) {
    add({"--cuda-host-only"});
  } else {
    add({"--cuda-device-only", "-U__CUDA_ARCH__"});
    add({"-D__CUDA_ARCH__=" + std::to_string(source.architecture)});
    add({"-O2", "-Xclang", "-disable-llvm-passes", "-gline-tables-only"});
    add({"-fno-discard-value-names", "-fno-strict-aliasing"});
  }
  command.insert(command.end(), source.arguments.begin(), source.arguments.end());
  add({"--", source.path});
  return command;
}

} // namespace

bool runFrontend(const SourceFile &source, Side side, std::unique_ptr<FrontendAction> action,
                 llvm::raw_ostream &messages) {
  DiagnosticOptions options;
  // Standard error says that colours are enabled even when it is no terminal.
  options.ShowColors =
      &messages == &llvm::errs() ? messages.has_colors() : messages.colors_enabled();
  options.ShowPresumedLoc = true;
  TextDiagnosticPrinter printer(messages, options);
  auto files = llvm::makeIntrusiveRefCnt<FileManager>(
      FileSystemOptions(), llvm::makeIntrusiveRefCnt<JoiningFileSystem>());
  tooling::ToolInvocation invocation(
      commandLine(source, side), std::make_unique<AsNvccAction>(std::move(action)), files.get());
  invocation.setDiagnosticConsumer(&printer);
  return invocation.run() && printer.getNumErrors() == 0;
}

} // namespace memcuda
