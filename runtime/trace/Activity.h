// The words that the timeline, NVTX and the statistics share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

namespace memcuda::trace {

enum class Activity : uint8_t {
  Launch,
  Directive,
  Analysis,
  Planning,
  Scheduling,
  Filter,
  CpuBlocks,
  Stage,
  Staging,
  Submitting,
  Merging,
  Waiting,
  CudaStart,
  Allocating,
  Pinning,
  Evicting,
  Comparing,
  // These go on beside the host's threads.
  Send,
  Receive,
  // These happen on a GPU.
  Upload,
  Kernel,
  Download,
  DeviceCopy,
};

inline constexpr size_t activityCount = static_cast<size_t>(Activity::DeviceCopy) + 1;

struct ActivityText {
  const char *name;
  /// What its amount counts, if anything.
  const char *unit = nullptr;
};

inline ActivityText textOf(Activity activity) {
  static constexpr std::array<ActivityText, activityCount> texts = {{
      {"launch", "blocks"},
      {"directive"},
      {"analysis"},
      {"planning"},
      {"scheduling", "tasks"},
      {"filter", "blocks"},
      {"CPU blocks", "blocks"},
      {"stage"},
      {"staging", "bytes"},
      {"submit"},
      {"merge", "bytes"},
      {"wait"},
      {"CUDA start"},
      {"allocate", "bytes"},
      {"pin", "bytes"},
      {"evict", "bytes"},
      {"compare", "bytes"},
      {"send", "bytes"},
      {"receive", "bytes"},
      {"upload", "bytes"},
      {"kernel", "blocks"},
      {"download", "bytes"},
      {"device copy", "bytes"},
  }};
  return texts[static_cast<size_t>(activity)];
}

/// One launch may take several.
enum class Route : uint8_t {
  Cpu,
  Tiny,
  Split,
  Pipeline,
  Queues,
  Short,
  Stream,
  Prepared,
  Direct,
  Filtered,
  Captured,
  Task,
  Gpus,
  Ranks,
};

inline constexpr std::array routeNames = {"cpu",      "tiny",   "split",    "pipeline", "queues",
                                          "short",    "stream", "prepared", "direct",   "filtered",
                                          "captured", "task",   "gpus",     "ranks"};

/// A bit for each Route.
using Routes = uint16_t;

/// "split, pipeline".
inline std::string routesText(Routes routes) {
  std::string text;
  for (size_t route = 0; route < routeNames.size(); ++route)
    if ((routes >> route & 1) != 0)
      text.append(text.empty() ? "" : ", ").append(routeNames[route]);
  return text;
}

} // namespace memcuda::trace
