// Finds the fastest of some candidates from a few noisy times of each. It is pure.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace memcuda::tuning {

/// In each round every remaining candidate runs once, and the slow ones drop out. Candidate 0 is
/// the incumbent: it stays to the end, and is only replaced by one that is clearly faster.
class Tournament {
public:
  explicit Tournament(size_t candidates);

  /// The one to time now. Nothing while results are awaited, or once it is over.
  std::optional<size_t> next();
  /// Once for each result of `next`. Nothing if it could not be timed.
  void record(size_t candidate, std::optional<double> seconds);

  size_t best() const;
  bool isOver() const { return waiting.empty() && running == 0; }

private:
  void beginRound();

  /// Disturbances only add time, so these are the shortest so far.
  std::vector<double> times;
  std::vector<size_t> remaining;
  std::vector<size_t> waiting;
  size_t running = 0;
  size_t round = 0;
};

} // namespace memcuda::tuning
