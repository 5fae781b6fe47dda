#include "runtime/trace/Measures.h"

#include <bit>

namespace memcuda::trace {
namespace {

constexpr double nanosecond = 1e-9;

} // namespace

double Measures::SizeClass::estimate(uint64_t some) const {
  if (timedAmount == 0)
    return 0;
  return static_cast<double>(nanoseconds) * static_cast<double>(some) /
         static_cast<double>(timedAmount);
}

Measures::SizeClass &Measures::Engine::classOf(uint64_t amount) {
  return classes[std::min<size_t>(std::bit_width(amount) / 2, classes.size() - 1)];
}

double Measures::Engine::seconds() const {
  double sum = 0;
  for (const SizeClass &sizes : classes)
    sum += sizes.estimate(sizes.amount);
  return sum * nanosecond;
}

Measures::Engine &Measures::engineOf(Activity activity) {
  return engines[static_cast<size_t>(activity) - static_cast<size_t>(Activity::Upload)];
}

/// The host's time and the GPU's each earn half a per cent.
void Measures::earn(double nanoseconds) {
  // What a long pause has saved up must not slow a whole burst of launches.
  constexpr double mostCredit = 8 * timingCost;
  credit = std::min(credit + nanoseconds / 200, mostCredit);
}

Measures::Turn Measures::beginStatement() {
  std::scoped_lock lock(mutex);
  return {++statements, credit >= 0};
}

void Measures::endStatement(Turn turn, int64_t nanoseconds, Routes routes) {
  std::scoped_lock lock(mutex);
  total += nanoseconds;
  // A first launch is slow for reasons that the next ones do not have.
  if (turn.number > 1)
    earn(static_cast<double>(nanoseconds));
  for (; routes != 0; routes &= routes - 1)
    ++counted.routes[std::countr_zero(routes)];
}

void Measures::addHostWork(Activity activity, int64_t nanoseconds, uint64_t amount) {
  std::scoped_lock lock(mutex);
  onHost[static_cast<size_t>(activity)] += nanoseconds;
  if (activity == Activity::Staging || activity == Activity::Merging)
    counted.stagedBytes += amount;
  if (activity == Activity::Evicting)
    counted.evictedBytes += amount;
}

bool Measures::addGpuStep(Turn turn, Activity activity, uint64_t amount) {
  std::scoped_lock lock(mutex);
  SizeClass &sizes = engineOf(activity).classOf(amount);
  if (sizes.amount == 0)
    sizes.firstTurn = turn.number;
  sizes.amount += amount;
  earn(sizes.estimate(amount));
  bool isTimed = turn.isTimed || sizes.firstTurn == turn.number;
  if (isTimed)
    credit -= timingCost;
  return isTimed;
}

void Measures::addGpuTime(Activity activity, uint64_t amount, Period period) {
  // Only steps that are in flight together overlap.
  constexpr ptrdiff_t periodsRemembered = 64;
  std::scoped_lock lock(mutex);
  Engine &engine = engineOf(activity);
  ByteSet moments = ByteRange{period.begin, period.end};
  SizeClass &sizes = engine.classOf(amount);
  sizes.timedAmount += amount;
  sizes.nanoseconds += (moments - engine.busy).bytes();
  engine.busy |= moments;
  if (engine.busy.rangeCount() > 2 * periodsRemembered)
    engine.busy -= ByteRange{0, (engine.busy.end() - periodsRemembered)->begin};
}

void Measures::addWholeLaunch(const std::string &why) {
  std::scoped_lock lock(mutex);
  ++counted.wholeLaunches;
  counted.whyWhole = why;
}

void Measures::addOtherRank(const Times &times) {
  std::scoped_lock lock(mutex);
  ofOtherRanks.push_back(times);
}

Measured Measures::summary() const {
  using enum Activity;
  std::scoped_lock lock(mutex);
  auto host = [&](Activity activity) {
    return static_cast<double>(onHost[static_cast<size_t>(activity)]) * nanosecond;
  };
  const auto &[uploads, kernels, downloads, deviceCopies] = engines;
  Measured result = counted;
  result.times = {.total = static_cast<double>(total) * nanosecond,
                  .planning = host(Analysis) + host(Planning) + host(Scheduling),
                  .setUp = host(CudaStart) + host(Allocating) + host(Pinning),
                  .staging = host(Staging) + host(Merging),
                  .toGpu = uploads.seconds(),
                  .kernels = kernels.seconds() + deviceCopies.seconds(),
                  .fromGpu = downloads.seconds(),
                  .cpuBlocks = host(CpuBlocks) + host(Stage),
                  .filter = host(Filter),
                  .waiting = host(Waiting)};
  // The program has only waited for its own statements.
  for (const Times &other : ofOtherRanks)
    for (double Times::*part : {&Times::planning, &Times::setUp, &Times::staging, &Times::toGpu,
                                &Times::kernels, &Times::fromGpu, &Times::cpuBlocks})
      result.times.*part += other.*part;
  return result;
}

} // namespace memcuda::trace
