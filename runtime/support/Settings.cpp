#include "runtime/support/Settings.h"

#include "runtime/support/Cores.h"
#include "runtime/support/DeviceTotals.h"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <string_view>
#include <sys/stat.h>
#include <unistd.h>

namespace memcuda {
namespace {

template <class T> std::optional<T> parseNumber(std::string_view text, T least, T most) {
  T value{};
  auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !(least <= value && value <= most))
    return std::nullopt;
  return value;
}

std::optional<int64_t> parseSize(std::string_view text) {
  constexpr std::string_view suffixes = "KkMmGg";
  int64_t unit = 1;
  if (size_t suffix = suffixes.find(text.back()); suffix != std::string_view::npos) {
    unit <<= 10 * (suffix / 2 + 1);
    text.remove_suffix(1);
  }
  std::optional<int64_t> count = parseNumber<int64_t>(text, 1, (int64_t{1} << 56) / unit);
  return count ? std::optional(*count * unit) : std::nullopt;
}

bool parseGpu(std::string_view text, Settings &result) {
  if (size_t colon = text.find(':'); colon != std::string_view::npos) {
    std::optional<int> count = parseNumber(text.substr(colon + 1), 1, mostGpus);
    text = text.substr(0, colon);
    if (!count || (text != "emulated" && text != "cuda"))
      return false;
    (text == "cuda" ? result.logicalGpus : result.emulatedGpus) = *count;
  }
  if (text == "emulated")
    result.gpu = GpuMode::Emulated;
  else if (text == "none")
    result.gpu = GpuMode::None;
  else
    return text == "cuda";
  return true;
}

std::optional<Breadth> parseBreadth(std::string_view text) {
  if (text == "auto")
    return Breadth::AsManyAsPay;
  return text == "all" ? std::optional(Breadth::All) : std::nullopt;
}

bool parseBoard(std::string_view text, Settings &result) {
  if (text.starts_with('/'))
    result.boardFile = text;
  else if (text == "off")
    result.usesBoard = false;
  else
    return text == "on";
  return true;
}

template <class T, class Field> bool assign(std::optional<T> parsed, Field &field) {
  if (parsed)
    field = *parsed; // NOLINT(bugprone-optional-value-conversion): only some fields are optional.
  return parsed.has_value();
}

/// 0, or why the file cannot be written. It stays as it is, since another process may be its owner.
int writingError(const std::string &path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode))
      return EISDIR;
    return access(path.c_str(), W_OK) == 0 ? 0 : errno;
  }
  int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0)
    return errno == EEXIST ? 0 : errno;
  close(file);
  unlink(path.c_str());
  return 0;
}

} // namespace

std::string pathFromStart(const std::string &name) {
  static const auto &folder = *new std::filesystem::path([] {
    std::error_code ignored;
    return std::filesystem::current_path(ignored);
  }());
  return folder / name;
}

Settings readSettings(const std::function<const char *(const char *)> &variable) {
  Settings result;
  result.threads = usableCores();
  auto read = [&](const char *name, const char *accepted, auto parse) {
    const char *text = variable(name);
    if (text && *text && !parse(std::string_view(text)) && result.error.empty())
      result.error = std::string(name) + " is '" + text + "', but it accepts " + accepted;
  };
  const char *size = "a positive number of bytes, optionally followed by K, M or G";

  read("MEMCUDA_GPU", "cuda, none, emulated, emulated:N or cuda:N, with N from 1 to 32",
       [&](auto text) { return parseGpu(text, result); });
  read("MEMCUDA_GPUS", "auto, all or current", [&](auto text) {
    return assign(text == "current" ? Breadth::One : parseBreadth(text), result.gpus);
  });
  read("MEMCUDA_RANKS", "auto or all",
       [&](auto text) { return assign(parseBreadth(text), result.ranks); });
  read("MEMCUDA_RANK_TIMEOUT", "a number of seconds, or 0 for no limit",
       [&](auto text) { return assign(parseNumber(text, 0.0, 1e9), result.rankTimeout); });
  read("MEMCUDA_CPU_SHARE", "auto, or a number from 0 to 1", [&](auto text) {
    return text == "auto" || assign(parseNumber(text, 0.0, 1.0), result.cpuShare);
  });
  read("MEMCUDA_THREADS", "a whole number from 1 to 1024",
       [&](auto text) { return assign(parseNumber(text, 1U, 1024U), result.threads); });
  read("MEMCUDA_CHUNK_BYTES", size,
       [&](auto text) { return assign(parseSize(text), result.chunkBytes); });
  read("MEMCUDA_GPU_MEMORY", size,
       [&](auto text) { return assign(parseSize(text), result.gpuMemory); });
  read("MEMCUDA_RANK_MEMORY", size,
       [&](auto text) { return assign(parseSize(text), result.rankMemory); });
  read("MEMCUDA_CHECK", "0 or 1",
       [&](auto text) { return assign(parseNumber(text, 0, 1), result.check); });
  read("MEMCUDA_BOARD", "on, off, or the absolute path of a file",
       [&](auto text) { return parseBoard(text, result); });
  read("MEMCUDA_SEED", "a whole number",
       [&](auto text) { return assign(parseNumber<uint64_t>(text, 0, UINT64_MAX), result.seed); });
  if (const char *file = variable("MEMCUDA_STATS"))
    result.statsFile = file;
  auto readOutputFile = [&](const char *name, std::string &setting) {
    const char *file = variable(name);
    if (!file || !*file)
      return;
    if (int error = writingError(pathFromStart(file)); error == 0)
      setting = file;
    else if (result.error.empty())
      result.error = std::string(name) + " is '" + file +
                     "', but it accepts a file that can be written: " + std::strerror(error);
  };
  readOutputFile("MEMCUDA_TRACE", result.traceFile);
  readOutputFile("MEMCUDA_PLAN", result.planFile);
  return result;
}

Settings &settingsToChange() {
  static Settings &once = *new Settings(readSettings(std::getenv));
  return once;
}

const Settings &settings() { return settingsToChange(); }

} // namespace memcuda
