#include "samples/bench/Tables.h"

#include "samples/bench/LineCounts.h"

#include <iomanip>
#include <iostream>
#include <optional>
#include <sstream>

namespace bench {
namespace {

using Row = std::vector<std::string>;

/// The first row is the heading. The first column is aligned left and the others right.
void printTable(std::string_view caption, std::vector<Row> rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row &row : rows)
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  Row rule;
  for (size_t width : widths)
    rule.push_back(std::string(width - 1, '-') + (rule.empty() ? '-' : ':'));
  rows.insert(rows.begin() + 1, rule);

  std::cout << '\n' << caption << "\n\n";
  for (const Row &row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      std::cout << "| " << (column ? std::right : std::left) << std::setw(widths[column])
                << row[column] << ' ';
    std::cout << "|\n";
  }
}

std::string fixed(double value, int decimals, std::string_view unit = "") {
  if (std::isnan(value))
    return "-";
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value << unit;
  return text.str();
}

std::string milliseconds(double value) { return fixed(value, 1); }
std::string ratio(double value) { return fixed(value, 2, "x"); }

std::string size(double bytes) {
  constexpr double kibibyte = 1 << 10, mebibyte = 1 << 20;
  return bytes < mebibyte ? fixed(bytes / kibibyte, 0, " KiB") : fixed(bytes / mebibyte, 0, " MiB");
}

std::string percentage(double share) { return fixed(100 * share, 0, "%"); }

using Ratios = std::vector<double>;

Ratios ratiosOf(const Times &times) {
  return {times.plain / times.pageable,   times.openAcc / times.pageable,
          times.managed / times.pageable, times.expert() / times.pageable,
          times.expert() / times.pinned,  times.plain / times.cold};
}

Ratios ratiosOf(const SplitTimes &times) {
  return {times.betterDevice() / times.adaptive, times.bestFixed / times.adaptive,
          times.baseline / times.adaptive};
}

Row withRatios(Row row, const Ratios &ratios) {
  std::ranges::transform(ratios, std::back_inserter(row), ratio);
  return row;
}

constexpr const char *meanLabel = "Geometric mean, first three";

/// The geometric mean over the first three samples, which stream their arrays, if all of them ran.
template <class Figures>
std::optional<Ratios> streamingMean(std::span<const ResultOf<Figures>> results) {
  Ratios mean;
  for (const Sample &sample : std::span(samples()).first(streamingSamples)) {
    auto result = std::ranges::find(results, sample.name, &ResultOf<Figures>::sample);
    if (result == results.end())
      return std::nullopt;
    Ratios ratios = ratiosOf(result->times);
    mean.resize(ratios.size(), 1);
    for (size_t i = 0; i < mean.size(); ++i)
      mean[i] *= std::pow(ratios[i], 1.0 / streamingSamples);
  }
  return mean;
}

void printSplit(std::span<const ResultOf<SplitTimes>> results, const std::string &subject,
                const std::string &baseline) {
  std::string heading = char(std::toupper(baseline[0])) + baseline.substr(1);
  std::vector<Row> rows = {{"Sample", "CPU", "GPU", "Auto", "Share", "Fixed", "Share", heading,
                            "Over one device", "Over fixed", "Over " + baseline}};
  for (const auto &[sample, times] : results)
    rows.push_back(withRatios({std::string(sample), fixed(times.cpu, 2), fixed(times.gpu, 2),
                               fixed(times.adaptive, 2), percentage(times.adaptiveShare),
                               fixed(times.bestFixed, 2), percentage(times.bestFixedShare),
                               fixed(times.baseline, 2)},
                              ratiosOf(times)));
  if (std::optional<Ratios> mean = streamingMean(results)) {
    Row label = {meanLabel};
    label.resize(rows.front().size() - mean->size());
    rows.push_back(withRatios(label, *mean));
  }
  printTable(
      "Milliseconds " + subject +
          ", the CPU's share of the blocks, and auto's speed-up over the\n"
          "better device, the best of three fixed shares, and the baseline. Below 1 it loses.",
      std::move(rows));
}

void printPairs(std::string_view caption, Row heading,
                std::span<const ResultOf<PairedTimes>> results) {
  std::vector<Row> rows = {std::move(heading)};
  for (const auto &[sample, times] : results)
    rows.push_back({std::string(sample), milliseconds(times.baseline), milliseconds(times.memcuda),
                    ratio(times.baseline / times.memcuda)});
  printTable(caption, std::move(rows));
}

std::string lines(std::string_view sample, std::string_view variant) {
  for (const LineCount &count : lineCounts())
    if (count.sample == sample && count.variant == variant)
      return std::to_string(count.own) + (count.shared ? " + " + std::to_string(count.shared) : "");
  return "-";
}

} // namespace

