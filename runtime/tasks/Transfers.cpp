#include "runtime/tasks/Transfers.h"

#include "runtime/launch/Machine.h"
#include "runtime/split/CpuTeam.h"
#include "runtime/support/Failure.h"

#include <utility>

namespace memcuda::tasks {

using namespace residency;

Job::Progress Transfers::Transfer::progress() const {
  Job::Progress least = Job::Progress::Failed;
  bool hasFailed = false;
  for (const Executor::Running &part : parts) {
    Job::Progress progress = part.progress();
    least = std::min(least, progress);
    hasFailed = hasFailed || progress == Job::Progress::Failed;
  }
  return least >= Job::Progress::Done && hasFailed ? Job::Progress::Failed : least;
}

void Transfers::start(Direction direction, ByteSet bytes, std::vector<Plan> plans) {
  Transfer transfer = {direction, std::move(bytes), secondsNow()};
  // Taking turns lets the two directions share the slots.
  for (Plan &plan : plans)
    transfer.parts.emplace_back(Machine::get().executor,
                                std::make_shared<PlanRun>(std::move(plan), KernelCall(), nullptr),
                                *store.station, /*takesTurns=*/true);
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
  std::atomic<double> &rate = store.station->linkRates[transfer.direction];
  double measured = static_cast<double>(transfer.bytes.bytes()) / (now - start);
  rate = (1 - weight) * rate + weight * std::clamp(measured, rate / 2, rate * 2);
}

void Transfers::end(Transfer &transfer) {
  for (Executor::Running &part : transfer.parts) {
    if (std::exchange(transfer.isHelped, false))
      continue;
    if (std::exception_ptr failure = failureOf([&] { part.finish(); }))
      transfer.failure = failure;
  }
  learnRate(transfer);
}

bool Transfers::poll(std::exception_ptr &failure) {
  bool any = false;
  for (auto transfer = running.begin(); transfer != running.end();) {
    if (transfer->progress() < Job::Progress::Done) {
      ++transfer;
      continue;
    }
    end(*transfer);
    Locked residence;
    if (transfer->failure)
      failure = transfer->failure;
    if (transfer->direction == Down && !transfer->failure && !transfer->wasAwaited)
      store.recordFetched(store.onlyHere(transfer->bytes));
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
  if (running.size() != 1 || running.front().isHelped)
    return false;
  Transfer &transfer = running.front();
  transfer.isHelped = true;
  transfer.failure = failureOf([&] { transfer.parts.front().finish(); });
  return true;
}

bool Transfers::hasRoom(Direction direction) const {
  constexpr ptrdiff_t most = 8;
  auto isStarting = [&](const Transfer &transfer) {
    return transfer.direction == direction && transfer.progress() == Job::Progress::Starting;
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
  double bytes = 0;
  for (const Transfer &transfer : running)
    if (transfer.direction == direction)
      bytes += static_cast<double>(transfer.bytes.bytes());
  return bytes / store.station->linkRates[direction];
}

void Transfers::await(const Accesses &accesses) {
  for (Transfer &transfer : running) {
    if (!accesses.reads.intersects(transfer.bytes) && !accesses.writes.intersects(transfer.bytes))
      continue;
    trace::Span span(trace::Activity::Waiting);
    transfer.wasAwaited = true;
    while (transfer.progress() < Job::Progress::Done)
      std::this_thread::yield();
    if (transfer.direction == Up && transfer.progress() == Job::Progress::Failed)
      throw std::runtime_error("a task's upload of the same data has failed");
  }
}

} // namespace memcuda::tasks
