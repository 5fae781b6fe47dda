#include "tool/driver/Installation.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

using namespace llvm;

namespace memcuda {
namespace {

/// A link to memcuda that is called nvcc is no nvcc.
bool isOtherProgram(StringRef path, StringRef root) {
  return sys::fs::can_execute(path) && !sys::fs::equivalent(path, root + "/bin/memcuda");
}

std::string usualNvcc(StringRef root) {
  std::string searchPath = sys::Process::GetEnv("PATH").value_or("") + ":/usr/local/cuda/bin";
  if (isOtherProgram(MEMCUDA_NVCC, root))
    return MEMCUDA_NVCC;
  for (StringRef folder : split(searchPath, ':'))
    if (std::string nvcc = (folder + "/nvcc").str(); isOtherProgram(nvcc, root))
      return nvcc;
  return MEMCUDA_NVCC;
}

} // namespace

std::vector<std::string> Installation::compileFlags() const {
  std::vector<std::string> flags = {"-D__MEMCUDA__=1"};
  // Named, that folder would come before the C++ library's, whose `#include_next` then fails.
  if (!sys::fs::equivalent(root + "/include", "/usr/include"))
    append_values(flags, "-isystem", root + "/include");
  return flags;
}

std::vector<std::string> Installation::runtimeFlags() const {
  // `-Wl` would cut a path at its commas, and a compiler reads a lone `@file` itself.
  std::vector<std::string> flags = {root + "/lib/libmemcuda_pinned.a",
                                    root + "/lib/libmemcuda_runtime.a",
                                    "--for-linker=@" + root + "/lib/memcuda-wrap.rsp"};
  if (linksMpi)
    flags.insert(flags.begin(), {mpiLibrary(), "--for-linker=@" + root + "/lib/memcuda-mpi.rsp"});
  return flags;
}

std::vector<std::string> Installation::libraryFlags(ScratchFolder &scratch) const {
  std::vector<std::string> flags;
  if (std::optional<NvccPlan> plan = askNvcc({{nvcc, "program.o"}}, scratch))
    copy_if(plan->steps.back().command.words, std::back_inserter(flags),
            [](StringRef word) { return word.starts_with("-L") && !word.ends_with("/stubs"); });
  append_values(flags, "-lcudart_static", "-ldl", "-lrt", "-lpthread");
  return flags;
}

Expected<Installation> findInstallation(const char *program, StringRef nvcc) {
  std::string self =
      sys::fs::getMainExecutable(program, reinterpret_cast<void *>(&findInstallation));
  std::string root = sys::path::parent_path(sys::path::parent_path(self)).str();
  std::string chosen = sys::Process::GetEnv("MEMCUDA_NVCC").value_or("");
  if (!nvcc.empty()) {
    ErrorOr<std::string> found = sys::findProgramByName(nvcc);
    if (!found || !sys::fs::equivalent(*found, root + "/bin/memcuda"))
      chosen = found ? *found : nvcc.str();
  }
  if (chosen.empty())
    chosen = usualNvcc(root);
  if (!isOtherProgram(chosen, root))
    return createStringError("there is no nvcc at '" + chosen +
                             "'; install the CUDA Toolkit, or set MEMCUDA_NVCC to its nvcc");
  return Installation{root, chosen};
}

Error checkToolkit(const NvccPlan &plan) {
  for (const NvccStep &step : plan.steps)
    for (StringRef word : step.command.words)
      if (word.consume_front("-D__CUDACC_VER_MAJOR__=") && word != MEMCUDA_CUDA_MAJOR)
        return createStringError("this memcuda was built for CUDA " MEMCUDA_CUDA_MAJOR
                                 ", but the nvcc in '" +
                                 plan.variable("_HERE_") + "' belongs to CUDA " + word +
                                 "; build memcuda with that toolkit, or use another nvcc");
  return Error::success();
}

} // namespace memcuda