void printMachine(const Machine &machine, const Options &options) {
  std::cout
      << machine.gpu.data() << ", " << machine.cores << " CPU cores. Medians of " << options.runs
      << " runs, from host inputs to host outputs; every run's result is checked.\n"
         "Where placements are compared, a slow version that is far behind runs less often.\n";
}

void printTimes(std::span<const Result> results) {
  std::vector<Row> rows = {{"Sample", "Data", "Plain", "OpenACC", "Managed", "Streams", "Zero-copy",
                            "memcuda", "memcuda, pinned", "memcuda, cold"}};
  for (const auto &[sample, times] : results)
    rows.push_back({std::string(sample), size(times.bytes), milliseconds(times.plain),
                    milliseconds(times.openAcc), milliseconds(times.managed),
                    milliseconds(times.streams), milliseconds(times.zeroCopy),
                    milliseconds(times.pageable), milliseconds(times.pinned),
                    milliseconds(times.cold)});
  printTable("Milliseconds. Plain, OpenACC and memcuda start from pageable memory; streams and\n"
             "zero-copy from pinned. "
             "Cold is a process's first launch, once its CUDA context exists.",
             std::move(rows));
}

void printRatios(std::span<const Result> results) {
  std::vector<Row> rows = {{"Sample", "Over plain", "Over OpenACC", "Over managed", "Over expert",
                            "Pinned, over expert", "Cold, over plain"}};
  for (const auto &[sample, times] : results)
    rows.push_back(withRatios({std::string(sample)}, ratiosOf(times)));
  if (std::optional<Ratios> mean = streamingMean(results))
    rows.push_back(withRatios({meanLabel}, *mean));
  printTable(
      "memcuda's speed-up; below 1 it loses. The expert is the better of streams and zero-copy.",
      std::move(rows));
}

void printLimits(std::span<const Result> results,
                 std::span<const ResultOf<SplitTimesByMemory>> splits, const Rates &rates) {
  auto rate = [](double bytesPerMillisecond) { return fixed(bytesPerMillisecond / 1e6, 1); };
  printTable("GB/s that this machine allows.",
             {{"To the GPU", "From the GPU", "Both ways, each", "Cores reading memory"},
              {rate(rates.up), rate(rates.down), rate(rates.bothWays), rate(rates.memory)}});
  std::vector<Row> rows = {
      {"Sample", "Link", "GPU only", "GPU only, pinned", "Memory", "Auto", "Auto, pinned"}};
  for (const auto &[sample, times] : results) {
    auto found = std::ranges::find(splits, sample, &ResultOf<SplitTimesByMemory>::sample);
    SplitTimesByMemory split = found == splits.end() ? SplitTimesByMemory() : found->times;
    double link = rates.linkTime(times), memory = rates.memoryTime(times);
    rows.push_back({std::string(sample), milliseconds(link), percentage(link / times.pageable),
                    percentage(link / times.pinned), milliseconds(memory),
                    percentage(memory / split.pageable.adaptive),
                    percentage(memory / split.pinned.adaptive)});
  }
  printTable(
      "The least milliseconds that the link and the host's memory allow, each followed by the\n"
      "share of that speed that memcuda reaches.",
      std::move(rows));
}

