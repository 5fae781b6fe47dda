// A launch that a `tasks` statement has collected.
#pragma once

#include "runtime/cluster/Messages.h"
#include "runtime/cost/Costs.h"
#include "runtime/scheduling/Problem.h"
#include "runtime/tasks/Dependencies.h"
#include "runtime/tasks/Description.h"

namespace memcuda::tasks {

/// The scheduler's numbers, for processors and for their memories alike.
enum Device : uint8_t { Cpu, Gpu };

/// A task as the scheduler sees it.
struct Node {
  struct Input {
    Dependencies::Version version;
    /// A bit for each Device that has it, unless the scheduler also sees its writer.
    uint64_t heldBy = 1 << Cpu;
    /// How many regions share the cost of moving it.
    unsigned discount = 1;
  };

  TaskId id = noTask;
  SiteRecord *site = nullptr;
  std::vector<TaskId> after;
  std::vector<Input> inputs;
  /// What it leaves for the host.
  int64_t resultBytes = 0;
  std::array<scheduling::Cost, 2> costs;
  Device device = Cpu;
  /// As measured.
  double start = 0;
  double finish = 0;
};

/// What a region's tasks come from.
enum class Flow { Graph, Pipeline };

/// One of several launches that go to the GPU as one task.
struct Part {
  SiteRecord *site;
  KernelCall call;
  std::shared_ptr<const Description> what;
  trace::Origin origin;
};

class StageThread;

struct Task : Node {
  enum class State { Unplaced, Placed, Running, Over };

  /// How it is carried out.
  enum class Route {
    /// Beside others, on its device.
    Scheduled,
    /// As a launch outside `tasks` is, while nothing else starts. Its data may stay or not.
    Staying,
    Passing,
    /// It fails with `refusal`.
    Refused,
    /// It is host code.
    Stage,
    /// Another rank runs it.
    Remote,
  };

  cost::Work work() const { return {*site, call, what->bytes}; }
  double seconds() const { return costs[device].seconds; }
  uint64_t blocks() const { return call.blocks().count(); }
  /// Whether it is for this rank's cores or its home GPU.
  bool isAtHome() const { return rank == 0 && !otherGpu; }

  std::shared_ptr<const Description> what;
  KernelCall call;
  ProgramStream stream = nullptr;
  /// Null while CUDA has not started.
  std::shared_ptr<Station> station;
  trace::Origin origin;
  std::exception_ptr refusal;

  State state = State::Unplaced;
  Route route = Route::Scheduled;
  cost::Times times;
  /// It only orders the tasks that were placed together.
  double plannedStart = 0;
  /// Those of `after` that were not over when it last looked.
  std::vector<TaskId> awaited;
  /// How often its inputs have been sent ahead of it, and whether it waits for that.
  unsigned deliveries = 0;
  bool lacksData = false;
  size_t lane = 0;

  // Where it runs, if not at home.
  std::shared_ptr<Station> otherGpu;
  int rank = 0;
  std::optional<cluster::Assignment> assignment;
  /// Whether the other GPU has been found to have its code, and been given its variables.
  bool isWelcome = false;

  // For a rank that works for rank 0.
  /// Set for a transfer between ranks, which is like a stage. It starts that, and is given what to
  /// call at the end.
  std::function<void(std::function<void()>)> message;
  /// Is told unless the task fails.
  std::function<void(const Task &)> whenOver;

  // The rest is for pipelines.

  /// It runs there if it can.
  std::optional<Device> assigned;
  bool isTimed = false;
  /// If it has any, `what` and `times` are for them all, and `site` and `call` are the first's.
  std::vector<Part> parts;
  /// Whether a task with this `what` has come before, and is worth a CUDA graph.
  bool isReplayed = false;
  /// Set for a stage.
  StageThread *thread = nullptr;
  std::function<void()> body;
};

enum class Start { Done, NotYet, DoesNotFit };

/// Is told that a task is over, and its failure if it has one.
using Ending = std::function<void(Task &, const std::exception_ptr &)>;

} // namespace memcuda::tasks
