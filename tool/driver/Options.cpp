#include "tool/driver/Options.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <array>

using namespace llvm;

namespace memcuda {
namespace {

/// Whether the next word is for another program, whatever it looks like: `-Xptxas -v`.
bool passesOnNextWord(StringRef option) {
  return is_contained<StringRef>({"-Xcompiler", "--compiler-options", "-Xlinker",
                                  "--linker-options", "-Xarchive", "--archive-options", "-Xptxas",
                                  "--ptxas-options", "-Xnvlink", "--nvlink-options", "-Xcicc",
                                  "-Xcudafe", "-Xfatbin", "-run-args", "--run-args"},
                                 option);
}

/// The position of the last such option.
std::optional<size_t> findOption(ArrayRef<std::string> words, StringRef shortName,
                                 StringRef longName) {
  std::optional<size_t> found;
  for (size_t at = 0; at < words.size(); at += passesOnNextWord(words[at]) ? 2 : 1)
    if (is_contained({shortName, longName}, StringRef(words[at]).split('=').first))
      found = at;
  return found;
}

} // namespace

std::optional<std::string> Options::valueOf(StringRef shortName, StringRef longName) const {
  std::optional<size_t> at = findOption(nvccArguments, shortName, longName);
  if (!at)
    return std::nullopt;
  if (StringRef word = nvccArguments[*at]; word.contains('='))
    return word.split('=').second.str();
  return *at + 1 < nvccArguments.size() ? std::optional(nvccArguments[*at + 1]) : std::nullopt;
}

bool Options::has(StringRef shortName, StringRef longName) const {
  return findOption(nvccArguments, shortName, longName).has_value();
}

void Options::remove(StringRef shortName, StringRef longName) {
  while (valueOf(shortName, longName)) {
    auto first = nvccArguments.begin() + *findOption(nvccArguments, shortName, longName);
    nvccArguments.erase(first, first + (StringRef(*first).contains('=') ? 1 : 2));
  }
}

Expected<Options> parseOptions(ArrayRef<const char *> arguments) {
  Options options;
  const std::array<std::pair<StringRef, bool *>, 3> flags = {{
      {"--memcuda-emit", &options.emit},
      {"--memcuda-report", &options.report},
      {"--memcuda-print=link-flags", &options.printLinkFlags},
  }};
  for (StringRef argument : arguments) {
    if (!argument.starts_with("--memcuda")) {
      options.nvccArguments.emplace_back(argument);
      continue;
    }
    if (is_contained<StringRef>({"--memcuda-auto", "--memcuda-mpi", "--memcuda-print=clang-flags"},
                                argument))
      return createStringError("this version of memcuda does not support '" + argument + "'");
    const auto &nearest = *std::ranges::min_element(
        flags, {}, [&](const auto &flag) { return flag.first.edit_distance(argument); });
    if (nearest.first != argument)
      return createStringError("unknown option '" + argument + "'; did you mean '" + nearest.first +
                               "'?");
    *nearest.second = true;
  }
  return options;
}

Expected<Installation> findInstallation(const char *program) {
  const char *chosen = std::getenv("MEMCUDA_NVCC");
  std::string nvcc = chosen && *chosen ? chosen : MEMCUDA_NVCC;
  if (!sys::fs::can_execute(nvcc))
    return createStringError("there is no nvcc at '" + nvcc +
                             "'; install the CUDA Toolkit, or set MEMCUDA_NVCC to its nvcc");
  std::string self =
      sys::fs::getMainExecutable(program, reinterpret_cast<void *>(&findInstallation));
  std::string root = sys::path::parent_path(sys::path::parent_path(self)).str();
  // `-Wl` would cut a path at its commas, and a compiler reads a lone `@file` itself.
  return Installation{nvcc,
                      root + "/include",
                      {root + "/lib/libmemcuda_pinned.a", root + "/lib/libmemcuda_runtime.a",
                       "--for-linker=@" + root + "/lib/memcuda-wrap.rsp"}};
}

} // namespace memcuda
