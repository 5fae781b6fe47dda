#include "runtime/tasks/Delegation.h"

#include "runtime/launch/Machine.h"
#include "runtime/spread/Gpus.h"
#include "runtime/tasks/CpuSide.h"
#include "runtime/tasks/Placement.h"

#include <numeric>

namespace memcuda::tasks {
namespace {

using scheduling::never;
using scheduling::NodeIndex;

/// The ranks, or this rank's GPUs, as the nodes of a cluster. Home is the first.
struct Level {
  scheduling::Cluster cluster;
  std::vector<double> backlog;
  std::function<bool(const Task &)> mayLeave;
  std::function<NodeIndex(const Task &)> nodeOf;
  std::function<std::vector<NodeIndex>(residency::Residence &, Address)> holdersAt;
};

bool hasGpu(const scheduling::ClusterNode &node) { return !node.gpuSpeeds.empty(); }

std::vector<scheduling::Job> jobsOf(std::span<Task *const> tasks, const Graph &graph,
                                    const Level &level) {
  bool anyGpu = std::ranges::any_of(level.cluster.nodes, hasGpu);
  std::map<std::tuple<TaskId, Address, Address>, uint32_t> data;
  std::vector<scheduling::Job> jobs;
  residency::Locked residence;
  for (const Task *task : tasks) {
    scheduling::Actor actor = actorOf(*task, anyGpu);
    scheduling::Job &job =
        jobs.emplace_back(scheduling::Job{actor.cpuSeconds, actor.cpuWidth, actor.gpuSeconds,
                                          actor.gpuShare, !level.mayLeave(*task)});
    ByteSet results = graph.resultsOf(task->id, task->what->written);
    job.resultBytes = (results - residence->kept(results)).bytes();
    for (const Node::Input &input : task->inputs) {
      const auto &[writer, hull, bytes, longest] = input.version;
      uint32_t datum = data.try_emplace({writer, hull.begin, hull.end}, data.size()).first->second;
      scheduling::Job::Input &added = job.inputs.emplace_back(scheduling::Job::Input{datum, bytes});
      auto inBatch = std::ranges::lower_bound(tasks, writer, {}, &Task::id);
      if (inBatch != tasks.end() && (*inBatch)->id == writer)
        added.producer = inBatch - tasks.begin();
      else if (const Task *earlier = graph.find(writer))
        added.holders = {level.nodeOf(*earlier)};
      else
        added.holders = level.holdersAt(*residence, std::midpoint(longest.begin, longest.end));
    }
  }
  return jobs;
}

std::vector<NodeIndex> chooseNodes(std::span<Task *const> tasks, const Graph &graph, Level &level) {
  for (TaskId id = graph.oldest(); id < graph.next(); ++id) {
    const Task *task = graph.find(id);
    // A rank's own backlog has those that have been sent.
    if (!task || task->state == Task::State::Unplaced ||
        (task->rank != 0 && task->state == Task::State::Running))
      continue;
    double share = task->device == Gpu ? task->times.gpuShare
                                       : task->costs[Cpu].units / level.cluster.nodes.front().cores;
    level.backlog[level.nodeOf(*task)] += task->seconds() * share;
  }
  return scheduling::spreadJobs(jobsOf(tasks, graph, level), level.cluster, level.backlog);
}

/// A rank that has been idle takes about this long to wake, and first estimates are rough.
bool mayPayForARank(std::span<Task *const> tasks, double cores) {
  constexpr double leastSeconds = 2e-3;
  double seconds = 0;
  for (const Task *task : tasks)
    seconds += std::min(task->costs[Gpu].seconds,
                        task->costs[Cpu].seconds * task->costs[Cpu].units / cores);
  return seconds > leastSeconds;
}

void delegateToRanks(std::vector<Task *> &tasks, const Graph &graph, const Sides &sides,
                     std::span<const int> gpus) {
  const cluster::Ranks &ranks = sides.ranks->ranks;
  Level level = {.cluster = {{spread::describeNode(sides.homeStation(), gpus)}}, .backlog = {0}};
  ranks.describe(level.cluster, spread::powerOf(sides.homeStation()));
  for (int rank = 1; rank < ranks.count(); ++rank)
    level.backlog.push_back(ranks.backlogOf(rank));
  level.mayLeave = [](const Task &task) { return task.what->mayLeaveRank; };
  level.nodeOf = &Task::rank;
  level.holdersAt = [](residency::Residence &residence, Address address) {
    std::vector<int> others = cluster::RankStore::of(residence).holdersAt(address);
    std::vector<NodeIndex> holders(others.begin(), others.end());
    if (!residence.ledger.copies().at(address).isOwnedBy(residency::RemoteStore::memory))
      holders.insert(holders.begin(), 0);
    return holders;
  };
  std::vector<NodeIndex> nodes = chooseNodes(tasks, graph, level);
  for (size_t index = 0; index < tasks.size(); ++index)
    if (nodes[index] != 0)
      placeOnRank(*std::exchange(tasks[index], nullptr), static_cast<int>(nodes[index]));
  std::erase(tasks, nullptr);
}

void delegateToGpus(std::vector<Task *> &tasks, const Graph &graph, const Station &home,
                    std::span<const int> gpus) {
  // Only home has cores. The host's memory can feed a few links at once.
  constexpr double noCores = 1e-6;
  constexpr double linksFed = 2;
  constexpr double latency = 20e-6;
  scheduling::ClusterNode all = spread::describeNode(&home, gpus);
  Level level = {.cluster = {.usesAllNodes = spread::usesAllGpus()},
                 .backlog = std::vector<double>(all.gpuSpeeds.size())};
  for (double speed : all.gpuSpeeds)
    level.cluster.nodes.push_back(
        {1, noCores, {speed}, all.linkBytesPerSecond, all.linkBytesPerSecond, latency});
  level.cluster.nodes.front() = {
      all.cores, 1, {1}, all.linkBytesPerSecond, linksFed * all.linkBytesPerSecond, latency};
  level.mayLeave = [](const Task &task) {
    return task.what->mayTravel && task.route == Task::Route::Scheduled &&
           task.costs[Gpu].seconds < never;
  };
  level.nodeOf = [&](const Task &task) -> NodeIndex {
    auto found = std::ranges::find(gpus, task.otherGpu ? task.otherGpu->ordinal : -1);
    return found == gpus.end() ? 0 : found - gpus.begin() + 1;
  };
  level.holdersAt = [&](residency::Residence &residence, Address address) {
    const residency::Copies &copies = residence.ledger.copies().at(address);
    std::vector<NodeIndex> holders;
    for (NodeIndex index = 0; index < gpus.size(); ++index)
      if (copies.isIn(gpus[index] + 1))
        holders.push_back(index + 1);
    if (holders.empty() || !copies.isAway() || copies.isIn(home.ordinal + 1))
      holders.insert(holders.begin(), 0);
    return holders;
  };
  std::vector<NodeIndex> nodes = chooseNodes(tasks, graph, level);

  std::set<int> wanted;
  double saved = 0;
  for (size_t index = 0; index < tasks.size(); ++index) {
    if (nodes[index] == 0)
      continue;
    wanted.insert(gpus[nodes[index] - 1]);
    saved += tasks[index]->times.gpuSeconds * tasks[index]->times.gpuShare;
  }
  if (!spread::areWorthStarting(std::vector(wanted.begin(), wanted.end()), saved))
    return;
  for (size_t index = 0; index < tasks.size(); ++index) {
    Task &task = *tasks[index];
    task.otherGpu = nodes[index] == 0 ? nullptr : spread::startGpu(gpus[nodes[index] - 1]);
    if (!task.otherGpu)
      continue;
    task.device = Gpu;
    task.state = Task::State::Placed;
    tasks[index] = nullptr;
  }
  std::erase(tasks, nullptr);
}

} // namespace

scheduling::Actor actorOf(const Task &task, bool anyGpu) {
  const auto &[cpu, gpu] = task.costs;
  scheduling::Actor actor = {.staysHome = !task.what->mayTravel};
  if (gpu.seconds < never ||
      (anyGpu && task.what->mayLeaveRank && fixedShareOf(*task.what) != 1.0)) {
    actor.gpuSeconds = task.times.gpuSeconds;
    actor.gpuShare = task.times.gpuShare;
  }
  if (cpu.seconds < never) {
    actor.cpuWidth = CpuSide::runsInline(task) ? 1 : cpu.units;
    actor.cpuSeconds = cpu.seconds * actor.cpuWidth;
  }
  return actor;
}

std::vector<Task *> delegate(std::vector<Task *> tasks, const Graph &graph, const Sides &sides) {
  const Station *home = sides.homeStation();
  std::vector<int> gpus = home ? spread::otherGpus(*home) : std::vector<int>();
  if (!sides.ranks && gpus.empty())
    return tasks;
  trace::Span span(trace::Activity::Scheduling, tasks.size());
  sharing::Contention contention = sharing::lastContention(home);
  for (Task *task : tasks)
    price(*task, home, contention);
  bool ranksHoldData = sides.ranks && sides.ranks->hasBeenUsed;
  if (sides.ranks && (ranksHoldData || settings().ranks == Breadth::All ||
                      mayPayForARank(tasks, Machine::get().executor.threads())))
    delegateToRanks(tasks, graph, sides, gpus);
  if (home && !gpus.empty() && !tasks.empty())
    delegateToGpus(tasks, graph, *home, gpus);
  return tasks;
}

} // namespace memcuda::tasks
