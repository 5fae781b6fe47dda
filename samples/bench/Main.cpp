// Times each sample with memcuda and with the usual ways of moving its data.
#include "samples/bench/ChildProcess.h"
#include "samples/bench/Measurements.h"
#include "samples/bench/Tables.h"
#include "test/gpu/RealGpu.h"

#include <getopt.h>

#include <charconv>
#include <iostream>

using namespace bench;

namespace {

constexpr std::string_view latencyName = "latency", issuingName = "issuing",
                           pinningName = "pinning";

/// A table that can be asked for whole, by its name, or one row at a time, as `name:sample`.
template <class Row> struct Table {
  std::string_view name;
  std::span<const Row> rows;

  std::string nameOf(const Row &row) const {
    return std::string(name) + ':' + std::string(row.name);
  }
};

Table<Sample> cappedTable() {
  return {"out_of_core", std::span(samples()).first(streamingSamples)};
}
Table<Sample> splitTable() { return {"split", samples()}; }
Table<Sample> sceneTable() { return {"ray_tracer", scenes()}; }
Table<Sample> firstLaunchTable() { return {"first_launch", firstLaunchSamples()}; }
Table<CpuSample> openMpTable() { return {"openmp", cpuSamples()}; }
Table<FilterSample> filterTable() { return {"filter", filterSamples()}; }
Table<FilterSample> occupancyTable() { return {"occupancy", occupancySamples()}; }
Table<Mix> sharingTable() { return {"sharing", mixes}; }

std::vector<std::string> allNames() {
  std::vector<std::string> names;
  for (const Sample &sample : samples())
    names.emplace_back(sample.name);
  for (const SolverSample &sample : solvers())
    names.emplace_back(sample.name);
  for (std::string_view name : {latencyName, issuingName, pinningName})
    names.emplace_back(name);
  auto addTable = [&](const auto &table) {
    names.emplace_back(table.name);
    for (const auto &row : table.rows)
      names.push_back(table.nameOf(row));
  };
  for (const Table<Sample> &table : {cappedTable(), splitTable(), sceneTable(), firstLaunchTable()})
    addTable(table);
  addTable(openMpTable());
  addTable(filterTable());
  addTable(occupancyTable());
  addTable(sharingTable());
  return names;
}

struct Request {
  Options options;
  std::vector<std::string_view> names;
  bool isProbe = false;

