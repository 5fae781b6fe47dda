// The benchmark's results, as Markdown on standard output.
#pragma once

#include "samples/bench/Filtering.h"
#include "samples/bench/Limits.h"
#include "samples/bench/Measurements.h"
#include "samples/bench/Residency.h"
#include "samples/bench/Sharing.h"
#include "samples/bench/Split.h"

#include <span>
#include <string_view>

namespace bench {

template <class Figures> struct ResultOf {
  std::string_view sample;
  Figures times;
};
using Result = ResultOf<Times>;

void printMachine(const Machine &machine, const Options &options);
void printTimes(std::span<const Result> results);
void printRatios(std::span<const Result> results);
void printLimits(std::span<const Result> results,
                 std::span<const ResultOf<SplitTimesByMemory>> splits, const Rates &rates);
void printLineCounts(std::span<const Result> results);
void printLatencies(const Latencies &latencies);
void printSolvers(std::span<const ResultOf<SolverTimes>> results);
void printIssuing(const IssuingTimes &times);
void printCapped(std::span<const ResultOf<CappedTimes>> results);
void printPinning(const PinningTimes &times);
/// A table for each kind of memory in `options`.
void printSplits(std::span<const ResultOf<SplitTimesByMemory>> results, const Options &options);
void printScenes(std::span<const ResultOf<SplitTimes>> results);
void printAgainstOpenMp(std::span<const ResultOf<PairedTimes>> results);
void printFirstLaunches(std::span<const ResultOf<PairedTimes>> results);
void printSharing(std::span<const ResultOf<Throughputs>> results);
void printFilters(std::span<const ResultOf<FilterTimes>> results);
void printOccupancies(std::span<const ResultOf<FilterTimes>> results);

} // namespace bench
