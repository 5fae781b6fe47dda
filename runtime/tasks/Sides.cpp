#include "runtime/tasks/Sides.h"

#include "runtime/launch/Machine.h"
#include "runtime/spread/Gpus.h"
#include "runtime/spread/Variables.h"

namespace memcuda::tasks {

Sides::Sides(const Graph &graph, Holdings &holdings) : graph(graph), holdings(holdings) {
  if (cluster::Ranks *others = cluster::Ranks::get())
    ranks = std::make_unique<RankSide>(*others, graph, holdings);
}

template <class Work> void Sides::on(GpuSide &side, Work work) {
  if (&side == home())
    work();
  else
    onGpu(side.station(), work);
}

void Sides::setHome(const std::shared_ptr<Station> &station) {
  station->gpu->bindThread();
  gpus.push_back(std::make_unique<GpuSide>(station, graph, holdings));
}

void Sides::abandonGpus() {
  for (std::unique_ptr<GpuSide> &side : gpus)
    std::ignore = side.release();
  gpus.clear();
}

GpuSide &Sides::sideOf(const Task &task) {
  if (!task.otherGpu)
    return *home();
  for (const std::unique_ptr<GpuSide> &side : gpus)
    if (&side->station() == task.otherGpu.get())
      return *side;
  onGpu(*task.otherGpu,
        [&] { gpus.push_back(std::make_unique<GpuSide>(task.otherGpu, graph, holdings)); });
  return *gpus.back();
}

bool Sides::isIdle() const {
  return std::ranges::all_of(gpus, &GpuSide::isIdle) && (!ranks || ranks->isIdle());
}

bool Sides::moves(const ByteSet &bytes) const {
  return std::ranges::any_of(gpus,
                             [&](const auto &side) { return side->transfers.moves(bytes); }) ||
         (ranks && ranks->moves(bytes));
}

bool Sides::isHinderedByGpus(const Description &what, const GpuSide *except) const {
  return std::ranges::any_of(gpus, [&](const std::unique_ptr<GpuSide> &side) {
    return side.get() != except && side->transfers.hinders(what, Transfers::Down);
  });
}

bool Sides::hinders(const Description &what) const {
  return isHinderedByGpus(what, nullptr) || (ranks && ranks->hinders(what));
}

Start Sides::startOnGpu(Task &task, const std::vector<Task *> &running) {
  const Description &what = *task.what;
  GpuSide &side = sideOf(task);
  if (ranks)
    ranks->fetch(what.effects.needed);
  if (isHinderedByGpus(what, &side) || (ranks && ranks->hinders(what)))
    return Start::NotYet;
  if (&side == home())
    return side.start(task, running);

  if (!task.isWelcome) {
    std::vector<const KernelCall *> calls = {&task.call};
    for (const Part &part : task.parts)
      calls.push_back(&part.call);
    bool isAble = !home()->isExposed(what.touched);
    for (const KernelCall *call : calls) {
      on(side, [&] { isAble = isAble && spread::canRun(side.station(), *call); });
      isAble = isAble && (call->kernel->table->usedVariables.empty() ||
                          spread::maySetVariablesOn(side.station().ordinal));
      if (!isAble)
        return Start::DoesNotFit;
      spread::copyVariables(*call->kernel, side.station());
    }
    task.isWelcome = true;
  }
  Start start = Start::NotYet;
  on(side, [&] { start = side.start(task, running); });
  return start;
}

Start Sides::startOnRank(Task &task) {
  if (home() && home()->isExposed(task.what->touched))
    return Start::DoesNotFit;
  return isHinderedByGpus(*task.what, nullptr) ? Start::NotYet : ranks->start(task, homeStation());
}

bool Sides::sendAhead(std::span<Task *const> queue) {
  GpuSide &side = sideOf(*queue.front());
  bool hasDealt = false;
  on(side, [&] { hasDealt = side.sendAhead(queue); });
  return hasDealt;
}

void Sides::fetchFromGpus(const ByteSet &bytes) {
  for (const std::unique_ptr<GpuSide> &side : gpus)
    on(*side, [&] { side->fetch(bytes); });
}

void Sides::fetch(const ByteSet &bytes) {
  if (ranks)
    ranks->fetch(bytes);
  fetchFromGpus(bytes);
}

bool Sides::hasRoomForResults() const {
  return std::ranges::all_of(
      gpus, [](const auto &side) { return side->transfers.hasRoom(Transfers::Down); });
}

void Sides::fetchResults(const ByteSet &bytes) {
  ByteSet results = holdings.among(*residency::Locked(), bytes);
  fetch(results);
}

bool Sides::poll(const Ending &ending, std::exception_ptr &failure) {
  bool any = ranks && ranks->poll(ending);
  for (const std::unique_ptr<GpuSide> &side : gpus) {
    if (side->isIdle())
      continue;
    on(*side, [&] {
      any = side->lanes.poll(ending) || any;
      any = side->transfers.poll(failure) || any;
    });
  }
  return any;
}

std::optional<ByteSet> Sides::settleFault(const Ending &ending) {
  std::vector<GpuSide *> faulty;
  for (const std::unique_ptr<GpuSide> &side : gpus)
    on(*side, [&] {
      if (side->hasFaulted())
        faulty.push_back(side.get());
    });
  if (faulty.empty())
    return std::nullopt;
  for (std::exception_ptr ignored; !std::ranges::all_of(gpus, &GpuSide::isIdle);)
    poll(ending, ignored);
  ByteSet lost;
  for (const GpuSide *side : faulty)
    lost |= side->owned();
  return lost;
}

} // namespace memcuda::tasks