void printLineCounts(std::span<const Result> results) {
  std::vector<Row> rows = {{"Sample", "Plain", "Managed", "Streams", "Zero-copy", "memcuda"}};
  for (const Result &result : results) {
    Row &row = rows.emplace_back(1, std::string(result.sample));
    for (const char *variant : {"plain", "managed", "streams", "zeroCopy", "annotated"})
      row.push_back(lines(result.sample, variant));
  }
  printTable("Lines of host code, without error checks or host allocations: own + shared helpers.",
             std::move(rows));
}

void printLatencies(const Latencies &latencies) {
  std::vector<Row> rows = {{"Each array", "Plain", "GPU only", "Speed-up", "Auto", "Speed-up"}};
  for (const auto &[bytes, plain, annotated, adaptive] : latencies)
    if (bytes != 0)
      rows.push_back({size(bytes), fixed(plain * 1000, 0), fixed(annotated * 1000, 0),
                      ratio(plain / annotated), fixed(adaptive * 1000, 0),
                      ratio(plain / adaptive)});
  printTable("Microseconds for a vector add on pageable memory.", std::move(rows));
}

void printSolvers(std::span<const ResultOf<SolverTimes>> results) {
  using enum Solver::Version;
  std::vector<Row> rows = {
      {"Sample", "Data", "Steps", "Twin's step", "Step", "Ratio", "Twin's run", "Run", "Ratio"}};
  for (const auto &[sample, times] : results) {
    double twinStep = times.step[size_t(Twin)], twinWhole = times.whole[size_t(Twin)];
    for (Solver::Version version : {Pinned, Pageable}) {
      double step = times.step[size_t(version)], whole = times.whole[size_t(version)];
      if (!std::isnan(step))
        rows.push_back({std::string(sample) + (version == Pageable ? ", std::vector" : ""),
                        size(times.bytes), std::to_string(times.steps), fixed(twinStep * 1000, 1),
                        fixed(step * 1000, 1), fixed(step / twinStep, 3, "x"),
                        milliseconds(twinWhole), milliseconds(whole), ratio(whole / twinWhole)});
    }
  }
  printTable("Microseconds for a step, and milliseconds for a whole run. The ratios are memcuda's "
             "time over its\nhand-written twin's, on pinned memory; above 1 it loses.",
             std::move(rows));
}

void printIssuing(const IssuingTimes &times) {
  std::vector<Row> rows = {{"Stream", "Plain", "In a data region", "Added", "Unasked", "Added"}};
  for (size_t stream = 0; stream < times.size(); ++stream) {
    auto [plain, kept, unasked] = times[stream];
    rows.push_back({stream == 0 ? "Default" : "Created", fixed(plain, 2), fixed(kept, 2),
                    fixed(kept - plain, 2), fixed(unasked, 2), fixed(unasked - plain, 2)});
  }
  printTable("Microseconds of host time to issue a launch whose data is on the GPU.",
             std::move(rows));
}

void printCapped(std::span<const ResultOf<CappedTimes>> results) {
  std::vector<Row> rows = {{"Sample", "Data", "Cap", "Peak", "Uncapped", "Capped", "Speed"}};
  for (const auto &[sample, times] : results)
    rows.push_back({std::string(sample), size(times.bytes), size(times.cap), size(times.peak),
                    milliseconds(times.uncapped), milliseconds(times.capped),
                    ratio(times.uncapped / times.capped)});
  printTable("Milliseconds on pageable memory, with MEMCUDA_GPU_MEMORY at a quarter of the data.",
             std::move(rows));
}

