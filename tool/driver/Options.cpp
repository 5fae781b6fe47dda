#include "tool/driver/Options.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <array>

using namespace llvm;

namespace memcuda {
namespace {

/// The position of the last such option, and how many words it has.
std::optional<std::pair<size_t, size_t>> findOption(ArrayRef<std::string> words,
                                                    StringRef shortName, StringRef longName) {
  for (size_t at = words.size(); at-- > 0;) {
    StringRef name = StringRef(words[at]).split('=').first;
    bool joined = name.size() < words[at].size();
    if ((name == shortName || name == longName) && (joined || at + 1 < words.size()))
      return std::pair(at, joined ? 1 : 2);
  }
  return std::nullopt;
}

} // namespace

std::optional<std::string> Options::valueOf(StringRef shortName, StringRef longName) const {
  auto place = findOption(nvccArguments, shortName, longName);
  if (!place)
    return std::nullopt;
  auto [at, words] = *place;
  return words == 2 ? nvccArguments[at + 1] : StringRef(nvccArguments[at]).split('=').second.str();
}

bool Options::has(StringRef shortName, StringRef longName) const {
  return is_contained(nvccArguments, shortName) || is_contained(nvccArguments, longName);
}

void Options::remove(StringRef shortName, StringRef longName) {
  while (auto place = findOption(nvccArguments, shortName, longName)) {
    auto first = nvccArguments.begin() + place->first;
    nvccArguments.erase(first, first + place->second);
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
  return Installation{
      nvcc,
      root + "/include",
      {root + "/lib/libmemcuda_runtime.a", "--for-linker=@" + root + "/lib/memcuda-wrap.rsp"}};
}

} // namespace memcuda
