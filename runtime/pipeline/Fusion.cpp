#include "runtime/pipeline/Fusion.h"

#include "runtime/support/Settings.h"

#include <utility>

namespace memcuda::pipeline {
namespace {

using tasks::Description;
using tasks::Task;

void append(Staying &run, const Staying &next) {
  run.needed |= next.needed - run.sure;
  run.sure |= next.sure;
  run.unsure |= next.unsure;
  run.outputs.insert(run.outputs.end(), next.outputs.begin(), next.outputs.end());
}

std::shared_ptr<const Description>
join(const std::vector<std::shared_ptr<const Description>> &parts) {
  Description run = {.order = {}, .runsAtOnce = false, .suitsGpu = true};
  run.clauses = {parts.front()->clauses.site, abi::Placement::Gpu};
  for (const std::shared_ptr<const Description> &part : parts) {
    run.order.reads |= part->order.reads;
    run.order.writes |= part->order.writes;
    run.touched |= part->touched;
    run.written |= part->written;
    run.windows |= part->windows;
    run.isDoubtful = run.isDoubtful || part->isDoubtful;
    append(run.effects, part->effects);
  }
  run.effects.unsure -= run.effects.sure;
  for (Staying::Output &output : run.effects.outputs)
    output.unsure &= run.effects.unsure;
  run.bytes = run.touched.bytes();
  return std::make_shared<const Description>(std::move(run));
}

} // namespace

bool Fusion::conflictsWith(const tasks::Accesses &accesses) const {
  return std::ranges::any_of(pending, [&](const std::unique_ptr<Task> &task) {
    return task->what->order.conflictWith(accesses);
  });
}

std::unique_ptr<Task> Fusion::take() {
  std::vector<std::unique_ptr<Task>> tasks = std::exchange(pending, {});
  if (tasks.size() == 1)
    return std::move(tasks.front());

  Parts descriptions;
  std::vector<tasks::Part> parts;
  cost::Times times = {.gpuShare = 0, .gpuIsMeasured = true};
  for (std::unique_ptr<Task> &task : tasks) {
    descriptions.push_back(task->what);
    parts.push_back({task->site, std::move(task->call), task->what, task->origin});
    times.gpuSeconds += task->times.gpuSeconds;
    times.gpuShare = std::max(times.gpuShare, task->times.gpuShare);
  }
  // Launches that move along an array never come again.
  constexpr size_t mostRemembered = 128;
  if (joined.size() == mostRemembered)
    joined.clear();
  auto [entry, isNew] = joined.try_emplace(std::move(descriptions));
  if (isNew)
    entry->second = join(entry->first);

  std::unique_ptr<Task> run = std::move(tasks.front());
  run->what = entry->second;
  run->call = parts.front().call;
  run->times = times;
  // Behind longer kernels, launching them one by one is hidden.
  constexpr double briefKernel = 50e-6;
  run->isReplayed = !isNew && settings().techniques.replays &&
                    times.gpuSeconds < briefKernel * static_cast<double>(parts.size());
  run->parts = std::move(parts);
  return run;
}

} // namespace memcuda::pipeline
