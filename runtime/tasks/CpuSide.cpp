#include "runtime/tasks/CpuSide.h"

#include "runtime/launch/Machine.h"
#include "runtime/support/Failure.h"

namespace memcuda::tasks {
namespace {

double blockSecondsOf(const Task &task) {
  return task.times.coreSeconds / static_cast<double>(task.blocks());
}

BlockSet gridOf(const Task &task) { return {task.call.blocks()}; }

} // namespace

// Kept bytes that another launch only may write go back whole.
CpuSide::Run::Run(Task &task)
    : task(task),
      exclusive(residency::holdsAnything() ? task.what->written : task.what->effects.unsure,
                std::try_to_lock) {}

bool CpuSide::runsInline(const Task &task) {
  constexpr double handingOver = 5e-6;
  return task.times.coreSeconds <= handingOver &&
         (task.times.cpuIsMeasured || !task.call.kernel->table->hasHiddenWork);
}

bool CpuSide::hasRoom() {
  unsigned busy = 0;
  for (Run &run : runs)
    busy += run.team->hasBlocksLeft() ? run.task.costs[Cpu].units : 1;
  // One more is ready for the first worker that comes free.
  return busy <= Machine::get().executor.threads();
}

void CpuSide::runInline(Run &run) {
  Task &task = run.task;
  task.site->add({.blocksOnCpu = task.blocks()});
  trace::Span span(trace::Activity::CpuBlocks, task.blocks());
  double start = secondsNow();
  runOnCpu(task.call, gridOf(task));
  cost::recordOnCpu(task.work(), secondsNow() - start);
  span.end();
  run.work->finish();
}

bool CpuSide::start(Task &task, const Ending &ending) {
  const Description &what = *task.what;
  std::list<Run> started;
  Run &run = started.emplace_back(task);
  if (!run.exclusive.isHeld())
    return false;
  run.work.emplace(what.effects.needed, what.written);
  if (runsInline(task)) {
    runInline(run);
    ending(task, nullptr);
    return true;
  }
  // One thread folds the private copies in, which must not take longer than the atomics would.
  Reductions reductions = what.reductions.bytes() <= 16 * MiB ? what.reductions : Reductions();
  run.team.emplace(Machine::get().executor, CpuTeam::Work{.call = task.call,
                                                          .blocks = gridOf(task),
                                                          .guess = {blockSecondsOf(task)},
                                                          .reductions = std::move(reductions)});
  run.team->startAlone();
  runs.splice(runs.end(), started);
  return true;
}

void CpuSide::finish(Run &run) {
  trace::OnBehalf working(run.task.origin);
  std::exception_ptr failure = failureOf([&] { run.team->finish(); });
  Counters counters;
  run.team->count(counters);
  run.task.site->add(counters);
  if (failure)
    std::rethrow_exception(failure);
  if (std::optional<double> block = run.team->dealer().meanCpuBlock())
    cost::recordOnCpu(run.task.work(), *block * static_cast<double>(run.task.blocks()));
  run.work->finish();
}

bool CpuSide::poll(const Ending &ending) {
  bool any = false;
  for (auto run = runs.begin(); run != runs.end();) {
    if (!run->team->isOver()) {
      ++run;
      continue;
    }
    Task &task = run->task;
    std::exception_ptr failure = failureOf([&] { finish(*run); });
    run = runs.erase(run);
    ending(task, failure);
    any = true;
  }
  return any;
}

bool CpuSide::help(bool onlyBriefly) {
  constexpr double briefBlock = 50e-6;
  // The pool has a thread even then, and a second would only stretch both their times.
  if (Machine::get().executor.threads() == 1)
    return false;
  return std::ranges::any_of(runs, [&](Run &run) {
    bool isBrief = run.task.times.cpuIsMeasured && blockSecondsOf(run.task) < briefBlock;
    return (isBrief || !onlyBriefly) && run.team->help();
  });
}

} // namespace memcuda::tasks
