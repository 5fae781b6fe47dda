#include "runtime/executor/Job.h"

namespace memcuda {

Job::Kind Job::kindOf(const Step &step) {
  if (step.isUpload())
    return Kind::Upload;
  return step.needsGpu() ? Kind::Gpu : Kind::Join;
}

WorkId Job::add(Kind kind, const std::vector<WorkId> &after) {
  WorkId id = hold();
  tasks[id].kind = kind;
  release(id, after);
  return id;
}

WorkId Job::hold() {
  tasks.push_back({Kind::Join});
  return tasks.size() - 1;
}

void Job::release(WorkId held, const std::vector<WorkId> &after) {
  for (WorkId earlier : after) {
    if (!tasks[earlier].done) {
      tasks[earlier].followers.push_back(held);
      ++tasks[held].waitingFor;
    }
  }
  if (tasks[held].waitingFor == 0)
    makeReady(held);
}

/// Joins finish here. A chain of them can be as long as the plan, so this does not recurse.
void Job::makeReady(WorkId first) {
  std::vector<WorkId> ready = {first};
  while (!ready.empty()) {
    WorkId id = ready.back();
    ready.pop_back();
    Task &task = tasks[id];
    if (task.kind == Kind::Host) {
      readyOnHost.push(id);
    } else if (task.kind == Kind::Brief) {
      readyBriefs.push(id);
    } else if (task.kind != Kind::Join) {
      readyOnGpu.emplace(task.kind, id);
    } else {
      task.done = true;
      if (actions.joined)
        actions.joined(id);
      for (WorkId follower : task.followers)
        if (--tasks[follower].waitingFor == 0)
          ready.push_back(follower);
    }
  }
}

size_t Job::readyTasks() const {
  size_t fillers = wantsFiller() ? filling.threads - runningOnHost : 0;
  return failure ? 0 : readyOnGpu.size() + readyOnHost.size() + readyBriefs.size() + fillers;
}

Job::Progress Job::progress() const {
  if (isOver())
    return failure ? Progress::Failed : Progress::Done;
  return readyTasks() > 0 ? Progress::Starting : Progress::AllStarted;
}

WorkId Job::takeGpuTask() {
  WorkId id = readyOnGpu.top().second;
  readyOnGpu.pop();
  ++running;
  return id;
}

WorkId Job::takeHostTask(Kind kind) {
  Smallest<WorkId> &ready = kind == Kind::Brief ? readyBriefs : readyOnHost;
  WorkId id = ready.top();
  ready.pop();
  ++running;
  ++runningOnHost;
  return id;
}

bool Job::complete(WorkId id, std::exception_ptr error) {
  --running;
  runningOnHost -= tasks[id].kind == Kind::Host || tasks[id].kind == Kind::Brief;
  if (!failure)
    failure = std::move(error);
  size_t readyBefore = readyTasks();
  tasks[id].done = true;
  for (WorkId follower : tasks[id].followers)
    if (--tasks[follower].waitingFor == 0)
      makeReady(follower);
  return readyTasks() > readyBefore;
}

void Job::beginFilling() {
  ++running;
  ++runningOnHost;
}

bool Job::endFilling(Filling next, std::exception_ptr error) {
  --running;
  --runningOnHost;
  if (!failure)
    failure = std::move(error);
  bool widens = filling.threads > 0 && next.threads > filling.threads;
  if (filling.threads > 0)
    filling = next;
  return widens;
}

} // namespace memcuda
