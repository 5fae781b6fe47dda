#include "tool/driver/Driver.h"

#include "tool/driver/HeaderScan.h"
#include "tool/driver/HostPlan.h"
#include "tool/driver/Queries.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace memcuda {
namespace {

using Kind = NvccStep::Kind;

/// nvcc would overwrite it.
Error checkOutputIsNoSource(const NvccPlan &plan, StringRef output) {
  for (const NvccStep &step : plan.steps)
    if (!step.source.empty() && sys::fs::is_regular_file(output) &&
        sys::fs::equivalent(step.source, output))
      return createStringError("the output '" + output +
                               "' is a source file, which memcuda never changes");
  return Error::success();
}

Error emit(const NvccPlan &plan, SourceCompiler &compiler, StringRef output) {
  auto isFile = [](const NvccStep &step) {
    return step.kind == Kind::HostFrontend || step.kind == Kind::PlainCompile;
  };
  if (count_if(plan.steps, isFile) != 1)
    return createStringError("--memcuda-emit takes exactly one source file");
  Kind kind = plan.has(Kind::PlainCompile) ? Kind::PlainCompile : Kind::Preprocess;
  const NvccStep &first = *std::ranges::find(plan.steps, kind, &NvccStep::kind);
  if (!sys::fs::exists(first.source))
    return createStringError("there is no file '" + first.source + "'");
  Expected<std::string> text = compiler.rewrittenSource(first);
  return text ? writeFile(output, *text) : text.takeError();
}

/// The plan names a file of its own for it.
Error provideStandardInput(const NvccPlan &plan, const ScratchFolder &scratch) {
  for (const NvccStep &step : plan.steps)
    if (StringRef file = step.source; file.starts_with(scratch.path()) && file.ends_with("stdin"))
      return saveStandardInput(file);
  return Error::success();
}

/// Turns the steps of C and C++ files that surely have no directive into ordinary ones.
void settlePlainFiles(NvccPlan &plan) {
  for (NvccStep &step : plan.steps)
    if (step.kind == Kind::PlainCompile && !mayHoldDirective(step, plan))
      step.kind = Kind::Other;
}

class Driver {
public:
  Driver(Options options, Installation installation, MakeCompiler makeCompiler)
      : options(std::move(options)), installation(std::move(installation)),
        makeCompiler(makeCompiler) {}

  /// Gives the command that should take this process's place, if any.
  Expected<std::optional<Command>> drive(ArrayRef<const char *> words) {
    Command withClang = {{installation.compiler()}};
    append_range(withClang.words, words.drop_front());
    if (isQuery(options))
      return finished(answerQuery(options, installation));
    if (!makeCompiler && (options.emit || surelyNeedsClang()))
      return withClang;

    std::string output = options.valueOf("-o", "--output-file").value_or("-");
    if (options.emit) {
      options.remove("-o", "--output-file");
      options.arguments.emplace_back("-c");
    }
    Command original = {{options.hostCompiler.empty() ? installation.nvcc : options.hostCompiler}};
    append_range(original.words, options.arguments);
    append_range(original.words, installation.compileFlags());

    ScratchFolder scratch;
    if (Error error = scratch.create())
      return error;
    if (!options.hostCompiler.empty() && compilesCuda(original))
      return withPlugin(std::move(original), scratch);
    std::optional<NvccPlan> plan;
    if (Error error = planOf(original, scratch).moveInto(plan))
      return error;
    // Queries, mistakes and outputs without host code are the compiler's own business.
    if (!plan)
      return original;
    if (Error error = checkOutputIsNoSource(*plan, output))
      return error;
    if (Error error = checkToolkit(*plan))
      return error;
    if (Error error = provideStandardInput(*plan, scratch))
      return error;
    if (options.emit)
      return finished(emit(*plan, *makeCompiler(*plan, options, scratch), output));

    settlePlainFiles(*plan);
    std::unique_ptr<SourceCompiler> compiler;
    if (plan->has(Kind::HostFrontend) || plan->has(Kind::PlainCompile)) {
      if (!makeCompiler)
        return withClang;
      compiler = makeCompiler(*plan, options, scratch);
    }
    return finished(replay(*plan, options, installation, scratch, compiler.get()));
  }

private:
  static Expected<std::optional<Command>> finished(Error error) {
    if (error)
      return error;
    return std::nullopt;
  }

  /// Saves asking nvcc twice. Standard input can only be read once.
  bool surelyNeedsClang() const {
    return any_of(options.arguments, [&](StringRef word) {
      return word == "-" || (options.hostCompiler.empty() && word.ends_with(".cu"));
    });
  }

  Command withPlugin(Command command, ScratchFolder &scratch) const {
    append_range(command.words, pluginFlags(options, installation));
    if (linksProgram(command)) {
      append_values(command.words, "-x", "none");
      append_range(command.words, installation.runtimeFlags());
      append_range(command.words, installation.libraryFlags(scratch));
    }
    return command;
  }

  Expected<std::optional<NvccPlan>> planOf(const Command &original, ScratchFolder &scratch) const {
    if (!options.hostCompiler.empty())
      return planHostCompiler(original, installation, scratch);
    if (options.has("-dryrun", "--dryrun"))
      return std::nullopt;
    std::optional<NvccPlan> plan = askNvcc(original, scratch);
    bool makesHostCode = plan && (plan->has(Kind::HostFrontend) || plan->has(Kind::PlainCompile) ||
                                  plan->has(Kind::Link));
    return makesHostCode || options.emit ? plan : std::nullopt;
  }

  Options options;
  Installation installation;
  MakeCompiler makeCompiler;
};

Error runWords(ArrayRef<const char *> words, MakeCompiler makeCompiler) {
  Expected<Options> options = parseOptions(words.drop_front());
  if (!options)
    return options.takeError();
  Expected<Installation> installation = findInstallation(words.front(), options->nvcc);
  if (!installation)
    return installation.takeError();
  installation->linksMpi = options->mpi;
  if (options->mpi && !sys::fs::exists(installation->mpiLibrary()))
    return createStringError("--memcuda-mpi needs a memcuda that was built with MPI and METIS; "
                             "install libopenmpi-dev and libmetis-dev, and build it again");
  Expected<std::optional<Command>> successor =
      Driver(std::move(*options), std::move(*installation), makeCompiler).drive(words);
  if (!successor)
    return successor.takeError();
  return *successor ? runInstead(**successor) : Error::success();
}

} // namespace

int runCommandLine(ArrayRef<const char *> words, MakeCompiler makeCompiler) {
  errs().enable_colors(errs().has_colors());
  int status = 0;
  handleAllErrors(
      runWords(words, makeCompiler), [&](const ExitStatus &exit) { status = exit.status; },
      [&](const ErrorInfoBase &error) {
        WithColor::error(errs(), "memcuda") << error.message() << "\n";
        status = 1;
      });
  return status;
}

} // namespace memcuda
