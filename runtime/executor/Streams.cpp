#include "runtime/executor/Streams.h"

#include "runtime/footprint/Shares.h"
#include "runtime/support/Failure.h"

#include <numeric>

namespace memcuda {
namespace {

template <class Piece, class Copy>
void copyInParallel(Executor &executor, trace::Activity activity, const std::vector<Piece> &pieces,
                    Copy copy) {
  auto shares = cutIntoShares(pieces, 256 * KiB, &Piece::host, &Piece::partIn);
  executor.forEach(shares.size(), [&](size_t share) {
    trace::Span span(activity, PlanRun::stagedBytes(shares[share]));
    std::ranges::for_each(shares[share], copy);
  });
}

/// One that no other stream's work would hold up, if there is one.
Slot &smallSlotFor(Station &station, uint64_t stream) {
  std::vector<uint64_t> &users = station.smallSlotUsers;
  size_t index = std::ranges::find(users, stream) - users.begin();
  if (index == users.size())
    for (index = 0; index < users.size() && !station.smallRing[index].queue->isIdle();)
      ++index;
  if (index == station.smallRing.size())
    index = stream % station.smallRing.size();
  Slot &slot = station.smallRing[index];
  users.resize(std::max(users.size(), index + 1));
  users[index] = stream;
  return slot;
}

class StreamRun {
public:
  StreamRun(Executor &executor, std::shared_ptr<const PlanRun> planned, Station &station,
            ProgramStream stream)
      : executor(executor), run(std::move(planned)), station(station),
        program(station.gpu->queueOf(stream)), earlierWork(program->mark()),
        ends(run->plan.steps.size()) {}

  /// If `onlySlot` is null, the steps take turns in the station's large ones.
  void enqueue(Slot *onlySlot) {
    try {
      for (WorkId id : streamOrder(run->plan))
        enqueueStep(id, onlySlot ? onlySlot : largeSlotFor(run->plan.steps[id]));
      for (Queue *queue : queues)
        program->waitFor(*queue->mark());
      // This holds the device memory until then.
      program->call([held = run] {});
      station.streamEnds->waitFor(*program->mark());
    } catch (...) {
      queues.push_back(program.get());
      for (Queue *queue : queues)
        failureOf([&] { queue->finish(); });
      throw;
    }
  }

private:
  /// Each direction takes turns in its half of the slots: one is filled while the other moves.
  Slot *largeSlotFor(const Step &step) {
    if (step.uploads.empty() && step.downloads.empty())
      return nullptr;
    size_t direction = step.uploads.empty() ? 1 : 0;
    size_t half = station.streamRing.size() / 2;
    return &station.streamRing[direction * half + turns[direction]++ % half];
  }

  /// A step without a slot runs in the program's stream, beside other streams' kernels.
  void enqueueStep(WorkId id, Slot *slot) {
    const Step &step = run->plan.steps[id];
    Queue &queue = slot ? *slot->queue : *program;
    if (slot && std::ranges::find(queues, &queue) == queues.end()) {
      queues.push_back(&queue);
      queue.waitFor(*earlierWork);
    }
    for (WorkId earlier : step.after)
      queue.waitFor(*ends[earlier]);

    std::byte *buffer = slot ? slot->buffer : nullptr;
    trace::Origin origin = trace::currentOrigin();
    if (PlanRun::stagedBytes(step.uploads) > 0) {
      queue.call([&executor = executor, held = run, &step, buffer, origin] {
        trace::OnBehalf working(origin);
        copyInParallel(executor, trace::Activity::Staging, step.uploads,
                       [&](const Transfer &part) { PlanRun::gather(part, buffer); });
      });
    }
    run->submit(step, queue, buffer);
    if (!step.merges.empty()) {
      queue.call([&executor = executor, held = run, &step, buffer, origin] {
        trace::OnBehalf working(origin);
        copyInParallel(executor, trace::Activity::Merging, step.merges,
                       [&](const Merge &part) { held->scatter(part, buffer); });
      });
    }
    ends[id] = queue.mark();
  }

  Executor &executor;
  std::shared_ptr<const PlanRun> run;
  Station &station;
  std::unique_ptr<Queue> program;
  std::unique_ptr<Marker> earlierWork;
  std::vector<std::unique_ptr<Marker>> ends;
  /// The slots' queues that it has used.
  std::vector<Queue *> queues;
  std::array<size_t, 2> turns = {};
};

} // namespace

/// A download goes right behind the step that it waits for, so that it overlaps later uploads.
std::vector<WorkId> streamOrder(const Plan &plan) {
  std::vector<WorkId> order(plan.steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<WorkId> position = order;
  for (WorkId id : order) {
    const Step &step = plan.steps[id];
    if (!step.downloads.empty() && step.after.size() == 1)
      position[id] = position[step.after.front()];
  }
  std::ranges::sort(order, {}, [&](WorkId id) { return std::pair(position[id], id); });
  return order;
}

void enqueuePlan(Executor &executor, std::shared_ptr<const PlanRun> run, Pieces pieces,
                 Station &station, ProgramStream stream) {
  trace::noteRoute(trace::Route::Stream);
  std::scoped_lock lock(station.streamMutex);
  if (!station.streamEnds)
    station.streamEnds = station.gpu->makeQueue();
  Slot *onlySlot =
      pieces == Pieces::Small ? &smallSlotFor(station, station.gpu->identify(stream)) : nullptr;
  StreamRun(executor, std::move(run), station, stream).enqueue(onlySlot);
}

} // namespace memcuda
