// Times the six media programs as pipelines and in other ways, and prints Markdown.
//
// usage: media_benchmark [small] [NAME...]
//
// A name is that of a program, or `tune`. `small` shrinks the work and leaves out plain CUDA, so
// that it runs without a GPU.
#include "../../test/gpu/RealGpu.h"
#include "Tuning.h"

#include <chrono>
#include <cstring>
#include <functional>
#include <string>

using namespace media;
namespace placement = memcuda::placement;

namespace {

enum Version { Pipeline, Kept, GpuOnly, CpuOnly, NoHiding, NoGraphs, NoTuning, Plain, Streams };
constexpr int versionCount = Streams + 1;
/// Frames a second, and for a pipeline the milliseconds that a run takes besides.
struct Speeds {
  std::string name;
  std::array<double, versionCount> rates;
  double startUp;
};

double secondsNow() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The source copies frames from memory and the sink copies results there, as files in the page
/// cache would have them do.
template <class Program> class Trial {
public:
  static constexpr size_t ring = 8;

  explicit Trial(const Program &program) : program(program), clip(clipFor(program, ring)) {}

  /// Returns the frames a second after the first quarter. The last results stay in `results`.
  double run(Version version, size_t frames) {
    results.assign(ring * program.outputs(), 0);
    size_t taken = 0, written = 0;
    double start = 0, end = 0;
    auto read = [&](typename Program::In *frame) -> size_t {
      if (taken == frames)
        return 0;
      std::copy_n(&clip[taken++ % ring * program.inputs()], program.inputs(), frame);
      return program.inputs();
    };
    auto write = [&](const typename Program::Out *frame, size_t) {
      std::copy_n(frame, program.outputs(), &results[written++ % ring * program.outputs()]);
      (written <= frames / 4 ? start : end) = secondsNow();
    };
    placement::setCpuShare(version == GpuOnly   ? std::optional(0.0)
                           : version == CpuOnly ? std::optional(1.0)
                                                : std::nullopt);
    placement::setTechniques(version != NoHiding, version != NoGraphs, version != NoTuning);
    if (version == Plain)
      runPlainly(program, read, write);
    else if (version == Kept)
      runKept(program, read, write);
    else if (version == Streams)
      Expert<Program>(program).run(read, write);
    else
      program.run(read, write);
    size_t timed = frames - frames / 4;
    return static_cast<double>(timed) / (end - start);
  }

  std::vector<typename Program::Out> results;

private:
  const Program &program;
  const std::vector<typename Program::In> clip;
};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values.empty() ? NAN : values[values.size() / 2];
}

template <class Program>
Speeds measure(const std::string &name, const Program &program, bool isSmall) {
  const int rounds = isSmall ? 1 : 5;
  Trial<Program> trial(program);
  trial.run(isSmall ? Kept : Plain, 2 * trial.ring);
  const auto expected = trial.results;
  std::array<std::vector<double>, versionCount> rates;
  std::vector<double> startUps;
  for (int round = 0; round < rounds; ++round) {
    for (int version = 0; version < (isSmall ? Plain : versionCount); ++version) {
      bool isSlow = version == CpuOnly || version == Plain || version == Kept;
      size_t frames = isSmall ? 16 : isSlow ? 64 : 400;
      double start = secondsNow();
      rates[version].push_back(trial.run(static_cast<Version>(version), frames));
      if (version == Pipeline)
        startUps.push_back(secondsNow() - start -
                           static_cast<double>(frames) / rates[version].back());
      if (!agree<Program>(trial.results, expected))
        throw std::runtime_error("version " + std::to_string(version) + " of " + name +
                                 " is wrong");
    }
  }
  Speeds speeds = {name, {}, 1000 * median(startUps)};
  std::transform(rates.begin(), rates.end(), speeds.rates.begin(), median);
  return speeds;
}

void printRatios(const Speeds &row, std::initializer_list<Version> others) {
  for (Version other : others)
    std::printf(" %.2fx |", row.rates[Pipeline] / row.rates[other]);
  std::puts("");
}

void printTables(const std::vector<Speeds> &rows) {
  std::puts(
      "| Frames a second | Plain | `data keep` | Expert | Pipeline | Start-up, ms | Over plain | "
      "Over `data keep` | Over expert |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|");
  for (const Speeds &row : rows) {
    std::printf("| %s | %.0f | %.0f | %.0f | %.0f | %.0f |", row.name.c_str(), row.rates[Plain],
                row.rates[Kept], row.rates[Streams], row.rates[Pipeline], row.startUp);
    printRatios(row, {Plain, Kept, Streams});
  }
  std::puts(
      "\n| Speed-up over | All on the GPU | All on the CPU | One copy of each buffer | No graphs "
      "| No `tune` |\n|---|--:|--:|--:|--:|--:|");
  for (const Speeds &row : rows) {
    std::printf("| %s |", row.name.c_str());
    printRatios(row, {GpuOnly, CpuOnly, NoHiding, NoGraphs, NoTuning});
  }
}

Speeds geometricMean(const std::vector<Speeds> &rows) {
  Speeds mean = {"Geometric mean", {}, 1};
  mean.rates.fill(1);
  double power = 1.0 / static_cast<double>(rows.size());
  for (const Speeds &row : rows) {
    mean.startUp *= std::pow(std::abs(row.startUp), power);
    for (int version = 0; version < versionCount; ++version)
      mean.rates[version] *= std::pow(row.rates[version], power);
  }
  return mean;
}

void run(const std::function<bool(const std::string &)> &isWanted, bool isSmall) {
  const int width = isSmall ? 64 : 1920, height = isSmall ? 32 : 1088,
            samples = isSmall ? 1024 : 1 << 18;
  std::vector<Speeds> rows;
  auto add = [&](const std::string &name, const auto &program) {
    if (isWanted(name))
      rows.push_back(measure(name, program, isSmall));
  };
  add("dct", DctCoder{width, height});
  add("spectrogram", Spectrogram{2 * samples});
  add("filter_bank", FilterBank{samples});
  add("fm_radio", FmRadio{samples / 2});
  add("edges", EdgeDetector{width, height});
  add("motion", MotionEstimator{width, height});
  if (rows.size() > 1)
    rows.push_back(geometricMean(rows));
  add("fm_radio_short", FmRadio{samples / 16});
  add("edges_tiny", EdgeDetector{64, 64});
  if (!rows.empty())
    printTables(rows);
  if (isSmall || !isWanted("tune"))
    return;
  placement::setCpuShare(std::nullopt);
  placement::setTechniques(true, true, true);
  std::puts("\n| Kernel | Written | µs | Tuned | µs | Shapes | Best | µs | Tuned over best |\n"
            "|---|---|--:|---|--:|--:|---|--:|--:|");
  compareShapes(EdgeDetector{3840, 2160}, {"blur", "findGradient", "thin"});
  compareShapes(DctCoder{3840, 2160}, {"transformRows", "transformColumns", "quantise"});
  compareShapes(FilterBank{1 << 20}, {nullptr, nullptr, "separateBands", "mixBands"});
}

} // namespace

int main(int count, char **words) {
  std::vector<std::string> names(words + 1, words + count);
  bool isSmall = !names.empty() && names.front() == "small";
  if (!isSmall && !hasRealGpu()) {
    std::fputs("media_benchmark: only `small` runs without a GPU\n", stderr);
    return 77;
  }
  try {
    run(
        [&](const std::string &name) {
          return names.size() == (isSmall ? 1 : 0) ||
                 std::count(names.begin(), names.end(), name) > 0;
        },
        isSmall);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "media_benchmark: %s\n", error.what());
    return 1;
  }
}
