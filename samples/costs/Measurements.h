// Times of launches, and the file that holds them.
#pragma once

#include "runtime/cost/Features.h"
#include "runtime/cpu/Execution.h"
#include "runtime/devices/Gpu.h"
#include "samples/costs/Trial.h"

#include <iosfwd>

namespace costs {

/// One core at each abi::CpuLevel, then all cores at the best one, then the GPU.
enum class Device { Baseline, Avx2, Avx512, Team, Gpu };

struct Measurement {
  Device device = Device::Gpu;
  std::string trial;
  int size = 0;
  /// On the GPU.
  int residentBlocks = 0;
  /// Of successive runs.
  std::array<double, 5> seconds = {};

  // These come from today's compiler, and not from the file.
  memcuda::cost::Features features;
  bool isHeldOut = false;

  /// What is to be predicted: the median of the runs after the second.
  double settled() const;
};

struct Measurements {
  memcuda::GpuSpeeds speeds;
  int cores = 1;
  /// The best that was measured.
  memcuda::abi::CpuLevel level = memcuda::abi::CpuLevel::Baseline;
  std::vector<Measurement> all;
};

/// A launch with its arguments packed, and the size of its footprint.
struct PreparedTrial {
  PreparedTrial(const Trial &trial, int size, bool hasContents);

  Arrays arrays;
  memcuda::KernelCall call;
  int64_t bytes = 0;
};

std::vector<Trial> allTrials();

void writeGpu(std::ostream &out, const memcuda::GpuSpeeds &speeds);
void writeCores(std::ostream &out, int cores);
void write(std::ostream &out, const Measurement &measurement);
/// Throws, with the line's number, if one makes no sense.
Measurements readMeasurements(const std::string &path);

} // namespace costs
