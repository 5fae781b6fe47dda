// memcuda-plan: picks the mode that the command line asks for.
#include "tool/plan/Benchmark.h"
#include "tool/plan/Comparison.h"
#include "tool/plan/JsonFile.h"
#include "tool/plan/Prediction.h"
#include "tool/plan/warps/Command.h"

#include <algorithm>
#include <array>
#include <iostream>

namespace memcuda::plan {
namespace {

/// `run` reports failure by an exception, and a wrong command line by std::invalid_argument.
struct Mode {
  std::string_view usage;
  std::string_view (*help)();
  bool (*isAskedFor)(Arguments);
  void (*run)(Arguments, std::ostream &);
};

/// The first is the default.
constexpr std::array<Mode, 4> modes = {
    {{"FILE [OPTION...]", comparisonHelp, [](Arguments) { return false; }, runComparison},
     {"PIPELINE --cluster CLUSTER [--all-nodes]", predictionHelp, asksForPrediction, runPrediction},
     {"--benchmark [OPTION...]", benchmarkHelp, asksForBenchmark, runBenchmark},
     {"--warps N --instructions LETTERS --units RATES [OPTION...]", warps::helpText,
      warps::asksForWarps, warps::runCommand}}};

void printHelp() {
  for (const Mode &mode : modes)
    std::cout << (&mode == modes.data() ? "usage:" : "      ") << " memcuda-plan " << mode.usage
              << '\n';
  std::cout << "       memcuda-plan --help | --version\n";
  for (const Mode &mode : modes)
    std::cout << mode.help();
}

void run(Arguments arguments) {
  const auto has = [&](std::string_view flag) { return std::ranges::count(arguments, flag) > 0; };
  const auto asked =
      std::ranges::find_if(modes, [&](const Mode &mode) { return mode.isAskedFor(arguments); });
  if (has("--help") || has("-h"))
    printHelp();
  else if (has("--version"))
    std::cout << "memcuda-plan " MEMCUDA_VERSION "\n";
  else
    (asked == modes.end() ? modes.front() : *asked).run(arguments, std::cout);
  if (!std::cout.flush())
    throw std::runtime_error("cannot write to standard output");
}

} // namespace
} // namespace memcuda::plan

int main(int argc, char **argv) {
  try {
    memcuda::plan::run(std::vector<std::string_view>(argv + 1, argv + argc));
    return 0;
  } catch (const memcuda::plan::InputError &error) {
    std::cerr << error.what() << '\n';
    return 1;
  } catch (const std::exception &error) {
    std::cerr << "memcuda-plan: error: " << error.what() << '\n';
    return dynamic_cast<const std::invalid_argument *>(&error) != nullptr ? 2 : 1;
  }
}