  bool wants(std::string_view name) const {
    return names.empty() || std::ranges::count(names, name);
  }
  bool needsGpu() const {
    auto isOnCpu = [](std::string_view name) { return name.starts_with(openMpTable().name); };
    return options.baselines && (names.empty() || !std::ranges::all_of(names, isOnCpu));
  }
};

void printUsage(std::ostream &out) {
  out << "usage: benchmark [OPTION]... [NAME]...\n"
         "  --only memcuda  skip the baselines; this also works with MEMCUDA_GPU=emulated\n"
         "  --runs N        timed runs of each variant, from 1 to 1000 (5)\n"
         "  --scale X       the share of the full size, above 0 and up to 1 (1)\n"
         "  --memory KIND   compare placements only on pageable or only on pinned memory\n"
         "  --probe         only print the bytes and milliseconds of memcuda on pageable memory\n"
         "names:\n";
  for (const std::string &name : allNames())
    out << "  " << name << '\n';
}

[[noreturn]] void reject(std::string_view what, std::string_view word) {
  std::cerr << "benchmark: bad " << what << " '" << word << "'\n";
  printUsage(std::cerr);
  std::exit(2);
}

template <class Number>
Number parsePositive(std::string_view option, std::string_view word, Number largest) {
  Number value = 0;
  const char *end = std::to_address(word.end());
  if (std::from_chars(std::to_address(word.begin()), end, value).ptr == end && value > 0 &&
      value <= largest)
    return value;
  reject(option, word);
}

Request parseCommandLine(int count, char **words) {
  static constexpr option known[] = {{"only", required_argument, nullptr, 'o'},
                                     {"runs", required_argument, nullptr, 'r'},
                                     {"scale", required_argument, nullptr, 's'},
                                     {"probe", no_argument, nullptr, 'p'},
                                     {"memory", required_argument, nullptr, 'm'},
                                     {"help", no_argument, nullptr, 'h'},
                                     {}};
  Request request;
  for (int code; (code = getopt_long(count, words, ":h", known, nullptr)) != -1;) {
    switch (code) {
    case 'o':
      if (std::string_view(optarg) != "memcuda")
        reject("--only", optarg);
      request.options.baselines = false;
      break;
    case 'r':
      request.options.runs = parsePositive("--runs", optarg, 1000);
      break;
    case 's':
      request.options.scale = parsePositive("--scale", optarg, 1.0);
      break;
    case 'm':
      request.options.pageable = std::string_view(optarg) == "pageable";
      request.options.pinned = std::string_view(optarg) == "pinned";
      if (!request.options.pageable && !request.options.pinned)
        reject("--memory", optarg);
      break;
    case 'p':
      request.isProbe = true;
      break;
    case 'h':
      printUsage(std::cout);
      std::exit(EXIT_SUCCESS);
    default:
      reject("option", words[optind - 1]);
    }
  }
  request.names.assign(words + optind, words + count);
  for (std::string_view name : request.names)
    if (!std::ranges::count(allNames(), name))
      reject("name", name);
  return request;
}

bool usesRealGpu() {
  const char *variable = std::getenv("MEMCUDA_GPU");
  std::string_view mode = variable ? variable : "";
  return (mode.empty() || mode == "cuda") && inChildProcess(hasRealGpu).value_or(false);
}

/// Carries on after a failure, and returns whether there was none.
bool run(const Request &request) {
  const Options &options = request.options;
  bool succeeded = true;
  auto attempt = [&](std::string_view name, auto measure) {
    std::cerr << name << '\n';
    auto result = inChildProcess(measure);
    succeeded &= result.has_value();
    return result;
  };
  auto attemptRows = [&](const auto &table, auto measure) {
    std::vector<ResultOf<decltype(measure(table.rows[0], options))>> rows;
    for (const auto &row : table.rows)
      if (std::string name = table.nameOf(row); request.wants(table.name) || request.wants(name))
        if (auto times = attempt(name, [&] { return measure(row, options); }))
          rows.push_back({row.name, *times});
    return rows;
  };

  std::vector<Result> results;
  for (const Sample &sample : samples())
    if (request.wants(sample.name))
      if (auto times = attempt(sample.name, [&] { return measureSample(sample, options); }))
        results.push_back({sample.name, *times});
  std::optional<Rates> rates;
  if (!results.empty() && options.baselines)
    rates = attempt("limits", [&] { return measureRates(options); });
  std::optional<Latencies> latencies;
  if (request.wants(latencyName))
    latencies = attempt(latencyName, [&] { return measureLatencies(options); });

  std::vector<ResultOf<SolverTimes>> solved;
  for (const SolverSample &sample : solvers()) {
    if (!request.wants(sample.name))
      continue;
    if (!sample.setUp)
      std::cerr << sample.name << ": skipped, since this build lacks its library\n";
    else if (sample.needsRealGpu && !usesRealGpu())
      std::cerr << sample.name << ": skipped, since it needs a real GPU\n";
    else if (auto times = attempt(sample.name, [&] { return measureSolver(sample, options); }))
      solved.push_back({sample.name, *times});
  }
  std::optional<IssuingTimes> issuing;
  if (request.wants(issuingName))
    issuing = attempt(issuingName, [&] { return measureIssuing(options); });
  std::optional<PinningTimes> pinning;
  if (request.wants(pinningName))
    pinning = attempt(pinningName, [&] { return measurePinning(options); });
  auto capped = attemptRows(cappedTable(), measureCapped);
  auto splits = attemptRows(splitTable(), measureSplit);
  auto rendered = attemptRows(sceneTable(), measureScene);
  auto firstLaunches = attemptRows(firstLaunchTable(), measureFirstLaunch);
  auto againstOpenMp = attemptRows(openMpTable(), measureAgainstOpenMp);
  auto filtered = attemptRows(filterTable(), measureFilter);
  auto occupancies = attemptRows(occupancyTable(), measureFilterOnGpu);
  auto shared = attemptRows(sharingTable(), measureSharing);

  if (std::optional<Machine> machine = inChildProcess(describeMachine))
    printMachine(*machine, options);
  if (!results.empty()) {
    printTimes(results);
    if (options.baselines)
      printRatios(results);
    if (rates)
      printLimits(results, splits, *rates);
    printLineCounts(results);
  }
  if (latencies)
    printLatencies(*latencies);
  if (!solved.empty())
    printSolvers(solved);
  if (issuing)
    printIssuing(*issuing);
  if (pinning)
    printPinning(*pinning);
  if (!capped.empty())
    printCapped(capped);
  if (!splits.empty())
    printSplits(splits, options);
  if (!rendered.empty())
    printScenes(rendered);
  if (!firstLaunches.empty())
    printFirstLaunches(firstLaunches);
  if (!againstOpenMp.empty())
    printAgainstOpenMp(againstOpenMp);
  if (!filtered.empty())
    printFilters(filtered);
  if (!occupancies.empty())
    printOccupancies(occupancies);
  if (!shared.empty())
    printSharing(shared);
  return succeeded;
}

} // namespace

int main(int count, char **words) {
  constexpr int skipped = 77;
  Request request = parseCommandLine(count, words);
  if (request.isProbe) {
    for (const Sample &sample : samples())
      if (request.wants(sample.name))
        probe(sample, request.options);
    return EXIT_SUCCESS;
  }
  if (request.needsGpu() && !usesRealGpu()) {
    std::cerr << "The benchmark needs an NVIDIA GPU and its driver, and none is in use here.\n"
                 "`make gpu-bundle` packs it for a machine that has. Only `openmp` needs none.\n";
    if (!request.names.empty())
      return skipped;
    request.names = {openMpTable().name};
  }
  if (run(request))
    return EXIT_SUCCESS;
  std::cerr << "benchmark: some measurements failed and are missing from the tables\n";
  return EXIT_FAILURE;
}
