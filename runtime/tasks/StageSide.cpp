#include "runtime/tasks/StageSide.h"

#include "runtime/support/Failure.h"
#include "runtime/tasks/StageThread.h"

namespace memcuda::tasks {

void StageSide::start(Task &task) {
  std::list<Run> started;
  if (task.message) {
    Run &run = started.emplace_back(task);
    run.hasRun = true;
    task.message([&run] { run.isOver = true; });
    return runs.splice(runs.end(), started);
  }
  task.thread->post([this, &run = started.emplace_back(task)] {
    run.hasRun = !halt.stops(run.task.id);
    trace::OnBehalf working(run.task.origin);
    if (std::exception_ptr thrown = run.hasRun ? failureOf(std::ref(run.task.body)) : nullptr)
      halt.raise(run.task.id, thrown);
    run.task.body = nullptr;
    run.isOver = true;
  });
  runs.splice(runs.end(), started);
}

bool StageSide::poll(const Ending &ending) {
  return 0 < runs.remove_if([&](Run &run) {
    if (!run.isOver)
      return false;
    ending(run.task, failureOf([&] { run.hasRun ? run.work.finish() : run.work.cancel(); }));
    return true;
  });
}

} // namespace memcuda::tasks
