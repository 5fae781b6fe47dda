// The environment variables.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace memcuda {

enum class GpuMode { Cuda, None, Emulated };

/// How many of the GPUs, or of the ranks, get work.
enum class Breadth { One, AsManyAsPay, All };

/// The benchmark turns these off, to show what each is worth.
struct Techniques {
  bool hidesTransfers = true;
  bool replays = true;
  bool tunes = true;
};

struct Settings {
  GpuMode gpu = GpuMode::Cuda;
  int emulatedGpus = 1;
  /// If it is more than there are cards, several of the runtime's GPUs share one.
  int logicalGpus = 1;
  /// Nothing means all of those that are emulated or logical, which are there to be tested, and
  /// otherwise as many as pay.
  std::optional<Breadth> gpus;
  Breadth ranks = Breadth::AsManyAsPay;
  /// How long a rank may be silent before the job ends. 0 is for ever.
  double rankTimeout = 60;
  /// This process's. Rank 0 has given the warnings that the others would.
  int rank = 0;
  /// Nothing means `auto`.
  std::optional<double> cpuShare;
  unsigned threads = 1;
  std::optional<int64_t> chunkBytes;
  int64_t gpuMemory = INT64_MAX;
  /// How much of rank 0's data another rank holds at most.
  int64_t rankMemory = INT64_MAX;
  /// Empty for none, and "-" for a table.
  std::string statsFile;
  /// Empty for none. It could be written when the settings were read.
  std::string traceFile;
  /// The same for a task graph or a pipeline.
  std::string planFile;
  bool check = false;
  /// Whether other programs' load counts, and the board's file unless it is the usual one.
  bool usesBoard = true;
  std::string boardFile;
  /// Orders the work of emulated GPUs.
  uint64_t seed = 1;
  Techniques techniques;

  /// Describes the first bad value. That variable keeps its default, and every launch fails.
  std::string error;
};

/// `variable` gives a variable's value, or null. An empty value counts as unset.
Settings readSettings(const std::function<const char *(const char *)> &variable);

/// Where a file that a variable names is. The program may change its folder, so the first call
/// decides what a relative name starts from.
std::string pathFromStart(const std::string &name);

/// This process's, read once.
const Settings &settings();
/// For when nothing else is reading them.
Settings &settingsToChange();

} // namespace memcuda
