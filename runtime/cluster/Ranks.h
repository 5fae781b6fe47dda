// The other ranks as rank 0 sees them: what they can do, and what they are doing.
#pragma once

#include "runtime/cluster/Post.h"
#include "runtime/cost/Costs.h"

namespace memcuda::cluster {

/// A launch for another rank.
struct Order {
  int rank;
  const tasks::Description &what;
  const KernelCall &call;
  SiteRecord &site;
  /// As they would be here.
  cost::Times times;
  std::optional<Assignment> assignment;
};

/// Any thread may use it.
class Ranks {
public:
  /// What the start of the job has found out.
  struct Member {
    Ready ready;
    double bytesPerSecond = 0;
    double latency = 0;
  };

  /// Null unless this is rank 0 of several, and `main` has begun and not ended.
  static Ranks *get();
  static void publish(Ranks *ranks);

  explicit Ranks(Post &post) : post(post), states(post.network.size()) {}

  /// Rank 0 is among them.
  int count() const { return post.network.size(); }
  const Member &member(int rank) const { return states[rank].member; }
  void admit(int rank, Member member);

  /// Adds a node for each of the others to a cluster that has rank 0's. The times of launches are
  /// for a GPU of `gpuPower`.
  void describe(scheduling::Cluster &cluster, double gpuPower) const;
  /// How long its unfinished launches should take.
  double backlogOf(int rank) const;
  bool hasRoom(int rank) const;

  /// Returns the launch's number. The rank has been told where its data comes from. `home` is the
  /// GPU that the times are for, and may be null.
  uint64_t start(const Order &order, const Station *home);
  bool isOver(uint64_t number) const;
  void finish(int rank, const Done &done);

  Post &post;

private:
  /// Rank 0's time for some launches, over the rank's. Recent ones count most.
  struct Speed {
    double value() const { return expected > 0 ? expected / measured : 1; }
    void add(double expectedSeconds, double measuredSeconds);

    double expected = 0;
    double measured = 0;
  };

  struct State {
    Member member;
    Speed ofCores;
    Speed ofGpus;
    unsigned launches = 0;
    double backlog = 0;
    /// What it has for each variable, by the variable's storage here.
    std::map<const std::byte *, std::vector<std::byte>> variables;
  };

  struct Flight {
    SiteRecord *site;
    KernelCall call;
    int64_t bytes;
    double seconds;
    /// On a GPU of power 1. It is 0 if that is only a guess.
    double gpuSeconds;
  };

  double secondsOf(const Order &order, double gpuPower) const;

  mutable std::mutex mutex;
  std::vector<State> states;
  std::map<uint64_t, Flight> flights;
  uint64_t lastNumber = 0;
};

} // namespace memcuda::cluster
