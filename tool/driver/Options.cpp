#include "tool/driver/Options.h"

#include "tool/driver/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/StringSaver.h"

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

std::optional<std::string> valueAt(ArrayRef<std::string> words, size_t at) {
  if (StringRef word = words[at]; word.contains('='))
    return word.split('=').second.str();
  return at + 1 < words.size() ? std::optional(words[at + 1]) : std::nullopt;
}

/// Returns the position of what followed it.
auto eraseOption(std::vector<std::string> &words, size_t at) {
  auto first = words.begin() + static_cast<ptrdiff_t>(at);
  return words.erase(first, first + (StringRef(*first).contains('=') ? 1 : 2));
}

std::vector<std::string> wordsOf(StringRef text) {
  BumpPtrAllocator allocator;
  StringSaver saver(allocator);
  SmallVector<const char *> words;
  cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

/// Puts the words of nvcc's option files in their places. What is wrong with one, nvcc reports.
std::vector<std::string> withOptionFiles(std::vector<std::string> words) {
  // A file may name itself.
  constexpr unsigned mostFiles = 256;
  for (unsigned count = 0; count < mostFiles; ++count) {
    std::optional<size_t> at = findOption(words, "-optf", "--options-file");
    std::optional<std::string> files = at ? valueAt(words, *at) : std::nullopt;
    if (!files)
      break;
    std::vector<std::string> contents;
    for (StringRef file : split(*files, ',')) {
      std::optional<std::string> text = expectedToStdOptional(readFile(file));
      if (!text)
        return words;
      append_range(contents, wordsOf(*text));
    }
    words.insert(eraseOption(words, *at), contents.begin(), contents.end());
  }
  return words;
}

/// All that nvcc sees.
std::vector<std::string> effectiveWords(const Options &options) {
  if (!options.hostCompiler.empty())
    return options.arguments;
  std::vector<std::string> words = wordsOf(sys::Process::GetEnv("NVCC_PREPEND_FLAGS").value_or(""));
  append_range(words, options.arguments);
  append_range(words, wordsOf(sys::Process::GetEnv("NVCC_APPEND_FLAGS").value_or("")));
  return withOptionFiles(std::move(words));
}

bool isOwnFlag(StringRef word) {
  return word.starts_with("--memcuda") || word.starts_with("-memcuda");
}

Error takeOwnFlag(StringRef word, Options &options) {
  const std::array<std::pair<StringRef, bool *>, 6> flags = {{
      {"--memcuda-auto", &options.automatic},
      {"--memcuda-emit", &options.emit},
      {"--memcuda-mpi", &options.mpi},
      {"--memcuda-report", &options.report},
      {"--memcuda-print=link-flags", &options.printLinkFlags},
      {"--memcuda-print=clang-flags", &options.printClangFlags},
  }};
  const auto &nearest = *std::ranges::min_element(flags, {}, [&](const auto &flag) {
    return flag.first.starts_with(word) ? 0 : flag.first.edit_distance(word);
  });
  if (nearest.first != word)
    return createStringError("unknown option '" + word + "'; did you mean '" + nearest.first +
                             "'?");
  *nearest.second = true;
  return Error::success();
}

/// Takes the compiler from the front of a launcher's arguments, if it is there.
void takeCompiler(Options &options) {
  if (options.arguments.empty() || StringRef(options.arguments.front()).starts_with("-"))
    return;
  // As in `g++-12` or `x86_64-linux-gnu-gcc`. Source files have a dot.
  StringRef name = sys::path::filename(options.arguments.front()).rtrim("-.0123456789");
  auto endsWithAny = [&](ArrayRef<StringRef> endings) {
    return !name.contains('.') &&
           any_of(endings, [&](StringRef ending) { return name.ends_with(ending); });
  };
  if (endsWithAny({"nvcc", "memcuda"}))
    options.nvcc = options.arguments.front();
  else if (endsWithAny({"++", "cc", "cxx", "clang", "icx", "icpx"}))
    options.hostCompiler = options.arguments.front();
  else
    return;
  options.arguments.erase(options.arguments.begin());
}

} // namespace

std::optional<std::string> Options::valueOf(StringRef shortName, StringRef longName) const {
  std::vector<std::string> words = effectiveWords(*this);
  std::optional<size_t> at = findOption(words, shortName, longName);
  return at ? valueAt(words, *at) : std::nullopt;
}

bool Options::has(StringRef shortName, StringRef longName) const {
  return findOption(effectiveWords(*this), shortName, longName).has_value();
}

void Options::remove(StringRef shortName, StringRef longName) {
  arguments = withOptionFiles(std::move(arguments));
  for (std::optional<size_t> at;
       (at = findOption(arguments, shortName, longName)) && valueAt(arguments, *at);)
    eraseOption(arguments, *at);
}

Expected<Options> parseOptions(ArrayRef<const char *> arguments) {
  BumpPtrAllocator allocator;
  SmallVector<const char *> expanded(arguments);
  if (Error error =
          cl::ExpansionContext(allocator, cl::TokenizeGNUCommandLine).expandResponseFiles(expanded))
    return error;
  std::vector<std::string> words(expanded.begin(), expanded.end());
  // nvcc reads its option files itself, unless it would find one of memcuda's flags there.
  if (std::vector<std::string> all = withOptionFiles(words);
      count_if(all, isOwnFlag) != count_if(words, isOwnFlag))
    words = std::move(all);

  Options options;
  for (std::string &word : words) {
    if (!isOwnFlag(word))
      options.arguments.push_back(std::move(word));
    else if (Error error = takeOwnFlag(word, options))
      return error;
  }
  takeCompiler(options);
  return options;
}

} // namespace memcuda
