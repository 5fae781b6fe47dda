// Carries out a region's tasks on one GPU, and moves their data. None of it waits, unless memory
// is short or another thread uses the same bytes.
#pragma once

#include "runtime/tasks/Graph.h"
#include "runtime/tasks/Holdings.h"
#include "runtime/tasks/Lanes.h"
#include "runtime/tasks/Transfers.h"

namespace memcuda::tasks {

/// The calling thread is bound to the GPU.
class GpuSide : residency::SideWork {
public:
  GpuSide(const std::shared_ptr<Station> &station, const Graph &graph, Holdings &holdings);
  /// It must be idle.
  ~GpuSide() override;
  GpuSide(const GpuSide &) = delete;
  GpuSide &operator=(const GpuSide &) = delete;

  /// All that the task still follows is `running` here. Throws if it cannot be launched.
  Start start(Task &task, const std::vector<Task *> &running);

  /// Starts to send what the first of these tasks lack. Returns whether it has dealt with any.
  bool sendAhead(std::span<Task *const> queue);
  /// Starts to bring home those of `bytes` that only this GPU has, and that no kernel will change.
  void fetch(const ByteSet &bytes);
  /// Whether the program has the device address of any of `bytes`.
  bool isExposed(const ByteSet &bytes) const;

  /// Whether the GPU has lost what it held, since the last call.
  bool hasFaulted();
  /// The bytes that a fault would destroy.
  ByteSet owned() const;
  bool isIdle() const { return lanes.isEmpty() && transfers.isEmpty(); }
  Station &station() const { return *store.station; }

private:
  residency::Store &store;

public:
  Lanes lanes;
  Transfers transfers;

private:
  void await(const Accesses &accesses) override;
  ByteSet settledInputsOf(const Task &task) const;
  std::optional<std::vector<Home>> house(const Description &what);
  void launch(Task &task, size_t lane, const std::vector<Task *> &running, const Residents &homes,
              residency::Ledger &ledger);

  const Graph &graph;
  Holdings &holdings;
  uint64_t faultsSeen;
};

} // namespace memcuda::tasks