void printPinning(const PinningTimes &times) {
  printTable("Milliseconds to allocate a GiB of pinned memory.",
             {{"Allocator", "Time"},
              {"memcuda", milliseconds(times.fresh)},
              {"memcuda, after a free", fixed(times.recycled, 3)},
              {"cudaMallocHost", milliseconds(times.mallocHost)}});
}

void printSplits(std::span<const ResultOf<SplitTimesByMemory>> results, const Options &options) {
  std::vector<ResultOf<SplitTimes>> pageable, pinned;
  for (const auto &[sample, times] : results) {
    pageable.push_back({sample, times.pageable});
    pinned.push_back({sample, times.pinned});
  }
  if (options.pageable)
    printSplit(pageable, "on pageable memory", "plain");
  if (options.pinned)
    printSplit(pinned, "on pinned memory", "expert");
}

void printScenes(std::span<const ResultOf<SplitTimes>> results) {
  printSplit(results, "for the ray tracer", "plain");
}

void printAgainstOpenMp(std::span<const ResultOf<PairedTimes>> results) {
  printPairs("Milliseconds on the CPU alone, beside the same loop from g++ -O3 -march=native.",
             {"Sample", "OpenMP", "memcuda", "Speed-up"}, results);
}

void printFirstLaunches(std::span<const ResultOf<PairedTimes>> results) {
  printPairs(
      "Milliseconds until a process without a CUDA context has its first result, on pageable\n"
      "memory. Each is the median of up to 3 processes.",
      {"Sample", "Plain", "Auto", "Speed-up"}, results);
}

void printSharing(std::span<const ResultOf<Throughputs>> results) {
  std::span baselines = std::span(policies).first(policies.size() - 1);
  Row heading = {"Mix", "Programs"};
  for (const Policy &policy : policies)
    heading.emplace_back(policy.name);
  for (const Policy &policy : baselines)
    heading.push_back("Over " + std::string(policy.name));
  std::vector<Row> rows = {heading};
  for (const auto &[mix, throughputs] : results)
    for (size_t index = 0; index < programCounts.size(); ++index) {
      const auto &figures = throughputs[index];
      Row &row = rows.emplace_back(Row{std::string(mix), std::to_string(programCounts[index])});
      for (const Throughput &figure : figures)
        row.push_back(fixed(figure.total, 2) + " (" + fixed(figure.slowest, 2) + ")");
      for (size_t policy = 0; policy < baselines.size(); ++policy)
        row.push_back(ratio(figures.back().total / figures[policy].total));
    }
  printTable("Programs at once: the sum of their speeds, each over its best alone, and the slowest "
             "one's:",
             rows);
}

void printFilters(std::span<const ResultOf<FilterTimes>> results) {
  std::vector<Row> rows = {{"Sample", "Occupied", "Plain", "No filter", "Filter", "Over plain",
                            "Over no filter", "Filter, auto", "Filter, CPU only"}};
  for (const auto &[sample, times] : results)
    rows.push_back({std::string(sample), fixed(100 * times.occupancy, 1, "%"),
                    milliseconds(times.plain), milliseconds(times.unfiltered),
                    milliseconds(times.filtered), ratio(times.plain / times.filtered),
                    ratio(times.unfiltered / times.filtered), milliseconds(times.adaptive),
                    milliseconds(times.cpu)});
  printTable("Milliseconds on pageable memory, with the filter's condition on the clock. All but\n"
             "the last two columns are GPU only.",
             std::move(rows));
}

void printOccupancies(std::span<const ResultOf<FilterTimes>> results) {
  std::vector<Row> rows = {{"Occupied", "No filter", "Filter", "Speed-up"}};
  for (const auto &[sample, times] : results)
    rows.push_back({fixed(100 * times.occupancy, 1, "%"), milliseconds(times.unfiltered),
                    milliseconds(times.filtered), ratio(times.unfiltered / times.filtered)});
  printTable("Milliseconds for marching cubes by the share of blocks that hold a surface, on\n"
             "pageable memory and GPU only.",
             std::move(rows));
}

} // namespace bench
