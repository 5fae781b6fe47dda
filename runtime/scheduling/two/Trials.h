// Turns divisions of the tasks between two processors into schedules, and keeps the best.
#pragma once

#include "runtime/scheduling/Draft.h"
#include "runtime/scheduling/two/Sides.h"

namespace memcuda::scheduling {

/// Rules for the order in which tasks get their units and links.
enum class Ordering {
  /// The task with the longest way to the end goes first.
  LongestTail,
  /// The task that starts the most work for each second of upload goes first.
  CheapestStart,
  /// Johnson's rule for a flow shop of upload, kernel and download.
  FlowShop,
  /// The task that holds the most of its processor goes first, and narrower ones fill the gaps.
  Widest
};

inline constexpr std::array allOrderings = {Ordering::LongestTail, Ordering::FlowShop,
                                            Ordering::CheapestStart, Ordering::Widest};

class Trials {
public:
  explicit Trials(Draft &draft);

  /// Keeps the draft's schedule if it is the best so far.
  void keepIfBest();

  /// Comes before the other steps for these sides. Returns their longest path.
  double measureTails(const Sides &sides);

  void arrange(const Sides &sides, Ordering ordering, std::vector<TaskIndex> &order);

  /// Places the tasks in that order. Gives up and returns `never` as soon as the makespan is sure
  /// to exceed `limit`.
  double run(const Sides &sides, const std::vector<TaskIndex> &order,
             std::span<const uint8_t> postponed, double limit);

  const Graph &graph;
  Schedule best{.makespan = never};
  /// In all calls of `run`.
  uint64_t placedTasks = 0;

private:
  /// The greatest goes first.
  struct Urgency {
    int group;
    TaskIndex task;
    double value;

    bool operator<(const Urgency &other) const;
  };

  Urgency urgency(const Sides &sides, Ordering ordering, TaskIndex task) const;

  Draft &draft;
  /// The time from each task's finish to the end, if nothing waits for units or links.
  std::vector<double> tails;
  /// The longest way home of a result of the task or of a later one.
  std::vector<double> downloads;
  std::vector<uint32_t> waitsFor;
  std::vector<Urgency> ready;
};

} // namespace memcuda::scheduling
