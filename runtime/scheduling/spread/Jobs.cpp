// Divides a batch of a task graph among the nodes, for the shortest makespan.
#include "runtime/scheduling/Overheads.h"
#include "runtime/scheduling/spread/JobRun.h"
#include "runtime/scheduling/spread/Nodes.h"

#include <utility>

namespace memcuda::scheduling {
namespace {

struct Outcome {
  std::vector<NodeIndex> placed;
  double makespan = never;
};

Outcome simulate(const JobBatch &batch, std::span<const NodeIndex> wanted) {
  JobRun run(batch);
  for (uint32_t job : batch.order)
    run.add(job, batch.allows(job, wanted[job]) ? wanted[job] : batch.fallbacks[job]);
  const double makespan = run.finish();
  return {std::move(run.placed), makespan};
}

Outcome byEarliestFinish(const JobBatch &batch, std::span<const NodeIndex> nodes) {
  JobRun run(batch);
  for (uint32_t job : batch.order) {
    NodeIndex best = batch.fallbacks[job];
    double least = never;
    for (NodeIndex node : nodes)
      if (double cost = batch.allows(job, node) ? run.costOn(job, node) : never; cost < least) {
        least = cost;
        best = node;
      }
    run.add(job, best);
  }
  const double makespan = run.finish();
  return {std::move(run.placed), makespan};
}

/// How many times a second a node could run it.
double rateOf(const Job &job, const ClusterNode &node) {
  constexpr double most = 1e9;
  return std::min(most, 1 / loadOnCores(job, node) + 1 / loadOnGpus(job, pooledGpuSpeed(node)));
}

/// The jobs' weights and the nodes' powers, as for a pipeline.
struct Weighing {
  explicit Weighing(const JobBatch &batch) : weights(batch.jobs.size()) {
    for (size_t job = 0; job < weights.size(); ++job) {
      double rate = 0;
      for (const ClusterNode &node : batch.cluster.nodes)
        rate += rateOf(batch.jobs[job], node);
      weights[job] = rate > 0 ? 1 / rate : 0;
    }
    for (NodeIndex node = 0; node < batch.cluster.nodes.size(); ++node) {
      double weight = 0;
      double seconds = batch.backlogOf(node);
      for (uint32_t job = 0; job < weights.size(); ++job)
        if (double rate = rateOf(batch.jobs[job], batch.cluster.nodes[node]);
            rate > 0 && batch.allows(job, node)) {
          weight += weights[job];
          seconds += 1 / rate;
        }
      powers.push_back(weight > 0 ? weight / seconds : 0);
    }
  }

