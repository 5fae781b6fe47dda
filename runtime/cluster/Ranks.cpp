#include "runtime/cluster/Ranks.h"

#include "runtime/launch/CudaStart.h"
#include "runtime/launch/Machine.h"
#include "runtime/spread/Gpus.h"
#include "runtime/spread/Variables.h"
#include "runtime/support/Process.h"

#include <set>
#include <utility>

namespace memcuda::cluster {
namespace {

std::atomic<Ranks *> published = nullptr;

Run commandFor(const Order &order) {
  const tasks::Description &what = order.what;
  Run run = {.site = SiteName::of(order.site),
             .kernel = order.call.kernel->number,
             .shape = order.call.shape,
             .part = order.call.part,
             .tunes = order.call.tunedFor != nullptr,
             .placement = what.clauses.placement,
             .assignment = order.assignment,
             .arguments = order.call.arguments,
             .pointers = what.pointers,
             .windows = {what.windows.begin(), what.windows.end()}};
  for (const abi::Clauses::NamedSection &named : what.clauses.sections)
    run.sections.push_back({named.intent, named.section});
  for (const abi::Clauses::Allocation &allocation : what.clauses.allocations) {
    if (allocation.source != abi::Clauses::Source::Owner)
      continue;
    abi::Extent extent = allocation.owner.measure(allocation.owner.object);
    Address begin = addressOf(extent.begin);
    run.allocations.push_back(
        {allocation.parameter, {begin, begin + static_cast<Address>(extent.bytes)}});
  }
  for (uint32_t index : order.call.kernel->table->usedVariables)
    if (const KernelVariable &variable = order.call.kernel->variables[index]; variable.symbol)
      run.variables.push_back({index, spread::valueOf(variable)});
  return run;
}

} // namespace

Ranks *Ranks::get() { return isForkedChild() ? nullptr : published.load(); }

void Ranks::publish(Ranks *ranks) { published = ranks; }

void Ranks::admit(int rank, Member member) {
  std::scoped_lock lock(mutex);
  states[rank].member = std::move(member);
}

void Ranks::Speed::add(double expectedSeconds, double measuredSeconds) {
  constexpr double memory = 0.98;
  expected = memory * expected + expectedSeconds;
  measured = memory * measured + measuredSeconds;
}

void Ranks::describe(scheduling::Cluster &cluster, double gpuPower) const {
  cluster.cut = post.network.cutter();
  cluster.usesAllNodes = settings().ranks == Breadth::All;
  // A card that an earlier rank has too adds nothing.
  std::set<sharing::GpuUuid> cards;
  if (!cudastart::isPending() && gpuMode() == GpuMode::Cuda)
    for (int gpu : spread::allottedGpus())
      cards.insert(uuidOf(gpu));

  scheduling::ClusterNode home = cluster.nodes.front();
  home.networkBytesPerSecond = 0;
  std::scoped_lock lock(mutex);
  for (const State &state : std::span(states).subspan(1)) {
    const Member &member = state.member;
    scheduling::ClusterNode node = {.cores = static_cast<double>(member.ready.threads),
                                    .cpuSpeed = state.ofCores.value(),
                                    .networkBytesPerSecond = member.bytesPerSecond,
                                    .latency = member.latency};
    for (const Ready::Gpu &gpu : member.ready.gpus) {
      if (gpu.card && !cards.insert(*gpu.card).second && !cluster.usesAllNodes)
        break;
      node.gpuSpeeds.push_back(gpu.power / gpuPower * state.ofGpus.value());
    }
    home.networkBytesPerSecond = std::max(home.networkBytesPerSecond, member.bytesPerSecond);
    home.latency = std::min(home.latency, member.latency);
    cluster.nodes.push_back(std::move(node));
  }
  cluster.nodes.front() = std::move(home);
}

double Ranks::backlogOf(int rank) const {
  std::scoped_lock lock(mutex);
  return std::max(states[rank].backlog, 0.0);
}

bool Ranks::hasRoom(int rank) const {
  constexpr unsigned mostLaunches = 64;
  std::scoped_lock lock(mutex);
  return states[rank].launches < mostLaunches;
}

double Ranks::secondsOf(const Order &order, double gpuPower) const {
  const State &state = states[order.rank];
  const Ready &ready = state.member.ready;
  double seconds = order.times.coreSeconds / ready.threads / state.ofCores.value();
  double power = 0;
  for (const Ready::Gpu &gpu : ready.gpus)
    power += gpu.power * state.ofGpus.value();
  return power > 0 ? std::min(seconds, order.times.gpuSeconds * gpuPower / power) : seconds;
}

uint64_t Ranks::start(const Order &order, const Station *home) {
  double gpuPower = spread::powerOf(home);
  Run run = commandFor(order);
  std::unique_lock lock(mutex);
  State &state = states[order.rank];
  std::erase_if(run.variables, [&](const Run::Variable &variable) {
    const std::byte *storage = order.call.kernel->variables[variable.index].storage.data();
    return std::exchange(state.variables[storage], variable.value) == variable.value;
  });
  uint64_t number = run.number = ++lastNumber;
  // Without a GPU here, the model's time is what the rank's GPU is compared with.
  bool isKnown = order.times.gpuIsMeasured || !home;
  Flight flight = {&order.site, order.call, order.what.bytes, secondsOf(order, gpuPower),
                   isKnown ? order.times.gpuSeconds * gpuPower : 0};
  ++state.launches;
  state.backlog += flight.seconds;
  flights.emplace(number, std::move(flight));
  lock.unlock();
  post.send(order.rank, std::move(run));
  return number;
}

bool Ranks::isOver(uint64_t number) const {
  std::scoped_lock lock(mutex);
  return !flights.contains(number);
}

void Ranks::finish(int rank, const Done &done) {
  std::scoped_lock lock(mutex);
  Flight flight = std::move(flights.extract(done.number).mapped());
  State &state = states[rank];
  --state.launches;
  state.backlog -= flight.seconds;
  if (done.seconds == 0)
    return;
  if (done.isOnGpu) {
    if (flight.gpuSeconds > 0)
      state.ofGpus.add(flight.gpuSeconds, done.seconds);
    return;
  }
  // A kernel that has not run here says nothing of the rank, but much of the kernel.
  cost::Work work = {*flight.site, flight.call, flight.bytes};
  if (cost::Times here = cost::estimate(work, nullptr); here.cpuIsMeasured)
    state.ofCores.add(here.coreSeconds, done.seconds);
  else
    cost::recordOnCpu(work, done.seconds * state.ofCores.value());
}

} // namespace memcuda::cluster
