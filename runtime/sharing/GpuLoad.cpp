#include "runtime/sharing/GpuLoad.h"

#include "runtime/support/Process.h"

#include <chrono>
#include <cstdlib>
#include <dlfcn.h>
#include <mutex>
#include <string>
#include <unistd.h>
#include <vector>

namespace memcuda::sharing {
namespace {

/// The toolkit need not have nvml.h. Each function gives 0 for success.
struct Nvml {
  using Device = struct Opaque *;

  /// The first version, whose layout has never changed.
  struct Process {
    unsigned pid;
    unsigned long long memoryBytes;
  };

  struct Sample {
    unsigned pid;
    unsigned long long microseconds;
    unsigned kernelPercent;
    unsigned memoryPercent;
    unsigned encoderPercent;
    unsigned decoderPercent;
  };

  int (*findDevice)(const char *uuid, Device *device) = nullptr;
  int (*listProcesses)(Device device, unsigned *count, Process *processes) = nullptr;
  int (*listSamples)(Device device, Sample *samples, unsigned *count,
                     unsigned long long sinceMicroseconds) = nullptr;
};

/// The library must not be in a call while `exit` runs its destructors.
std::mutex callMutex;
bool isExiting = false;

void stopCalls() {
  if (isForkedChild())
    return;
  std::scoped_lock lock(callMutex);
  isExiting = true;
}

template <class Function> bool lookUp(void *library, const char *name, Function &function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

std::optional<Nvml> load() {
  void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  Nvml nvml;
  int (*start)() = nullptr;
  if (!library || !lookUp(library, "nvmlInit_v2", start) ||
      !lookUp(library, "nvmlDeviceGetHandleByUUID", nvml.findDevice) ||
      !lookUp(library, "nvmlDeviceGetComputeRunningProcesses", nvml.listProcesses) ||
      !lookUp(library, "nvmlDeviceGetProcessUtilization", nvml.listSamples) ||
      std::atexit(stopCalls) != 0 || start() != 0)
    return std::nullopt;
  return nvml;
}

std::string nameOf(const GpuUuid &uuid) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string name = "GPU";
  for (size_t index = 0; index < uuid.size(); ++index) {
    if (index == 0 || (index >= 4 && index <= 10 && index % 2 == 0))
      name += '-';
    name += {digits[uuid[index] / 16], digits[uuid[index] % 16]};
  }
  return name;
}

BusyShares recentShares(const Nvml &nvml, Nvml::Device device) {
  using namespace std::chrono;
  auto since = duration_cast<microseconds>((system_clock::now() - 1s).time_since_epoch());
  std::vector<Nvml::Sample> samples(1024);
  auto count = static_cast<unsigned>(samples.size());
  if (nvml.listSamples(device, samples.data(), &count, since.count()) != 0)
    return {};
  samples.resize(std::min<size_t>(count, samples.size()));
  // Each process's latest counts.
  std::ranges::sort(samples, {}, &Nvml::Sample::microseconds);
  BusyShares shares;
  for (const Nvml::Sample &sample : samples)
    if (sample.kernelPercent <= 100)
      shares[sample.pid] = sample.kernelPercent / 100.0;
  return shares;
}

} // namespace

double shareOfOthers(const BusyShares &shares, std::optional<unsigned> own) {
  double sum = 0;
  double largest = 0;
  for (auto [pid, share] : shares)
    if (pid != own) {
      sum += share;
      largest = std::max(largest, share);
    }
  return std::min(own ? sum : sum - largest, 1.0);
}

double othersKernelShare(const GpuUuid &gpu) {
  std::scoped_lock lock(callMutex);
  static const std::optional<Nvml> nvml = load();
  Nvml::Device device = nullptr;
  if (isExiting || !nvml || nvml->findDevice(nameOf(gpu).c_str(), &device) != 0)
    return 0;
  std::vector<Nvml::Process> processes(256);
  auto count = static_cast<unsigned>(processes.size());
  if (nvml->listProcesses(device, &count, processes.data()) != 0 || count < 2)
    return 0;
  processes.resize(std::min<size_t>(count, processes.size()));
  auto own = static_cast<unsigned>(getpid());
  bool isListed = std::ranges::count(processes, own, &Nvml::Process::pid) > 0;
  return shareOfOthers(recentShares(*nvml, device), isListed ? std::optional(own) : std::nullopt);
}

} // namespace memcuda::sharing
