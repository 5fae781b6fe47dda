#include "runtime/scheduling/spread/JobRun.h"

#include "runtime/scheduling/Overheads.h"
#include "runtime/scheduling/spread/Nodes.h"

#include <unordered_map>

namespace memcuda::scheduling {

JobBatch::JobBatch(std::span<const Job> jobs, const Cluster &cluster,
                   std::span<const double> backlog)
    : jobs(jobs), cluster(cluster), backlog(backlog), order(jobs.size()), data(jobs.size()) {
  std::unordered_map<uint32_t, uint32_t> numbers;
  std::vector<double> starts(jobs.size());
  std::vector<double> ends(jobs.size());
  for (size_t index = 0; index < jobs.size(); ++index) {
    const Job &job = jobs[index];
    const auto able =
        std::ranges::find_if(cluster.nodes, [&](const auto &node) { return canRun(job, node); });
    const bool staysHome = job.staysHome || able == cluster.nodes.end();
    fallbacks.push_back(staysHome ? 0 : able - cluster.nodes.begin());
    for (const Job::Input &input : job.inputs) {
      data[index].push_back(numbers.try_emplace(input.datum, numbers.size()).first->second);
      if (input.producer)
        starts[index] = std::max(starts[index], ends[*input.producer]);
    }
    const ClusterNode &node = cluster.nodes[fallbacks.back()];
    ends[index] = starts[index];
    if (canRun(job, node))
      ends[index] += latencyOf(job, node, quickestDevice(job, node));
    longestPath = std::max(longestPath, ends[index]);
  }
  datumCount = numbers.size();
  std::iota(order.begin(), order.end(), 0);
  sortBy(order, [&](uint32_t job) { return starts[job]; });
}

bool JobBatch::allows(uint32_t job, NodeIndex node) const {
  return node == fallbacks[job] || (!jobs[job].staysHome && canRun(jobs[job], cluster.nodes[node]));
}

JobRun::JobRun(const JobBatch &batch)
    : placed(batch.jobs.size()), batch(batch), nodes(batch.cluster.nodes), ends(batch.jobs.size()),
      arrivals(batch.datumCount * nodes.size(), -1) {
  for (NodeIndex node = 0; node < nodes.size(); ++node)
    busy.push_back({.cores = batch.backlogOf(node), .gpus = batch.backlogOf(node)});
}

std::pair<NodeIndex, double> JobRun::sourceOf(const Job::Input &input, NodeIndex node) const {
  if (input.producer)
    return {placed[*input.producer], ends[*input.producer]};
  if (input.holders.empty())
    return {0, 0};
  auto wait = [&](NodeIndex holder) { return holder == node ? -1 : busy[holder].sending; };
  return {std::ranges::min(input.holders, {}, wait), 0};
}

// A device works through its jobs like a fluid, but ends none sooner than it would alone.
JobRun::Slot JobRun::slotFor(const Job &job, NodeIndex index, double ready) const {
  const ClusterNode &node = nodes[index];
  if (!canRun(job, node))
    return {false, busy[index].cores, ready};
  Slot slot = {false, std::max(busy[index].cores, ready) + loadOnCores(job, node)};
  slot.end = std::max(slot.busyUntil,
                      std::max(ready, batch.backlogOf(index)) + latencyOf(job, node, std::nullopt));
  if (!canUseGpu(job, node))
    return slot;
  Slot onGpu = {true, std::max(busy[index].gpus, ready) + loadOnGpus(job, pooledGpuSpeed(node))};
  onGpu.end = std::max(onGpu.busyUntil, std::max(ready, batch.backlogOf(index)) +
                                            latencyOf(job, node, fastestGpu(node)));
  return onGpu.end < slot.end ? onGpu : slot;
}

double JobRun::commandArrival(NodeIndex node) const {
  return node == 0 ? 0 : directing + perRemoteLaunch + messageSeconds(0, nodes[0], nodes[node]);
}

double JobRun::send(double bytes, NodeIndex from, NodeIndex to, double ready) {
  directing += perMessage;
  const double start = std::max({ready, directing, busy[from].sending, busy[to].receiving});
  // Messages are not booked in the order of time, so one that waits must not block the link.
  busy[from].sending += bytes / nodes[from].networkBytesPerSecond;
  busy[to].receiving += bytes / nodes[to].networkBytesPerSecond;
  return start + messageSeconds(bytes, nodes[from], nodes[to]);
}

double JobRun::costOn(uint32_t index, NodeIndex node) const {
  const Job &job = batch.jobs[index];
  double ready = commandArrival(node);
  double traffic = 0;
  for (size_t number = 0; number < job.inputs.size(); ++number) {
    const Job::Input &input = job.inputs[number];
    auto [source, time] = sourceOf(input, node);
    if (double arrival = arrivals[batch.data[index][number] * nodes.size() + node]; arrival >= 0) {
      time = std::max(time, arrival);
    } else if (source != node) {
      time = std::max({time, busy[source].sending, busy[node].receiving + traffic}) +
             messageSeconds(input.bytes, nodes[source], nodes[node]);
      traffic += input.bytes / nodes[node].networkBytesPerSecond;
    }
    ready = std::max(ready, time);
  }
  double cost = slotFor(job, node, ready).end + traffic;
  if (node != 0)
    cost += messageSeconds(job.resultBytes, nodes[node], nodes[0]);
  return cost;
}

void JobRun::add(uint32_t index, NodeIndex node) {
  const Job &job = batch.jobs[index];
  double ready = commandArrival(node);
  directing += node == 0 ? 0 : perRemoteLaunch;
  for (size_t number = 0; number < job.inputs.size(); ++number) {
    const auto [source, time] = sourceOf(job.inputs[number], node);
    double &arrival = arrivals[batch.data[index][number] * nodes.size() + node];
    if (arrival < 0 && source != node)
      arrival = send(job.inputs[number].bytes, source, node, time);
    ready = std::max({ready, time, arrival});
  }
  const Slot slot = slotFor(job, node, ready);
  (slot.usesGpu ? busy[node].gpus : busy[node].cores) = slot.busyUntil;
  placed[index] = node;
  ends[index] = slot.end;
}

double JobRun::finish() {
  std::vector<uint32_t> byEnd = batch.order;
  sortBy(byEnd, [&](uint32_t job) { return ends[job]; });
  double makespan = 0;
  double lastResult = 0;
  for (uint32_t job : byEnd) {
    const NodeIndex node = placed[job];
    const auto bytes = static_cast<double>(batch.jobs[job].resultBytes);
    if (node == 0) {
      makespan = std::max(makespan, ends[job]);
      continue;
    }
    // Even without a result, the first node has to hear that it is done.
    const double start = bytes > 0 ? std::max(ends[job], lastResult) : ends[job];
    makespan = std::max(makespan, bytes > 0 ? send(bytes, node, 0, start)
                                            : start + messageSeconds(0, nodes[node], nodes[0]));
    if (bytes > 0)
      lastResult = start + bytes / nodes[0].networkBytesPerSecond;
  }
  return makespan;
}

} // namespace memcuda::scheduling
