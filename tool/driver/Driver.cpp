#include "tool/driver/Driver.h"

#include "tool/driver/Dependencies.h"
#include "tool/driver/FileBuild.h"
#include "tool/driver/PlainFile.h"

#include "clang/Basic/MakeSupport.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memcuda {
namespace {

using Kind = NvccStep::Kind;

Error runNvcc(const Installation &installation, ArrayRef<std::string> arguments) {
  Command command = {{installation.nvcc}};
  append_range(command.words, arguments);
  return run(command);
}

class Replay {
public:
  Replay(const NvccPlan &plan, const Options &options, const Installation &installation,
         ScratchFolder &scratch)
      : plan(plan), options(options), installation(installation), scratch(scratch) {}

  Error runAll() {
    errs() << plan.messages;
    for (const auto &[name, value] : plan.environment)
      setenv(name.c_str(), value.c_str(), 1);
    bool verbose = options.has("-v", "--verbose");
    for (const NvccStep &step : plan.steps) {
      if (verbose && !step.command.words.empty())
        errs() << "#$ " << join(step.command.words, " ") << "\n";
      if (Error error = runStep(step)) {
        // A half-made object must not look like a result.
        if (StringRef object = step.command.valueOf("-o");
            step.kind == Kind::HostCompile && sys::fs::is_regular_file(object))
          std::ignore = sys::fs::remove(object);
        return error;
      }
    }
    return Error::success();
  }

private:
  Error runStep(const NvccStep &step) {
    std::unique_ptr<FileBuild> &file = files[step.source];
    switch (step.kind) {
    case Kind::Preprocess:
      if (!file)
        if (Error error = FileBuild::create(step, plan, options, scratch).moveInto(file))
          return error;
      return file->preprocess(step);
    case Kind::DeviceCompile:
      return file ? file->compileDevice(step) : run(step.command);
    case Kind::DeviceAssemble:
      return file ? file->assembleDevice(step) : run(step.command);
    case Kind::PlainCompile:
      return compilePlainFile(step, plan, scratch);
    case Kind::HostCompile:
      return file ? std::exchange(file, nullptr)->compileHost(step) : run(step.command);
    case Kind::WriteDependencies:
      return writeDependencies(step, file.get());
    case Kind::Remove:
      return errorCodeToError(sys::fs::remove(step.command.output));
    case Kind::Link:
      return link(step.command);
    default:
      if (step.command.has("-E"))
        lastPreprocessed = &step;
      return run(step.command);
    }
  }

  /// Inside nvcc's group of libraries, order does not matter.
  Error link(Command command) const {
    command.words.insert(find(command.words, "-Wl,--end-group"), installation.linkFlags.begin(),
                         installation.linkFlags.end());
    command.words.emplace_back("-lstdc++");
    command.words.emplace_back("-lm");
    return run(command);
  }

  Error writeDependencies(const NvccStep &step, const FileBuild *file) {
    DependencyRule rule = {.source = step.source};
    std::vector<std::string> texts;
    if (file) {
      texts = file->originalTexts;
    } else if (lastPreprocessed) {
      // A plain C++ file among the inputs.
      const Command &command = lastPreprocessed->command;
      rule.source = command.inputFile();
      Expected<std::string> text = readFile(command.valueOf("-o"));
      if (!text)
        return text.takeError();
      texts.push_back(std::move(*text));
    }
    SmallString<128> object(options.valueOf("-odir", "--output-directory").value_or(""));
    sys::path::append(object, sys::path::stem(rule.source) + ".o");
    SmallString<128> target;
    clang::quoteMakeTarget(options.valueOf("-o", "--output-file").value_or(object.str().str()),
                           target);
    rule.target = options.valueOf("-MT", "--dependency-target-name").value_or(target.str().str());
    rule.withSystemHeaders = !options.has("-MMD", "--generate-nonsystem-dependencies-with-compile");
    rule.withPhonyTargets = options.has("-MP", "--generate-dependency-targets");
    return writeFile(step.command.output.empty() ? "-" : step.command.output,
                     dependencyFile(rule, texts));
  }

  const NvccPlan &plan;
  const Options &options;
  const Installation &installation;
  ScratchFolder &scratch;
  StringMap<std::unique_ptr<FileBuild>> files;
  const NvccStep *lastPreprocessed = nullptr;
};

/// nvcc would overwrite it.
Error checkOutputIsNoSource(const NvccPlan &plan, StringRef output) {
  for (const NvccStep &step : plan.steps)
    if (!step.source.empty() && sys::fs::is_regular_file(output) &&
        sys::fs::equivalent(step.source, output))
      return createStringError("the output '" + output +
                               "' is a source file, which memcuda never changes");
  return Error::success();
}

Expected<std::string> rewrittenSource(const NvccStep &first, const NvccPlan &plan,
                                      const Options &options, ScratchFolder &scratch) {
  if (first.kind == Kind::PlainCompile)
    return rewrittenPlainSource(first, plan, scratch);
  auto file = FileBuild::create(first, plan, options, scratch);
  if (!file)
    return file.takeError();
  return (*file)->rewrittenSource();
}

Error emit(const NvccPlan &plan, const Options &options, ScratchFolder &scratch, StringRef output) {
  auto isFile = [](const NvccStep &step) {
    return step.kind == Kind::HostFrontend || step.kind == Kind::PlainCompile;
  };
  if (count_if(plan.steps, isFile) != 1)
    return createStringError("--memcuda-emit takes exactly one source file");
  Kind kind = plan.has(Kind::PlainCompile) ? Kind::PlainCompile : Kind::Preprocess;
  const NvccStep &first = *std::ranges::find(plan.steps, kind, &NvccStep::kind);
  if (!sys::fs::exists(first.source))
    return createStringError("there is no file '" + first.source + "'");
  Expected<std::string> text = rewrittenSource(first, plan, options, scratch);
  return text ? writeFile(output, *text) : text.takeError();
}

} // namespace

Error drive(Options options, const Installation &installation) {
  if (options.printLinkFlags) {
    outs() << join(installation.linkFlags, " ") << " -L" << MEMCUDA_CUDA_LIBRARY_DIR
           << " -lcudart_static -lstdc++ -lm -ldl -lrt -lpthread\n";
    return Error::success();
  }
  std::string output = options.valueOf("-o", "--output-file").value_or("-");
  if (options.emit) {
    options.remove("-o", "--output-file");
    options.nvccArguments.emplace_back("-c");
  }
  std::vector<std::string> arguments = options.nvccArguments;
  append_values(arguments, "-D__MEMCUDA__=1", "-isystem", installation.includeFolder);

  ScratchFolder scratch;
  if (Error error = scratch.create())
    return error;
  std::optional<NvccPlan> plan;
  if (!options.has("-dryrun", "--dryrun"))
    plan = askNvcc(installation.nvcc, arguments, scratch);
  if (plan)
    if (Error error = checkOutputIsNoSource(*plan, output))
      return error;
  if (plan && options.emit)
    return emit(*plan, options, scratch, output);
  // Queries, mistakes and outputs without host code are nvcc's own business.
  if (!plan ||
      !(plan->has(Kind::HostFrontend) || plan->has(Kind::PlainCompile) || plan->has(Kind::Link)))
    return runNvcc(installation, arguments);
  return Replay(*plan, options, installation, scratch).runAll();
}

} // namespace memcuda
