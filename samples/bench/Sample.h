// What a sample gives the benchmark: its data, and the same computation written in several ways.
#pragma once

#include "samples/bench/Data.h"
#include "samples/bench/Timer.h"
#include "samples/bench/helpers/DeviceArray.h"
#include "samples/bench/helpers/Pipeline.h"
#include "samples/bench/helpers/Prefetch.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>
#include <vector>

namespace bench {

/// Each variant loops on its timer, and goes from host inputs to host outputs in every turn. It
/// need not check its CUDA calls: the timer does.
struct Variants {
  /// `cudaMemcpy` on pageable memory.
  std::function<void(Timer &)> plain;
  /// Managed memory, prefetched both ways.
  std::function<void(Timer &)> managed;
  /// The expert's two, on pinned memory. `zeroCopy` may be empty.
  std::function<void(Timer &, Pipeline &)> streams;
  std::function<void(Timer &)> zeroCopy;
  /// memcuda, on pageable and on pinned memory. It runs only under a fixed CPU share.
  std::function<void(Timer &)> annotated;
  /// The same launch for `auto`. At a site of its own, it learns nothing from the fixed shares.
  std::function<void(Timer &)> adaptive;
  /// On pageable memory. Only the streaming samples have it.
  std::function<void(Timer &)> openAcc = nullptr;
};

struct Sample {
  /// The name of its folder.
  std::string_view name;
  /// Allocates a problem that is `scale` times as many bytes as the full one.
  Variants (*setUp)(Data &data, double scale);
};

/// All samples, in the order of the tables.
const std::vector<Sample> &samples();

/// The first few of them stream their arrays.
constexpr size_t streamingSamples = 3;

/// The ray tracer's scenes. Their only baseline is `plain`.
const std::vector<Sample> &scenes();

/// The samples whose first launch is timed.
const std::vector<Sample> &firstLaunchSamples();

struct CpuVariants {
  std::function<void(Timer &)> annotated;
  std::function<void(Timer &)> openMp;
};

/// A kernel that is compared with the same loop in OpenMP.
struct CpuSample {
  std::string_view name;
  CpuVariants (*setUp)(Data &data, double scale);
};

const std::vector<CpuSample> &cpuSamples();

struct FilterVariants {
  std::function<void(Timer &)> plain;
  std::function<void(Timer &)> unfiltered;
  std::function<void(Timer &)> filtered;
};

/// A launch on pageable memory that is timed with and without its `filter` clause.
struct FilterSample {
  std::string_view name;
  FilterVariants (*setUp)(Data &data, double scale);
};

const std::vector<FilterSample> &filterSamples();

/// Marching cubes on ever fuller volumes. Each is named after its percentage of occupied blocks.
const std::vector<FilterSample> &occupancySamples();

/// Vector add on arrays of any length, for the table of latencies.
Variants setUpLatency(Data &data, int length);

inline int scaled(int size, double factor) { return std::max(1, int(size * factor)); }

/// A function that gives a variant these as its last arguments.
template <class... Arguments> auto bindArguments(Arguments... arguments) {
  return [=](auto variant) { return [=](auto &...leading) { variant(leading..., arguments...); }; };
}

} // namespace bench