  std::vector<double> weights;
  std::vector<double> powers;
};

/// A vertex for each job, and a last one for the first node's memory and the jobs that stay there.
WeightedGraph graphOf(const JobBatch &batch, std::span<const double> weights) {
  const uint32_t home = batch.jobs.size();
  auto vertexOf = [&](uint32_t job) { return batch.jobs[job].staysHome ? home : job; };
  WeightedGraph graph = {std::vector<double>(home + 1)};
  std::vector<std::optional<uint32_t>> lastReaders(batch.datumCount);
  for (uint32_t index = 0; index < home; ++index) {
    const Job &job = batch.jobs[index];
    const uint32_t vertex = vertexOf(index);
    graph.weights[vertex] += weights[index];
    if (job.resultBytes > 0)
      graph.arcs.push_back({vertex, home, static_cast<double>(job.resultBytes)});
    for (size_t number = 0; number < job.inputs.size(); ++number) {
      const Job::Input &input = job.inputs[number];
      // A node needs a datum once, so its readers form a chain rather than a star.
      std::optional<uint32_t> source =
          std::exchange(lastReaders[batch.data[index][number]], vertex);
      if (!source && input.producer)
        source = vertexOf(*input.producer);
      else if (!source && std::ranges::count(input.holders, 0) > 0)
        source = home;
      if (source)
        graph.arcs.push_back({*source, vertex, static_cast<double>(input.bytes)});
    }
  }
  return graph;
}

/// Gives idle nodes a job from where there are most. The first node is served last, and may lose
/// all.
void reachAllNodes(const JobBatch &batch, std::span<const NodeIndex> order,
                   std::vector<NodeIndex> &placed) {
  std::vector<size_t> counts(batch.cluster.nodes.size());
  for (uint32_t job = 0; job < placed.size(); ++job)
    counts[placed[job]] += batch.jobs[job].staysHome ? 0 : 1;
  std::vector<NodeIndex> nodes(order.begin(), order.end());
  std::ranges::rotate(nodes, nodes.begin() + 1);
  for (NodeIndex node : nodes) {
    std::optional<uint32_t> taken;
    for (uint32_t job = 0; job < placed.size() && counts[node] == 0; ++job) {
      const bool canSpare = placed[job] == 0 || counts[placed[job]] > 1;
      if (canSpare && !batch.jobs[job].staysHome && batch.allows(job, node) &&
          (!taken || counts[placed[job]] >= counts[placed[*taken]]))
        taken = job;
    }
    if (taken) {
      --counts[std::exchange(placed[*taken], node)];
      ++counts[node];
    }
  }
}

/// The outcomes on more and more nodes.
std::vector<Outcome> findOutcomes(const JobBatch &batch, const Weighing &weighing,
                                  std::span<const NodeIndex> order) {
  std::vector<Outcome> outcomes;
  const double weight = std::accumulate(weighing.weights.begin(), weighing.weights.end(), 0.0);
  std::optional<WeightedGraph> graph;
  for (size_t count = 1; count < order.size();) {
    count = std::min(2 * count, order.size());
    const auto nodes = order.first(count);
    Outcome &best = outcomes.emplace_back(byEarliestFinish(batch, nodes));

    // A cut takes longer than all the rest, and is not worth that if little is left to gain.
    double power = 0;
    for (NodeIndex node : nodes)
      power += weighing.powers[node];
    const double bound = std::max(batch.longestPath, weight / power);
    if (!batch.cluster.cut || count > batch.jobs.size() || best.makespan < gainForLeaving * bound)
      continue;
    if (!graph)
      graph = graphOf(batch, weighing.weights);
    for (const auto &placed :
         placeParts(batch.cluster.cut, *graph, batch.jobs.size(), nodes, weighing.powers))
      if (Outcome outcome = simulate(batch, placed); outcome.makespan < best.makespan)
        best = std::move(outcome);
  }
  return outcomes;
}

} // namespace

std::vector<NodeIndex> spreadJobs(std::span<const Job> jobs, const Cluster &cluster,
                                  std::span<const double> backlog) {
  if (jobs.empty() || cluster.nodes.size() < 2)
    return std::vector<NodeIndex>(jobs.size());
  const JobBatch batch(jobs, cluster, backlog);
  const Outcome atHome = simulate(batch, batch.fallbacks);
  const double thereAndBack = perRemoteLaunch + 2 * cluster.nodes[0].latency;
  if (!cluster.usesAllNodes && atHome.makespan < gainForLeaving * thereAndBack)
    return atHome.placed;

  const Weighing weighing(batch);
  const std::vector<NodeIndex> order = strongestFirst(weighing.powers);
  std::vector<Outcome> outcomes = findOutcomes(batch, weighing, order);
  if (outcomes.empty())
    return atHome.placed;
  if (cluster.usesAllNodes) {
    reachAllNodes(batch, order, outcomes.back().placed);
    return outcomes.back().placed;
  }
  const double shortest = std::ranges::min_element(outcomes, {}, &Outcome::makespan)->makespan;
  const Outcome &fewest = *std::ranges::find_if(outcomes, [&](const Outcome &outcome) {
    return outcome.makespan <= toleranceForFewer * shortest;
  });
  return gainForLeaving * fewest.makespan < atHome.makespan ? fewest.placed : atHome.placed;
}

} // namespace memcuda::scheduling
