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

constexpr std::string_view latencyName = "latency";

struct Request {
  Options options;
  std::vector<std::string_view> names;

  bool wants(std::string_view name) const {
    return names.empty() || std::ranges::count(names, name);
  }
};

void printUsage(std::ostream &out) {
  out << "usage: benchmark [OPTION]... [NAME]...\n"
         "  --only memcuda  skip the baselines; this also works with MEMCUDA_GPU=emulated\n"
         "  --runs N        timed runs of each variant, from 1 to 1000 (5)\n"
         "  --scale X       the share of the full size, above 0 and up to 1 (1)\n"
         "names:";
  for (const Sample &sample : samples())
    out << ' ' << sample.name;
  out << ' ' << latencyName << '\n';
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
    case 'h':
      printUsage(std::cout);
      std::exit(EXIT_SUCCESS);
    default:
      reject("option", words[optind - 1]);
    }
  }
  request.names.assign(words + optind, words + count);
  for (std::string_view name : request.names)
    if (name != latencyName && !std::ranges::count(samples(), name, &Sample::name))
      reject("name", name);
  return request;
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

  std::vector<Result> results;
  for (const Sample &sample : samples())
    if (request.wants(sample.name))
      if (auto times = attempt(sample.name, [&] { return measureSample(sample, options); }))
        results.push_back({sample.name, *times});
  std::optional<Latencies> latencies;
  if (request.wants(latencyName))
    latencies = attempt(latencyName, [&] { return measureLatencies(options); });

  if (std::optional<Machine> machine = inChildProcess(describeMachine))
    printMachine(*machine, options);
  if (!results.empty()) {
    printTimes(results);
    if (options.baselines)
      printRatios(results);
    printLineCounts(results);
  }
  if (latencies)
    printLatencies(*latencies);
  return succeeded;
}

} // namespace

int main(int count, char **words) {
  constexpr int skipped = 77;
  Request request = parseCommandLine(count, words);
  if (request.options.baselines && !inChildProcess(hasRealGpu).value_or(false)) {
    std::cerr << "The benchmark needs an NVIDIA GPU and its driver, and this machine has none.\n"
                 "`make gpu-bundle` packs it for a machine that has.\n";
    return skipped;
  }
  if (run(request))
    return EXIT_SUCCESS;
  std::cerr << "benchmark: some measurements failed and are missing from the tables\n";
  return EXIT_FAILURE;
}
