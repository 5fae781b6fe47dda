// One execution of a plan: what its steps do, given a block of device memory and a slot each.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/memory/DevicePool.h"
#include "runtime/planning/Plan.h"

namespace memcuda {

class PlanRun {
public:
  /// What `block` must hold for `plan`, with the room to align it.
  static int64_t blockBytesFor(const Plan &plan) {
    return plan.deviceBytes + plan.deviceAlignment - Gpu::allocationAlignment;
  }

  /// `block` may be null if the plan uses no GPU.
  PlanRun(Plan plan, const KernelCall &call, DevicePool::Block block);

  // A step with GPU work is gathered, submitted and, once its queue is idle, scattered.
  static void gather(const Transfer &upload, std::byte *slot);
  void submit(const Step &step, Queue &queue, std::byte *slot) const;
  void scatter(const Merge &merge, const std::byte *slot) const;

  void runInPlace(const Step &step) const { runOnCpu(onHost, step.cpuBlocks); }

  const Plan plan;

private:
  DevicePool::Block block;
  std::byte *device;
  KernelCall onHost;
  KernelCall onDevice;
};

} // namespace memcuda
