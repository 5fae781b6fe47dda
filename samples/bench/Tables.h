// The benchmark's results, as Markdown on standard output.
#pragma once

#include "samples/bench/Measurements.h"

#include <span>
#include <string_view>

namespace bench {

struct Result {
  std::string_view sample;
  Times times;
};

void printMachine(const Machine &machine, const Options &options);
void printTimes(std::span<const Result> results);
void printRatios(std::span<const Result> results);
void printLineCounts(std::span<const Result> results);
void printLatencies(const Latencies &latencies);

} // namespace bench
