#include "runtime/pipeline/Pipeline.h"

#include "runtime/launch/Machine.h"
#include "runtime/support/Failure.h"

namespace memcuda::pipeline {
namespace {

using tasks::Accesses;
using tasks::Description;
using tasks::Task;

/// Iterations that pay for starting CUDA, for allocating and for the first partitions.
constexpr uint64_t warmUp = 16;

} // namespace

Pipeline::Pipeline(const abi::RangeList &list, Address frame)
    : buffers(list, std::bind_front(&Pipeline::reclaim, this)),
      region(list.site, frame, tasks::Flow::Pipeline) {
  region.setTransient(buffers.bytes());
}

Actor &Pipeline::actorAt(SiteRecord &site) {
  auto known = std::ranges::find(actors, &site, [](Actor &actor) { return &actor.site; });
  return known == actors.end() ? actors.emplace_back(site, actors.size()) : *known;
}

void Pipeline::submit(std::unique_ptr<Task> task) {
  std::shared_ptr<const Description> what = task->what;
  flights.push_back({region.submit(std::move(task)), iteration, std::move(what)});
}

void Pipeline::flush() {
  if (!fusion.isEmpty())
    submit(fusion.take());
}

void Pipeline::stopIfHalted() {
  if (!region.isHalted())
    return;
  flush();
  flights.clear();
  region.throwHalt();
}

void Pipeline::await(const std::function<bool(const Flight &)> &test) {
  std::erase_if(flights, [&](const Flight &flight) { return region.hasEnded(flight.task); });
  for (const Flight &flight : flights)
    if (test(flight))
      region.await(flight.task);
  stopIfHalted();
}

void Pipeline::awaitConflicts(const Accesses &accesses) {
  if (fusion.conflictsWith(accesses))
    flush();
  await([&](const Flight &flight) { return flight.what->order.conflictWith(accesses); });
}

void Pipeline::reclaim(const ByteSet &bytes) {
  flush();
  region.release(bytes);
  // A directive around the loop may keep them.
  residency::bringHome(bytes);
  residency::hostWrote(bytes);
}

void Pipeline::iterate() {
  flush();
  ++iteration;
  if (iteration == warmUp || iteration == 0)
    steadySince = secondsNow();
  if (balance.isDue(iteration) && balance.update(actors, buffers, region.gpu(), iteration))
    region.setTransient(buffers.movedBytes());
  // Buffers hold the source back too, but a pipeline need not have any.
  await([&](const Flight &flight) { return flight.iteration + balance.depth() + 1 < iteration; });
  buffers.beginIteration();
}

void Pipeline::launch(const abi::Clauses &clauses, KernelCall call, SiteRecord &site) {
  stopIfHalted();
  std::unique_ptr<Task> task = region.prepare(clauses, std::move(call), site);
  std::shared_ptr<const Description> what = task->what;
  noteWrites(*what);
  if (task->refusal || what->runsAtOnce) {
    flush();
    buffers.freeze(what->order.reads | what->order.writes);
    await([&](const Flight &flight) {
      return task->refusal || flight.what->order.conflictWith(what->order);
    });
    if (task->refusal)
      std::rethrow_exception(task->refusal);
    return region.runAlone(clauses, *task);
  }

  Actor &actor = actorAt(site);
  actor.remember(what);
  actor.call = task->call;
  buffers.beforeReading(what->order.reads);
  actor.relocator.relocate(*task, buffers);
  buffers.afterWriting(what->written, what->effects.sure);

  balance.assign(*task, actor, iteration);
  bool isFused = task->assigned == tasks::Gpu && task->rank == 0 && actor.mayBeFused &&
                 !task->isTimed && task->what->suitsGpu && !what->isVisible &&
                 !task->call.kernel->table->effects.prints;
  if (!isFused || actor.stage != fusedStage || !fusion.isFor(task->otherGpu.get()))
    flush();
  if (!isFused)
    return submit(std::move(task));
  fusedStage = actor.stage;
  task->times = actor.times;
  fusion.add(std::move(task));
}

bool Pipeline::mayDefer(const abi::Site &stage) {
  const Actor &actor = actorAt(recordOfDirective(stage));
  return actor.latest && !actor.callsCuda;
}

void Pipeline::defer(const abi::RangeList &sections, std::function<void(const abi::Moves &)> body) {
  flush();
  stopIfHalted();
  Actor &actor = actorAt(recordOfDirective(sections.site));
  StagePlan plan(sections, actor, buffers);
  noteWrites(*actor.latest);
  if (!actor.thread)
    actor.thread.emplace(actor.number);
  auto task = std::make_unique<Task>();
  task->site = &actor.site;
  task->what = plan.what;
  task->origin = trace::currentOrigin();
  task->assigned = tasks::Cpu;
  task->thread = &*actor.thread;
  task->body = [plan = std::move(plan), body = std::move(body)]() mutable {
    plan.begin();
    std::exception_ptr thrown = failureOf([&] { body({plan.distances.data()}); });
    plan.end();
    if (thrown)
      std::rethrow_exception(thrown);
  };
  submit(std::move(task));
}

Pipeline::Visit Pipeline::enter(const abi::RangeList &sections) {
  flush();
  Actor &actor = actorAt(recordOfDirective(sections.site));
  StagePlan plan(sections, actor, buffers);
  noteWrites(*actor.latest);
  awaitConflicts(plan.what->order);
  residency::UsingStay stay(&region.stay());
  residency::HostWork work(plan.what->effects.needed, plan.what->written);
  plan.begin();
  return {std::move(plan), std::move(work), actor, region.interruptions};
}

void Pipeline::leave(Visit &visit, const abi::RangeList &sections) {
  visit.actor.callsCuda = visit.actor.callsCuda || region.interruptions != visit.interruptions;
  for (const abi::RangeList::Resizable &before : sections.resizables) {
    abi::Extent now = before.container.measure(before.container.object);
    if (addressOf(now.begin) == before.elements.begin ||
        !buffers.bytes().intersects(before.capacity))
      continue;
    visit.plan.forget(before.capacity);
    buffers.abandon(before.capacity);
    region.setTransient(buffers.movedBytes());
  }
  visit.plan.end();
  visit.work.finish();
}

void Pipeline::noteWrites(const Description &what) {
  if (readable.intersects(what.order.writes))
    readable -= what.order.writes;
}

void Pipeline::touch(ByteRange bytes, bool writes) {
  if (!writes && (bytes - readable).empty())
    return;
  buffers.freeze(bytes);
  awaitConflicts(writes ? Accesses{{}, bytes} : Accesses{bytes, {}});
  constexpr size_t mostRanges = 64;
  readable = readable.rangeCount() < mostRanges ? readable | bytes : ByteSet(bytes);
  if (!residency::holdsAnyOf(bytes))
    return;
  residency::bringHome(bytes);
  if (writes)
    residency::hostWrote(bytes);
}

void Pipeline::settle() {
  flush();
  buffers.freeze(allMemory);
  region.releaseAll();
  stopIfHalted();
}

void Pipeline::finish() {
  std::exception_ptr failure = failureOf([&] {
    flush();
    await([](const Flight &) { return true; });
    if (settings().planFile.empty() || actors.empty())
      return;
    uint64_t steady = iteration + 1 - (iteration >= warmUp ? warmUp : 0);
    balance.record(actors, buffers, region.gpu(),
                   (secondsNow() - steadySince) / static_cast<double>(steady));
  });
  std::exception_ptr later = failureOf([&] { region.finish(/*isOutermost=*/true); });
  if (failure || later)
    std::rethrow_exception(failure ? failure : later);
}

} // namespace memcuda::pipeline
