#include "tool/plan/warps/Command.h"

#include "tool/plan/warps/Table.h"

#include <array>
#include <charconv>
#include <iomanip>
#include <map>
#include <ostream>
#include <stdexcept>
#include <string>

namespace memcuda::warps {
namespace {

/// No multiprocessor holds more.
constexpr int mostWarps = 64;
constexpr size_t mostInstructions = 10'000;
/// A state takes up to 400 bytes.
constexpr int mostEffort = 1'000'000;
constexpr int mostSolverSeconds = 86'400;
constexpr double defaultSolverSeconds = 10;

constexpr std::string_view tableOption = "--warps-table";
constexpr std::array<std::string_view, 3> problemOptions = {"--warps", "--instructions", "--units"};
constexpr std::array<std::string_view, 2> limitOptions = {"--solver-seconds", "--search-states"};

/// Each option that was given, with its value.
using Options = std::map<std::string_view, std::string_view>;

template <class... Pieces> [[noreturn]] void reject(const Pieces &...pieces) {
  std::string message;
  ((message += pieces), ...);
  throw std::invalid_argument(message);
}

std::string_view nameOf(std::string_view argument) {
  return argument.substr(0, argument.find('='));
}

bool takesValue(std::string_view name) {
  return std::ranges::count(problemOptions, name) + std::ranges::count(limitOptions, name) > 0;
}

Options parseOptions(Arguments arguments) {
  Options options;
  for (size_t index = 0; index < arguments.size(); ++index) {
    std::string_view argument = arguments[index];
    std::string_view name = nameOf(argument);
    std::string_view value;
    if (argument != tableOption) {
      if (!takesValue(name))
        reject("'", argument, "' does not go with the options for warps");
      if (name != argument)
        value = argument.substr(name.size() + 1);
      else if (index + 1 < arguments.size() && !arguments[index + 1].starts_with("--"))
        value = arguments[++index];
      if (value.empty())
        reject(name, " needs a value");
    }
    if (!options.emplace(name, value).second)
      reject(name, " is given twice");
  }
  return options;
}

template <class Number>
Number parseNumber(std::string_view what, std::string_view text, int least, int most) {
  Number number{};
  const char *end = std::to_address(text.end());
  auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  if (error != std::errc() || stop != end || !(number >= least && number <= most))
    reject(what, " must be a ", std::is_integral_v<Number> ? "whole " : "", "number from ",
           std::to_string(least), " to ", std::to_string(most), ", not '", text, "'");
  return number;
}

bool isLetter(char c) { return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z'); }

/// Returns the units' letters, in the order of their kinds.
std::string parseUnits(std::string_view list, WarpProblem &problem) {
  std::string letters;
  for (size_t start = 0; start <= list.size();) {
    std::string_view unit = list.substr(start, list.find(',', start) - start);
    start += unit.size() + 1;
    if (unit.size() < 2 || !isLetter(unit[0]) || unit[1] != '=')
      reject("--units: '", unit, "' is not a letter with its warps in a cycle, such as C=4");
    if (letters.find(unit[0]) != std::string::npos)
      reject("--units: '", unit[0], "' is given twice");
    letters += unit[0];
    std::string what = std::string("--units: the rate of '") + unit[0] + "'";
    problem.warpsPerCycle.push_back(parseNumber<int>(what, unit.substr(2), 1, mostWarps));
  }
  return letters;
}

WarpProblem parseProblem(const Options &options) {
  for (std::string_view name : problemOptions)
    if (!options.contains(name))
      reject(name, " is missing: an estimate needs --warps, --instructions and --units");
  WarpProblem problem;
  problem.warps = parseNumber<int>("--warps", options.at("--warps"), 1, mostWarps);
  std::string letters = parseUnits(options.at("--units"), problem);

  std::string_view instructions = options.at("--instructions");
  if (instructions.size() > mostInstructions)
    reject("--instructions has more than ", std::to_string(mostInstructions), " letters");
  for (char letter : instructions) {
    std::string place = std::to_string(problem.instructions.size() + 1);
    if (!isLetter(letter))
      reject("--instructions: character ", place, " is not a letter");
    size_t kind = letters.find(letter);
    if (kind == std::string::npos)
      reject("--instructions: character ", place, " is '", letter, "', which --units lacks");
    problem.instructions.push_back(kind);
  }
  return problem;
}

void printEstimates(std::ostream &out, const WarpProblem &problem, double solverSeconds,
                    int64_t effort) {
  auto print = [&](std::string_view name, int64_t cycles, std::string_view meaning) {
    out << std::left << std::setw(12) << name << std::right << std::setw(7) << cycles << "  "
        << meaning << '\n'
        << std::flush;
  };
  out << "estimate     cycles\n";
  print("pessimistic", scheduling::pessimisticCycles(problem), "upper bound");
  Estimate hybrid = hybridCycles(problem, effort);
  print("hybrid", hybrid.cycles, hybrid.isExact ? "exact" : "upper bound");
  Estimate solved = exactCycles(problem, solverSeconds);
  print("solver", solved.cycles, solved.isExact ? "exact" : "upper bound: it did not finish");
  if (!hybrid.isExact && !solved.isExact)
    print("reached", reachedCycles(problem), "lower bound: a schedule takes this long");
}

} // namespace

bool asksForWarps(Arguments arguments) {
  return std::ranges::any_of(arguments, [](std::string_view argument) {
    return argument == tableOption || takesValue(nameOf(argument));
  });
}

std::string_view helpText() {
  return R"(
The most cycles that warps can take on one multiprocessor:
  --warps N             how many warps there are
  --instructions LCCL   what each runs: for each instruction, the letter of its unit
  --units L=1,C=2       how many warps each unit serves in a cycle
  --warps-table         instead of those three: accuracy and time on seeded problems
  --solver-seconds S    the integer program's time limit (10)
  --search-states N     how many states the hybrid may search (10000)
)";
}

void runCommand(Arguments arguments, std::ostream &out) {
  Options options = parseOptions(arguments);
  double solverSeconds = defaultSolverSeconds;
  if (auto given = options.find("--solver-seconds"); given != options.end())
    solverSeconds = parseNumber<double>(given->first, given->second, 0, mostSolverSeconds);
  int64_t effort = defaultEffort;
  if (auto given = options.find("--search-states"); given != options.end())
    effort = parseNumber<int>(given->first, given->second, 0, mostEffort);

  if (!options.contains(tableOption)) {
    printEstimates(out, parseProblem(options), solverSeconds, effort);
    return;
  }
  for (std::string_view name : problemOptions)
    if (options.contains(name))
      reject(name, " does not go with ", tableOption, ", which makes its own problems");
  printTable(out, solverSeconds, effort);
}

} // namespace memcuda::warps
