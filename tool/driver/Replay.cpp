#include "tool/driver/Replay.h"

#include "tool/driver/Dependencies.h"
#include "tool/driver/Interruption.h"

#include "clang/Basic/MakeSupport.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

using namespace llvm;

namespace memcuda {
namespace {

using Kind = NvccStep::Kind;

class Replay {
public:
  Replay(const NvccPlan &plan, const Options &options, const Installation &installation,
         ScratchFolder &scratch, SourceCompiler *compiler)
      : plan(plan), options(options), installation(installation), scratch(scratch),
        compiler(compiler) {}

  Error runAll() {
    if (isCMakeProbe() && StringRef(installation.root).contains(' '))
      return createStringError("CMake cannot link for a CUDA compiler in '" + installation.root +
                               "', as that has a space; use memcuda_enable instead");
    errs() << plan.messages;
    bool verbose = options.hostCompiler.empty() && options.has("-v", "--verbose");
    for (const auto &[name, value] : plan.environment) {
      setenv(name.c_str(), value.c_str(), 1);
      if (verbose)
        errs() << "#$ " << name << "=" << value << "\n";
    }
    // The steps' own temporary files then go with the folder.
    setenv("TMPDIR", scratch.path().c_str(), 1);
    for (const NvccStep &step : plan.steps) {
      if (verbose)
        errs() << "#$ " << step.line << (step.kind == Kind::Link ? shownLinkFlags() : "") << "\n";
      removeIfInterrupted(step.command.valueOf("-o"));
      if (Error error = runStep(step)) {
        // A half-made object must not look like a result.
        if (StringRef object = step.command.valueOf("-o");
            step.kind == Kind::HostCompile && sys::fs::is_regular_file(object))
          std::ignore = sys::fs::remove(object);
        return error;
      }
    }
    keepOutputs();
    return Error::success();
  }

private:
  Error runStep(const NvccStep &step) {
    switch (step.kind) {
    case Kind::Preprocess:
    case Kind::DeviceCompile:
    case Kind::DeviceAssemble:
    case Kind::HostCompile:
    case Kind::PlainCompile:
      return compiler ? compiler->run(step) : run(step.command);
    case Kind::WriteDependencies:
      return writeDependencies(step);
    case Kind::Remove:
      return errorCodeToError(sys::fs::remove(step.command.output));
    case Kind::Link:
      return link(step.command);
    default:
      if (step.command.has("-E"))
        lastPreprocessed = &step;
      if (step.command.inputFile().ends_with("/link.stub"))
        return run(scratch.hiddenFromDebugInformation(step.command));
      return runSubstituted(step.command);
    }
  }

  /// nvcc finds the archiver through a command in backquotes.
  Error runSubstituted(Command command) {
    StringRef inner = command.words.front();
    if (inner.consume_front("`") && inner.consume_back("`")) {
      auto [compiler, option] = inner.rsplit(' ');
      Command query = {.words = {compiler.trim('"').str(), option.str()},
                       .output = scratch.newFile("program.txt")};
      if (Error error = run(query))
        return error;
      Expected<std::string> answer = readFile(query.output);
      if (!answer)
        return answer.takeError();
      command.words.front() = StringRef(*answer).trim();
    }
    return run(command);
  }

  /// Inside nvcc's group of libraries, order does not matter.
  Error link(Command command) const {
    std::vector<std::string> flags = installation.runtimeFlags();
    command.words.insert(find(command.words, "-Wl,--end-group"), flags.begin(), flags.end());
    // Naming the library would overrule `-static-libstdc++`.
    if (!command.programName().contains("++"))
      append_values(command.words, "-lstdc++", "-lm");
    Error error = run(command);
    // With `-run`, what follows is the user's program.
    keepOutputs();
    if (usersTemporaries)
      setenv("TMPDIR", usersTemporaries->c_str(), 1);
    else
      unsetenv("TMPDIR");
    return error;
  }

  bool isCMakeProbe() const {
    return any_of(plan.steps, [](const NvccStep &step) {
      return sys::path::filename(step.source) == "CMakeCUDACompilerId.cu";
    });
  }

  std::string shownLinkFlags() const {
    std::vector<std::string> flags = installation.runtimeFlags();
    // CMake links for a CUDA compiler, with the libraries in this line but none of its options. It
    // takes `-lX` for a library and passes X on as it is. For targets that also have C++ files, it
    // then reads the linker's own command line, where `-y` makes the same word harmless.
    for (size_t index = 0, count = flags.size(); isCMakeProbe() && index < count; ++index) {
      if (!StringRef(flags[index]).starts_with("--"))
        continue;
      flags[index] = "-l" + flags[index];
      flags.push_back("-l-Wl,-y," + flags[index]);
    }
    return " \"" + join(flags, "\" \"") + "\"";
  }

  Error writeDependencies(const NvccStep &step) {
    DependencyRule rule = {.source = step.source};
    std::vector<std::string> texts;
    if (lastPreprocessed) {
      // A plain C++ file among the inputs.
      const Command &command = std::exchange(lastPreprocessed, nullptr)->command;
      rule.source = command.inputFile();
      Expected<std::string> text = readFile(command.valueOf("-o"));
      if (!text)
        return text.takeError();
      texts.push_back(std::move(*text));
    } else if (compiler) {
      texts = compiler->preprocessedTexts(step.source);
    }
    SmallString<128> object;
    clang::quoteMakeTarget(
        options.valueOf("-o", "--output-file").value_or(sys::path::stem(rule.source).str() + ".o"),
        object);
    SmallString<128> target;
    clang::quoteMakeTarget(options.valueOf("-odir", "--output-directory").value_or(""), target);
    sys::path::append(target,
                      options.valueOf("-MT", "--dependency-target-name").value_or(object.c_str()));
    rule.target = target.str();
    rule.withSystemHeaders = !options.has("-MMD", "--generate-nonsystem-dependencies-with-compile");
    rule.withPhonyTargets = options.has("-MP", "--generate-dependency-targets");
    removeIfInterrupted(step.command.output);
    return writeFile(step.command.output.empty() ? "-" : step.command.output,
                     dependencyFile(rule, texts));
  }

  const NvccPlan &plan;
  const Options &options;
  const Installation &installation;
  ScratchFolder &scratch;
  SourceCompiler *compiler;
  const std::optional<std::string> usersTemporaries = sys::Process::GetEnv("TMPDIR");
  const NvccStep *lastPreprocessed = nullptr;
};

} // namespace

Error replay(const NvccPlan &plan, const Options &options, const Installation &installation,
             ScratchFolder &scratch, SourceCompiler *compiler) {
  return Replay(plan, options, installation, scratch, compiler).runAll();
}

} // namespace memcuda
