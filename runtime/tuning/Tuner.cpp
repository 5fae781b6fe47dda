#include "runtime/tuning/Tuner.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Sites.h"
#include "runtime/tuning/Shapes.h"

namespace memcuda::tuning {

Tuner::Search &Tuner::searchFor(const KernelCall &call) {
  constexpr size_t mostSearches = 1024;
  const Shape &shape = call.shape;
  std::tuple key = {call.tunedFor, call.kernel, shape.grid, shape.block, shape.sharedBytes};
  auto known = searches.find(key);
  if (known == searches.end()) {
    if (searches.size() == mostSearches)
      searches.erase(std::ranges::min_element(
          searches, {}, [](const auto &entry) { return entry.second.launches; }));
    known = searches.emplace(key, Search{{shape.block}, Tournament(1)}).first;
  }

  Search &search = known->second;
  std::erase_if(search.trials, [&](const Trial &trial) {
    if (!trial.stopwatch->isOver())
      return false;
    std::optional<double> seconds;
    if (std::optional<Period> period = trial.stopwatch->read())
      seconds = static_cast<double>(period->end - period->begin) / 1e9;
    search.tournament.record(trial.candidate, seconds);
    if (search.tournament.isOver())
      call.tunedFor->noteTuning({shape, search.blocks[search.tournament.best()]});
    return true;
  });
  return search;
}

void Tuner::run(Queue &queue, const KernelCall &call,
                const std::function<void(const Shape &)> &launch) {
  std::unique_lock lock(mutex);
  Search &search = searchFor(call);
  // A size that never comes again costs nothing, and a kernel's first run is slow anyway.
  if (++search.launches == 2) {
    KernelCall other = {call.kernel, call.shape};
    search.blocks = candidatesFor(call.shape, [&](uint32_t threads) {
      other.shape.block = {threads, 1, 1};
      return gpu.residentBlocks(other).value_or(gpu.speeds() ? 0 : 2048 / threads);
    });
    search.tournament = Tournament(search.blocks.size());
  }

  std::optional<size_t> candidate = search.tournament.next();
  Shape shape = reshaped(call.shape, search.blocks[candidate.value_or(search.tournament.best())]);
  if (!candidate) {
    lock.unlock();
    return launch(shape);
  }
  std::unique_ptr<Stopwatch> stopwatch = queue.startStopwatch(call.kernel);
  bool hasRun = stopwatch && !failureOf([&] { launch(shape); });
  if (hasRun) {
    stopwatch->stop();
    search.trials.push_back({*candidate, std::move(stopwatch)});
    return;
  }
  // A shape that CUDA refuses has run nothing, and the launch's own gives the right error.
  search.tournament.record(*candidate, std::nullopt);
  lock.unlock();
  launch(call.shape);
}

std::optional<Shape> Tuner::settledShape(const KernelCall &call) {
  std::scoped_lock lock(mutex);
  Search &search = searchFor(call);
  if (search.launches < 2 || !search.tournament.isOver())
    return std::nullopt;
  return reshaped(call.shape, search.blocks[search.tournament.best()]);
}

} // namespace memcuda::tuning
