// Starts a region's tasks as they become ready, and notices their ends. It only decides: the
// executor's workers and the GPU do the work.
#pragma once

#include "runtime/tasks/CpuSide.h"
#include "runtime/tasks/Failures.h"
#include "runtime/tasks/Placement.h"
#include "runtime/tasks/Recording.h"
#include "runtime/tasks/Sides.h"
#include "runtime/tasks/StageSide.h"

namespace memcuda::tasks {

/// One thread at a time may use it.
class Dispatcher {
public:
  /// Whether tasks that are not yet placed should wait for more, which makes for a better schedule.
  enum class Outlook { MoreAreComing, NoneForNow, NoneAtAll };

  Dispatcher(const abi::Site &site, Flow flow, Circumstances circumstances, bool resultsStay)
      : flow(flow), holdings(site, flow), site(site), circumstances(circumstances),
        resultsStay(resultsStay) {}

  void add(std::unique_ptr<Task> task);
  /// Does what can be done without waiting. Returns whether there was anything.
  bool step(Outlook outlook);
  /// Takes part in the work. Unless it `mayLinger`, that is brief. Returns whether it could.
  bool help(bool mayLinger);

  bool isIdle() const { return graph.oldest() == graph.next() && sides.isIdle(); }
  bool isMoving(const ByteSet &bytes) const { return sides.moves(bytes); }
  /// Null until a task has had one.
  Station *station() const { return sides.homeStation(); }
  /// It is idle, and the program may be about to change or reset its GPU.
  void leaveGpu();
  /// CUDA has shut down under it, after the data has come home.
  void abandonGpu();
  /// For a launch that its own statement has carried out.
  void failAtOnce(const SiteRecord &launch, const KernelCall &call, const Accesses &accesses,
                  const std::exception_ptr &error);

  const Flow flow;
  Graph graph;
  Holdings holdings;
  Failures failures;
  Halt halt;
  /// Bytes that need not come home once their tasks are over.
  ByteSet transient;
  Recording recording;
  /// Tasks that nothing refers to any more, for its owner to free.
  std::vector<std::unique_ptr<Task>> spent;

private:
  /// What a task has left on the GPU.
  struct Result {
    TaskId task;
    std::shared_ptr<const Description> what;
    trace::Origin origin;
  };

  using Queue = std::vector<Task *>;

  /// Which queue a task waits in. GPUs come first, since they have the most to lose by a delay.
  struct Line {
    enum Kind { OfGpu, OfMessages, OfRank, OfCpu };

    static Line of(const Task &task);
    auto operator<=>(const Line &) const = default;

    Kind kind;
    /// Of the rank, or of a GPU other than home.
    int number = -1;
  };

  void useGpu(const std::shared_ptr<Station> &used);
  bool placeMore(Outlook outlook);
  void reconsiderAfter(const Task &task);
  void unplaceAll();

  bool startSome(Line line, Queue &queue);
  void promoteOldest(Queue &queue) const;
  bool tryToStart(Task &task);
  bool startOnGpu(Task &task);
  bool startOnRank(Task &task);
  bool startOnCpu(Task &task);
  bool startStage(Task &task);
  void fetchAhead(Task &task);
  bool runAsOrdinaryLaunch(Task &task);
  bool returnResults(Outlook outlook);
  bool poll();
  void end(Task &task, const std::exception_ptr &error);
  void fail(const SiteRecord &launch, const KernelCall &call, const Accesses &accesses,
            const std::exception_ptr &error);
  /// For transfers that only save time: a task that lacks its data fetches that itself.
  void tryTransfer(const std::function<void()> &transfer);
  void recoverFromFault();

  const abi::Site site;
  Circumstances circumstances;
  const bool resultsStay;
  const Ending ending = std::bind_front(&Dispatcher::end, this);

  CpuSide cpu;
  StageSide stages{halt};
  Sides sides{graph, holdings};
  std::optional<sharing::Booking> booking;

  std::deque<Task *> unplaced;
  /// For each device, in the order of their planned starts.
  std::map<Line, Queue> placed;
  size_t placedCount = 0;
  std::deque<Result> results;
  bool shouldPlaceAgain = false;
  unsigned timesPlacedAgain = 0;
  /// The latest failure that may have been a fault of the GPU.
  std::exception_ptr suspicion;
};

} // namespace memcuda::tasks
