// What rank 0 and the other ranks tell each other. Addresses are always rank 0's.
#pragma once

#include "runtime/cluster/Report.h"

#include "runtime/sharing/Sharing.h"
#include "runtime/tasks/Description.h"

#include <variant>

namespace memcuda::cluster {

/// Before `main`, each rank says where it is.
struct Hello {
  auto fields() { return std::tie(host, cores, visibleGpus); }

  std::string host;
  std::vector<unsigned> cores;
  /// CUDA_VISIBLE_DEVICES.
  std::string visibleGpus;
};

/// Its part of a host that has several ranks.
struct Allotment {
  unsigned ranksOnHost = 1;
  unsigned cores = 1;
  /// Among the ranks that see the same GPUs.
  unsigned gpuTurn = 0;
  unsigned gpuSharers = 1;
};

struct Welcome {
  auto fields() { return std::tie(variables, allotment, wantsStatistics, wantsTimeline); }

  /// "MEMCUDA_…=value", since `mpirun` takes no variables to other hosts unasked.
  std::vector<std::string> variables;
  Allotment allotment;
  bool wantsStatistics = false;
  bool wantsTimeline = false;
};

struct Ready {
  struct Gpu {
    /// Nothing if it is emulated.
    std::optional<sharing::GpuUuid> card;
    double power = 1;
  };

  auto fields() { return std::tie(threads, memoryBytes, addressBytes, gpus); }

  unsigned threads = 1;
  /// How much of rank 0's data it should hold at most, and how many addresses it can spare for
  /// that.
  int64_t memoryBytes = 0;
  int64_t addressBytes = 0;
  std::vector<Gpu> gpus;
};

/// The rank receives that many bytes with the label 0, and answers.
struct Ping {
  int64_t bytes = 0;
};

struct Pong {
  int64_t nanoseconds = 0;
};

/// From now on, data may lie in this range.
struct AddZone {
  ByteRange range;
};

/// Where in a rank a launch runs. Without one, the rank schedules it as it would a task of its own.
struct Assignment {
  /// Among the rank's GPUs. Nothing for its cores.
  std::optional<unsigned> gpu;
  bool isTimed = false;
};

struct Run {
  struct Section {
    abi::Intent intent;
    abi::Section section;
  };

  struct Allocation {
    unsigned parameter;
    ByteRange range;
  };

  struct Variable {
    auto fields() { return std::tie(index, value); }

    uint32_t index = 0;
    std::vector<std::byte> value;
  };

  auto fields() {
    return std::tie(number, site, kernel, shape, part, tunes, placement, assignment, arguments,
                    pointers, sections, allocations, windows, variables);
  }

  uint64_t number = 0;
  SiteName site;
  KernelNumber kernel;
  Shape shape;
  std::optional<BlockBox> part;
  bool tunes = false;
  abi::Placement placement = abi::Placement::Auto;
  std::optional<Assignment> assignment;
  std::vector<std::byte> arguments;
  std::vector<tasks::Description::Pointer> pointers;
  std::vector<Section> sections;
  std::vector<Allocation> allocations;
  std::vector<ByteRange> windows;
  /// Those that have changed since the rank last got them.
  std::vector<Variable> variables;
};

/// One end of a transfer between two ranks. It comes after the earlier commands on its bytes.
struct Ship {
  auto fields() { return std::tie(isSender, peer, label, site, ranges); }

  bool isSender = false;
  int peer = 0;
  uint64_t label = 0;
  SiteName site;
  std::vector<ByteRange> ranges;
};

/// The rank may free all that it holds.
struct Forget {};

struct Done {
  uint64_t number = 0;
  bool isOnGpu = false;
  /// On one core, or on a GPU of power 1. It is 0 if the launch has not been timed.
  double seconds = 0;
};

struct Failure {
  auto fields() { return std::tie(text); }

  std::string text;
};

struct Alive {};

/// The answer is a Report, and is the rank's last message.
struct Stop {};

using Message = std::variant<Hello, Welcome, Ready, Ping, Pong, AddZone, Run, Ship, Forget, Done,
                             Failure, Alive, Stop, Report>;

} // namespace memcuda::cluster
