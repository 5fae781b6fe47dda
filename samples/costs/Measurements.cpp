#include "samples/costs/Measurements.h"

#include "runtime/support/Placement.h"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace costs {
namespace {

constexpr std::array deviceNames = {"baseline", "avx2", "avx512", "team", "gpu"};
constexpr double microsecond = 1e-6;

template <class Speeds> auto fieldsOf(Speeds &speeds) {
  return std::array{&speeds.multiprocessors,          &speeds.cyclesPerSecond,
                    &speeds.memoryBytesPerSecond,     &speeds.cacheBytes,
                    &speeds.threadsPerMultiprocessor, &speeds.floatsPerDouble};
}

std::optional<Measurement> readRow(const std::string &device, std::istream &words) {
  Measurement row;
  const auto *name = std::ranges::find(deviceNames, device);
  words >> row.trial >> row.size >> row.residentBlocks;
  for (double &seconds : row.seconds) {
    words >> seconds;
    seconds *= microsecond;
  }
  if (!words || name == deviceNames.end() || std::ranges::min(row.seconds) <= 0 || row.size < 1024)
    return std::nullopt;
  row.device = static_cast<Device>(name - deviceNames.begin());
  return row;
}

void addFeatures(std::vector<Measurement> &rows) {
  std::vector<Trial> trials = allTrials();
  auto fittingCount = std::ssize(fittingTrials());
  const Measurement *before = nullptr;
  for (Measurement &row : rows) {
    auto trial = std::ranges::find(trials, row.trial, &Trial::name);
    if (trial == trials.end())
      throw std::runtime_error("there is no trial called '" + row.trial + "'");
    row.isHeldOut = trial - trials.begin() >= fittingCount;
    if (before && before->trial == row.trial && before->size == row.size) {
      row.features = before->features;
    } else {
      PreparedTrial prepared(*trial, row.size, false);
      row.features = memcuda::cost::featuresOf(prepared.call, prepared.bytes);
    }
    before = &row;
  }
}

} // namespace

double Measurement::settled() const {
  std::array later = {seconds[2], seconds[3], seconds[4]};
  std::ranges::sort(later);
  return later[1];
}

PreparedTrial::PreparedTrial(const Trial &trial, int size, bool hasContents) : arrays(hasContents) {
  Launch launch = trial.prepare(arrays, size);
  call.kernel = memcuda::placement::kernelAt(launch.kernel);
  if (!call.kernel || !call.kernel->onCpu)
    throw std::runtime_error("the kernel of '" + trial.name + "' has no CPU version");
  call.shape = {{launch.grid.x, launch.grid.y, launch.grid.z},
                {launch.block.x, launch.block.y, launch.block.z}};
  const memcuda::abi::KernelTable &table = *call.kernel->table;
  call.arguments.resize(table.argumentBytes());
  for (size_t index = 0; index < launch.arguments.size(); ++index)
    std::ranges::copy(launch.arguments[index], &call.arguments[table.parameters[index].offset]);
  for (const Arrays::Array &array : arrays.all)
    bytes += static_cast<int64_t>(array.bytes);
}

std::vector<Trial> allTrials() {
  std::vector<Trial> trials = fittingTrials();
  std::ranges::move(heldOutTrials(), std::back_inserter(trials));
  return trials;
}

void writeGpu(std::ostream &out, const memcuda::GpuSpeeds &speeds) {
  out << "speeds";
  for (const double *field : fieldsOf(speeds))
    out << ' ' << *field;
  out << '\n';
}

void writeCores(std::ostream &out, int cores) { out << "cores " << cores << '\n'; }

void write(std::ostream &out, const Measurement &measurement) {
  out << deviceNames[static_cast<size_t>(measurement.device)] << ' ' << measurement.trial << ' '
      << measurement.size << ' ' << measurement.residentBlocks;
  for (double seconds : measurement.seconds)
    out << ' ' << seconds / microsecond;
  out << '\n' << std::flush;
}

Measurements readMeasurements(const std::string &path) {
  std::ifstream file(path);
  if (!file)
    throw std::runtime_error("cannot read " + path);
  Measurements result;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    std::istringstream words(line);
    std::string first;
    if (!(words >> first) || first.starts_with('#'))
      continue;
    if (first == "speeds") {
      for (double *field : fieldsOf(result.speeds))
        words >> *field;
    } else if (first == "cores") {
      words >> result.cores;
    } else if (std::optional<Measurement> row = readRow(first, words)) {
      result.all.push_back(*row);
      if (row->device < Device::Team)
        result.level = std::max(result.level, static_cast<memcuda::abi::CpuLevel>(row->device));
    } else {
      words.setstate(std::ios::failbit);
    }
    if (!words)
      throw std::runtime_error(path + ":" + std::to_string(number) + ": this is no measurement");
  }
  addFeatures(result.all);
  return result;
}

} // namespace costs
