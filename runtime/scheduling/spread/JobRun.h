// Simulates a batch of jobs on a cluster, with the messages between them.
#pragma once

#include "runtime/scheduling/Spread.h"

namespace memcuda::scheduling {

/// What all simulations of a batch share.
struct JobBatch {
  JobBatch(std::span<const Job> jobs, const Cluster &cluster, std::span<const double> backlog);

  bool allows(uint32_t job, NodeIndex node) const;
  double backlogOf(NodeIndex node) const { return node < backlog.size() ? backlog[node] : 0; }

  const std::span<const Job> jobs;
  const Cluster &cluster;
  const std::span<const double> backlog;
  /// For each job: the first node that can run it. If none can, that is the first of all.
  std::vector<NodeIndex> fallbacks;
  /// The jobs by their earliest starts, so that one long chain does not hold up the others.
  std::vector<uint32_t> order;
  double longestPath = 0;
  /// For each input of each job, its datum counted from 0.
  std::vector<std::vector<uint32_t>> data;
  uint32_t datumCount = 0;
};

/// Jobs are added in the batch's order.
class JobRun {
public:
  explicit JobRun(const JobBatch &batch);

  /// When its result would be home, plus the time that it would take from the network.
  double costOn(uint32_t job, NodeIndex node) const;
  void add(uint32_t job, NodeIndex node);
  /// Brings the results home, and gives the makespan.
  double finish();

  std::vector<NodeIndex> placed;

private:
  /// When each resource is done with all that it has been given.
  struct Busy {
    double cores = 0;
    double gpus = 0;
    double sending = 0;
    double receiving = 0;
  };

  struct Slot {
    bool usesGpu = false;
    double busyUntil = 0;
    double end = 0;
  };

  /// Where an input can be had, and from when.
  std::pair<NodeIndex, double> sourceOf(const Job::Input &input, NodeIndex node) const;
  Slot slotFor(const Job &job, NodeIndex node, double ready) const;
  double commandArrival(NodeIndex node) const;
  /// Gives the time of its arrival.
  double send(double bytes, NodeIndex from, NodeIndex to, double ready);

  const JobBatch &batch;
  const std::vector<ClusterNode> &nodes;
  std::vector<Busy> busy;
  double directing = 0;
  std::vector<double> ends;
  /// By datum, and then by node. Negative until it has been sent.
  std::vector<double> arrivals;
};

} // namespace memcuda::scheduling
