#include "runtime/executor/Executor.h"

#include "runtime/executor/Streams.h"
#include "runtime/support/Failure.h"

namespace memcuda {
namespace {

/// A plan that only moves kept data is no launch's route.
void noteRoute(const PlanRun &run, trace::Route route) {
  if (run.call().kernel)
    trace::noteRoute(route);
}

Job::Actions actionsOf(const PlanRun &run, Gate *gate = nullptr) {
  const std::vector<Step> &steps = run.plan.steps;
  Job::Actions actions = {
      .start = [&](WorkId id, Slot &slot) { run.start(steps[id], *slot.queue, slot.buffer); },
      .end = [&](WorkId id, Slot &slot) { run.end(steps[id], slot.buffer); }};
  if (!gate)
    return actions;
  actions.skips = [&steps, gate](WorkId id) { return !gate->grants(steps[id].offer); };
  actions.joined = [&run, gate](WorkId id) {
    if (uint32_t offer = run.plan.steps[id].offer; run.plan.offers[offer].end == id)
      gate->ended(offer);
  };
  return actions;
}

void addSteps(Job &job, const Plan &plan) {
  for (const Step &step : plan.steps) {
    if (step.offer < Gate::stagedOffersAhead) {
      job.add(Job::kindOf(step), step.after);
      continue;
    }
    std::vector<WorkId> after = step.after;
    after.push_back(plan.offers[step.offer - Gate::stagedOffersAhead].end);
    job.add(Job::kindOf(step), after);
  }
}

/// With nothing to stage, the GPU can order the steps itself. One queue for each direction keeps
/// the link busy, and lets the first chunk arrive first.
class DirectRun {
public:
  DirectRun(const PlanRun &run, const Station::DirectQueues &queues)
      : run(run), queues(queues), queueOf(run.plan.steps.size()), ends(run.plan.steps.size()) {}

  void execute(Gate *gate) {
    std::exception_ptr failure = failureOf([&] {
      if (gate)
        return submitOffers(*gate);
      for (WorkId id : streamOrder(run.plan))
        submit(id);
    });
    for (const std::unique_ptr<Queue> &queue : queues)
      if (std::exception_ptr error = failureOf([&] { queue->finish(); }); !failure)
        failure = error;
    if (failure)
      std::rethrow_exception(failure);
  }

private:
  void submit(WorkId id) {
    const Step &step = run.plan.steps[id];
    std::span kernelQueues = std::span(queues).subspan(2);
    kernels += !step.gpuBlocks.empty();
    Queue *queue = kernelQueues[kernels % kernelQueues.size()].get();
    if (!step.uploads.empty() || !step.downloads.empty())
      queue = queues[step.uploads.empty() ? 1 : 0].get();
    for (WorkId earlier : step.after)
      if (queueOf[earlier] != queue)
        queue->waitFor(*ends[earlier]);
    run.submit(step, *queue, nullptr);
    queueOf[id] = queue;
    ends[id] = queue->mark();
  }

  /// Contested bytes are staged, so no step comes after the last offer.
  void submitOffers(Gate &gate) {
    const std::vector<Offer> &offers = run.plan.offers;
    uint32_t granted = 0;
    WorkId next = 0;
    for (uint32_t oldest = 0;; ++oldest) {
      while (granted < std::min<size_t>(oldest + Gate::directOffersAhead, offers.size()) &&
             gate.grants(granted)) {
        for (; next < offers[granted].end; ++next)
          submit(next);
        ++next;
        ++granted;
      }
      if (oldest == granted)
        return;
      // The step before the one that joins an offer is the last to finish.
      ends[offers[oldest].end - 1]->wait();
      gate.ended(oldest);
    }
  }

  const PlanRun &run;
  const Station::DirectQueues &queues;
  std::vector<Queue *> queueOf;
  std::vector<std::unique_ptr<Marker>> ends;
  size_t kernels = 0;
};

} // namespace

void Executor::executeAlone(const PlanRun &run, Slot &slot, Queue &queue,
                            const std::function<void()> &whenQueued) {
  const Step &step = run.plan.steps.front();
  try {
    run.start(step, queue, slot.buffer);
    whenQueued();
  } catch (...) {
    // The queue's work must end before its memory goes.
    failureOf([&] { queue.finish(); });
    throw;
  }
  queue.finish();
  run.end(step, slot.buffer);
}

void Executor::execute(const PlanRun &run, Station &station, Gate *gate) {
  const std::vector<Step> &steps = run.plan.steps;
  if (steps.empty())
    return;
  std::optional<Station::Seat> seat = station.takeSeat();
  if (steps.size() == 1 && seat) {
    noteRoute(run, trace::Route::Short);
    return executeAlone(run, station.slotOf(*seat), *station.slotOf(*seat).queue, [] {});
  }
  if (seat && std::ranges::none_of(steps, &Step::isStaged)) {
    noteRoute(run, trace::Route::Queues);
    return DirectRun(run, station.directQueuesOf(*seat)).execute(gate);
  }

  noteRoute(run, trace::Route::Pipeline);
  Job job(actionsOf(run, gate), &station);
  addSteps(job, run.plan);
  workers.expectStaging(run.bytesMoved());
  workers.run(job, seat ? &*seat : nullptr);
}

void Executor::run(Job &job, int64_t bytes) {
  workers.expectStaging(bytes);
  std::optional<Station::Seat> seat = job.station->takeSeat();
  workers.run(job, seat ? &*seat : nullptr);
}

Executor::Running::Running(Executor &executor, std::shared_ptr<const PlanRun> started,
                           Station &station, bool takesTurns)
    : workers(executor.workers), run(std::move(started)), job(actionsOf(*run), &station) {
  noteRoute(*run, trace::Route::Pipeline);
  addSteps(job, run->plan);
  workers.expectStaging(run->bytesMoved());
  workers.start(job, takesTurns);
}

Executor::Running::~Running() {
  if (run)
    failureOf([&] { finish(); });
}

void Executor::Running::finish() {
  std::shared_ptr<const PlanRun> ending = std::move(run);
  std::optional<Station::Seat> seat = job.station->takeSeat();
  workers.join(job, seat ? &*seat : nullptr);
}

void Executor::forEach(size_t count, const std::function<void(size_t)> &body) {
  if (count == 1)
    return body(0);
  Job job({body}, nullptr);
  for (size_t index = 0; index < count; ++index)
    job.add(Job::Kind::Host, {});
  workers.run(job);
}

} // namespace memcuda
