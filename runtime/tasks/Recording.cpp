#include "runtime/tasks/Recording.h"

#include "runtime/scheduling/PlanFile.h"
#include "runtime/split/CpuTeam.h"
#include "runtime/support/Process.h"
#include "runtime/tasks/Placement.h"
#include "runtime/tasks/Sketch.h"

#include <cstring>
#include <fstream>

namespace memcuda::tasks {
namespace {

struct Kept {
  std::mutex mutex;
  size_t weight = 0;
  std::function<std::string()> text;
};

Kept &kept() {
  static Kept &instance = *new Kept;
  return instance;
}

} // namespace

void Recording::add(const Task &task, const Station *station) {
  constexpr TaskId mostTasks = 100'000;
  if (settings().planFile.empty() || task.id > mostTasks)
    return;
  nodes.push_back(task);
  nodes.back().finish = secondsNow();
  if (machine.processors.size() < (station ? 2 : 1))
    machine = describeMachine(station, task.what->hasPinnedData ? 0 : 1);
}

std::string Recording::text() {
  std::ranges::sort(nodes, {}, &Node::id);
  double origin = std::ranges::min_element(nodes, {}, &Node::start)->start;
  scheduling::Names names = {.processors = {"cpu", "gpu"}, .memories = {"host", "gpu"}};
  names.processors.resize(machine.processors.size());
  names.memories.resize(machine.processors.size());
  Sketch sketch(machine);
  scheduling::Schedule measured;
  for (const Node &node : nodes) {
    sketch.add(node);
    names.tasks.push_back(node.site->name());
    measured.placements.push_back({node.device, node.start - origin, node.finish - origin});
    measured.makespan = std::max(measured.makespan, node.finish - origin);
  }
  return planFileText(sketch.problem, names, measured);
}

void Recording::keep() {
  if (size_t count = nodes.size(); count > 0)
    keepPlanFile(count, [whole = std::move(*this)]() mutable { return whole.text(); });
}

void keepPlanFile(size_t weight, std::function<std::string()> text) {
  std::scoped_lock lock(kept().mutex);
  if (weight >= kept().weight) {
    kept().weight = weight;
    kept().text = std::move(text);
  }
  [[maybe_unused]] static const int registered = std::atexit([] {
    if (isForkedChild())
      return;
    std::scoped_lock writing(kept().mutex);
    std::ofstream file(pathFromStart(settings().planFile));
    file << kept().text() << std::flush;
    if (!file)
      std::fprintf(stderr, "memcuda: warning: cannot write MEMCUDA_PLAN '%s': %s\n",
                   settings().planFile.c_str(), std::strerror(errno));
  });
}

} // namespace memcuda::tasks
