#include "tool/driver/Queries.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace memcuda {
namespace {

constexpr StringLiteral help = R"(
Options of memcuda
==================

Usage  : memcuda [options] <inputfile>          in place of nvcc
         memcuda [options] <compiler> ...       in front of nvcc, g++ or clang++

--memcuda-auto
        Treat every launch as if it had '#pragma memcuda launch'.

--memcuda-report
        Say for each launch what it touches, and whether it can be chunked, split
        and vectorised.

--memcuda-mpi
        Link the MPI back end. Under mpirun, rank 0 runs the program and the other
        ranks run launches for it.

--memcuda-emit
        Write the rewritten source to -o, or to standard output, and stop.

--memcuda-print=clang-flags
        Print what clang++ needs to compile with the plugin. The GPU architectures
        are those that nvcc would use for the other options.

--memcuda-print=link-flags
        Print what another compiler needs to link memcuda's objects.

Run a program with MEMCUDA_STATS=- to see where its time goes. 'man memcuda' lists
the directives and the other variables.
)";

/// CMake looks for the first word that is a `V` and a number, so this has none.
constexpr StringLiteral version = "memcuda " MEMCUDA_VERSION ", for CUDA " MEMCUDA_CUDA_MAJOR
                                  " and Clang " MEMCUDA_LLVM_VERSION "\n";

/// Quotes as a shell, Make and a response file all read it.
void printWords(ArrayRef<std::string> words) {
  ListSeparator space(" ");
  for (StringRef word : words) {
    outs() << space;
    for (char c : word) {
      if (isASCII(c) && !isAlnum(c) && !StringRef("-_+=/.,:@%").contains(c))
        outs() << '\\';
      outs() << c;
    }
  }
  outs() << "\n";
}

/// "sm_90a" for "compute_90a". A letter only fits its own number.
std::string clangNameOf(StringRef architecture) {
  unsigned number = 0;
  architecture = architecture.split('_').second;
  architecture.consumeInteger(10, number);
  std::string name = clangArchitecture(10 * number);
  return name == "sm_" + std::to_string(number) && architecture == "a" ? name + "a" : name;
}

Expected<std::vector<std::string>>
clangFlags(const Options &options, const Installation &installation, ScratchFolder &scratch) {
  Command probe = {{installation.nvcc, "-c", "-x", "cu", "/dev/null"}};
  append_range(probe.words, options.arguments);
  std::optional<NvccPlan> plan = askNvcc(probe, scratch);
  if (!plan || !plan->has(NvccStep::Kind::Preprocess))
    return createStringError("nvcc does not accept these options: " + join(options.arguments, " "));
  if (Error error = checkToolkit(*plan))
    return error;

  // A C++ file needs only some of them.
  std::vector<std::string> flags = {"--start-no-unused-arguments"};
  append_range(flags, pluginFlags(options, installation));
  append_range(flags, installation.compileFlags());
  append_values(flags, ("--cuda-path=" + plan->variable("TOP")).str(), "-Wno-unknown-cuda-version");
  // Conda keeps the toolkit's programs apart from the rest of it.
  if (!sys::fs::exists(plan->variable("TOP") + "/bin/ptxas"))
    flags.push_back(("-B" + plan->variable("_HERE_")).str());
  for (const std::string &folder : toolkitIncludeFolders(*plan))
    append_values(flags, "-isystem", folder);
  for (const NvccStep &step : plan->steps)
    if (step.kind == NvccStep::Kind::DeviceCompile)
      flags.push_back("--cuda-gpu-arch=" + clangNameOf(step.command.valueOf("-arch")));
  append_values(flags, "--cuda-include-ptx=all", "--end-no-unused-arguments");
  return flags;
}

/// nvcc's text comes first and whole, for the tools that read it. Both go out in one write, as a
/// reader such as `grep -q` may not wait for a second.
Error extendNvccAnswer(const Options &options, const Installation &installation,
                       ScratchFolder &scratch) {
  Command nvcc = {.words = {installation.nvcc}, .output = scratch.newFile("answer.txt")};
  append_range(nvcc.words, options.arguments);
  if (Error error = run(nvcc))
    return error;
  Expected<std::string> answer = readFile(nvcc.output);
  if (!answer)
    return answer.takeError();
  outs() << *answer + (options.has("-h", "--help") ? help : version).str();
  return Error::success();
}

} // namespace

bool isQuery(const Options &options) {
  return options.printClangFlags || options.printLinkFlags ||
         (options.hostCompiler.empty() &&
          (options.has("-h", "--help") || options.has("-V", "--version")));
}

Error answerQuery(const Options &options, const Installation &installation) {
  ScratchFolder scratch;
  if (Error error = scratch.create())
    return error;
  if (!options.printClangFlags && !options.printLinkFlags)
    return extendNvccAnswer(options, installation, scratch);

  std::vector<std::string> flags;
  if (options.printClangFlags)
    if (Error error = clangFlags(options, installation, scratch).moveInto(flags))
      return error;
  if (options.printLinkFlags) {
    append_range(flags, installation.runtimeFlags());
    append_range(flags, installation.libraryFlags(scratch));
    append_values(flags, "-lstdc++", "-lm");
  }
  printWords(flags);
  return Error::success();
}

std::vector<std::string> pluginFlags(const Options &options, const Installation &installation) {
  std::vector<std::string> flags = {"-fplugin=" + installation.plugin()};
  if (options.automatic)
    flags.emplace_back("-fplugin-arg-memcuda-auto");
  if (options.report)
    flags.emplace_back("-fplugin-arg-memcuda-report");
  return flags;
}

} // namespace memcuda
