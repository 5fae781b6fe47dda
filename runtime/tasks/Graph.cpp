#include "runtime/tasks/Graph.h"

namespace memcuda::tasks {

void Graph::add(std::unique_ptr<Task> task) {
  // Results wait some time before they go home, and their writers must be known until then.
  constexpr TaskId remembered = 1024;
  task->id = next();
  if (task->id % (4 * remembered) == 0 && first > remembered)
    dependencies.forgetBefore(first - remembered);

  const Description &what = *task->what;
  for (const ByteSet &input : what.inputs)
    for (const Dependencies::Version &version : dependencies.versionsOf(input))
      task->inputs.push_back({version});
  task->after = dependencies.add(task->id, what.order.reads, what.order.writes, first);
  task->awaited = task->after;
  tasks.push_back(std::move(task));
}

void Graph::end(Task &task) {
  task.state = Task::State::Over;
  ended[task.id % ended.size()] = task.id;
}

void Graph::dropOldest(std::vector<std::unique_ptr<Task>> &dropped) {
  for (; !tasks.empty() && tasks.front()->state == Task::State::Over; ++first) {
    tasks.front()->station = tasks.front()->otherGpu = nullptr;
    dropped.push_back(std::move(tasks.front()));
    tasks.pop_front();
  }
}

Task *Graph::find(TaskId id) const {
  Task *task = id >= first && id < next() ? tasks[id - first].get() : nullptr;
  return task && task->state != Task::State::Over ? task : nullptr;
}

bool Graph::isReady(Task &task) const {
  while (!task.awaited.empty() && !find(task.awaited.back()))
    task.awaited.pop_back();
  return task.awaited.empty();
}

std::vector<TaskId> Graph::conflictsOf(const Accesses &accesses) const {
  std::vector<TaskId> found;
  for (const std::unique_ptr<Task> &task : tasks)
    if (task->state != Task::State::Over && task->what->order.conflictWith(accesses))
      found.push_back(task->id);
  return found;
}

} // namespace memcuda::tasks
