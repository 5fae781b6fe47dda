#include "runtime/tasks/Transfers.h"

#include "runtime/launch/Machine.h"
#include "runtime/split/CpuTeam.h"
#include "runtime/support/Failure.h"

#include <utility>

namespace memcuda::tasks {

using namespace residency;

Job::Progress Transfers::Transfer::stagingProgress() const {
  Job::Progress least = Job::Progress::Failed;
  bool hasFailed = false;
  for (const Executor::Running &part : staged) {
    Job::Progress progress = part.progress();
    least = std::min(least, progress);
    hasFailed = hasFailed || progress == Job::Progress::Failed;
  }
  return least >= Job::Progress::Done && hasFailed ? Job::Progress::Failed : least;
}

void Transfers::enqueue(Transfer &transfer, std::vector<Plan> plans) {
  std::shared_ptr<Queue> &queue = queues[transfer.direction];
  if (!queue)
    queue = store.station->takeLane(/*isUrgent=*/true);
  try {
    for (Plan &plan : plans) {
      PlanRun run(std::move(plan), {}, nullptr);
      for (const Step &step : run.plan.steps)
        run.submit(step, *queue, nullptr);
    }
    transfer.end = queue->mark();
  } catch (...) {
    if (std::exception_ptr failure = failureOf([&] { queue->finish(); }))
      failQueued(transfer.direction, failure);
    throw;
  }
}

void Transfers::start(Direction direction, ByteSet bytes, std::vector<Plan> plans) {
  Transfer transfer = {direction, std::move(bytes), secondsNow()};
  auto isDirect = [](const Plan &plan) {
    return std::ranges::none_of(plan.steps, &Step::isStaged);
  };
  if (std::ranges::all_of(plans, isDirect)) {
    enqueue(transfer, std::move(plans));
  } else {
    // Taking turns lets the two directions share the slots.
    for (Plan &plan : plans)
      transfer.staged.emplace_back(
          Machine::get().executor,
          std::make_shared<PlanRun>(std::move(plan), KernelCall(), nullptr), *store.station,
          /*takesTurns=*/true);
  }
  running.push_back(std::move(transfer));
}

void Transfers::startUpload(ByteSet bytes, bool isDoubtful) {
  std::vector<Plan> plans;
  plans.push_back(store.planToSend(bytes, isDoubtful));
  start(Up, std::move(bytes), std::move(plans));
}

void Transfers::startDownload(ByteSet bytes) {
  std::vector<Plan> plans = store.plansToFetch(bytes);
  start(Down, std::move(bytes), std::move(plans));
}

void Transfers::learnRate(const Transfer &transfer) {
  // A shorter one is mostly latency, and a first one mostly makes slots.
  constexpr int64_t enoughBytes = 4 * MiB;
  constexpr double weight = 0.25;
  double now = secondsNow();
  double start = std::max(transfer.start, std::exchange(lastEnds[transfer.direction], now));
  if (transfer.bytes.bytes() < enoughBytes || transfer.failure)
    return;
  std::atomic<double> &rate = store.station->linkRates[transfer.end ? 1 : 0];
  double measured = static_cast<double>(transfer.bytes.bytes()) / (now - start);
  rate = (1 - weight) * rate + weight * std::clamp(measured, rate / 2, rate * 2);
}

void Transfers::failQueued(Direction direction, const std::exception_ptr &failure) {
  for (Transfer &transfer : running)
    if (transfer.direction == direction && transfer.end)
      transfer.failure = failure;
}

bool Transfers::isOver(Transfer &transfer) {
  if (transfer.end) {
    bool isIdle = true;
    if (std::exception_ptr failure =
            failureOf([&] { isIdle = queues[transfer.direction]->isIdle(); })) {
      Locked residence;
      failQueued(transfer.direction, failure);
    }
    return isIdle || transfer.end->isReached();
  }
  if (transfer.stagingProgress() < Job::Progress::Done)
    return false;
  for (Executor::Running &part : transfer.staged)
    if (!std::exchange(transfer.isHelped, false))
      if (std::exception_ptr failure = failureOf([&] { part.finish(); }))
        transfer.failure = failure;
  return true;
}

bool Transfers::poll(std::exception_ptr &failure) {
  bool any = false;
  // Those in one queue end in order, and each look is a CUDA call.
  std::array<bool, 2> isBlocked = {};
  for (auto transfer = running.begin(); transfer != running.end();) {
    bool isQueued = transfer->end != nullptr;
    if ((isQueued && isBlocked[transfer->direction]) || !isOver(*transfer)) {
      isBlocked[transfer->direction] = isBlocked[transfer->direction] || isQueued;
      ++transfer;
      continue;
    }
    Locked residence;
    learnRate(*transfer);
    if (transfer->failure)
      failure = transfer->failure;
    if (transfer->direction == Down && !transfer->failure && !transfer->wasAwaited)
      store.recordFetched(store.owned(transfer->bytes));
    if (transfer->direction == Up && transfer->failure)
      residence->ledger.changeCopies(transfer->bytes, [&](Copies &copies) {
        if (!copies.isAway() && copies.holders != Copies::everywhere)
          copies.holders &= ~only(store.memory);
      });
    transfer = running.erase(transfer);
    any = true;
  }
  return any;
}

bool Transfers::help() {
  if (running.size() != 1 || running.front().isHelped || running.front().end)
    return false;
  Transfer &transfer = running.front();
  transfer.isHelped = true;
  transfer.failure = failureOf([&] { transfer.staged.front().finish(); });
  return true;
}

bool Transfers::hasRoom(Direction direction) const {
  constexpr ptrdiff_t most = 8;
  auto isStarting = [&](const Transfer &transfer) {
    return transfer.direction == direction && transfer.stagingProgress() == Job::Progress::Starting;
  };
  return std::ranges::count(running, direction, &Transfer::direction) < most &&
         std::ranges::none_of(running, isStarting);
}

bool Transfers::moves(const ByteSet &bytes) const {
  return std::ranges::any_of(
      running, [&](const Transfer &transfer) { return transfer.bytes.intersects(bytes); });
}

ByteSet Transfers::notMoving(ByteSet bytes) const {
  for (const Transfer &transfer : running)
    bytes -= transfer.bytes;
  return bytes;
}

bool Transfers::hinders(const Description &what, Direction arriving) const {
  return std::ranges::any_of(running, [&](const Transfer &transfer) {
    return transfer.bytes.intersects(transfer.direction == arriving ? what.touched : what.written);
  });
}

double Transfers::secondsLeft(Direction direction) const {
  double seconds = 0;
  for (const Transfer &transfer : running)
    if (transfer.direction == direction)
      seconds += static_cast<double>(transfer.bytes.bytes()) /
                 store.station->linkRates[transfer.end ? 1 : 0];
  return seconds;
}

void Transfers::await(const Accesses &accesses) {
  for (Transfer &transfer : running) {
    if (!accesses.reads.intersects(transfer.bytes) && !accesses.writes.intersects(transfer.bytes))
      continue;
    trace::Span span(trace::Activity::Waiting);
    transfer.wasAwaited = true;
    if (transfer.end)
      if (std::exception_ptr failure = failureOf([&] { queues[transfer.direction]->finish(); }))
        failQueued(transfer.direction, failure);
    while (transfer.stagingProgress() < Job::Progress::Done)
      std::this_thread::yield();
    bool hasFailed =
        transfer.end ? !!transfer.failure : transfer.stagingProgress() == Job::Progress::Failed;
    if (transfer.direction == Up && hasFailed)
      throw std::runtime_error("a task's upload of the same data has failed");
  }
}

} // namespace memcuda::tasks
