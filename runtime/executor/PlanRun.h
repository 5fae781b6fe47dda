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
    // One that works only on kept data needs none.
    int64_t padding = plan.deviceAlignment - Gpu::allocationAlignment;
    return plan.deviceBytes == 0 ? 0 : plan.deviceBytes + padding;
  }

  /// `block` may be null if the plan needs none, and `call` empty if it runs nothing.
  PlanRun(std::shared_ptr<const Plan> plan, const KernelCall &call, DevicePool::Block block);
  PlanRun(Plan plan, const KernelCall &call, DevicePool::Block block)
      : PlanRun(std::make_shared<const Plan>(std::move(plan)), call, std::move(block)) {}

  // A step with GPU work is gathered, submitted and, once its queue is idle, scattered.
  static void gather(const Transfer &upload, std::byte *slot);
  void submit(const Step &step, Queue &queue, std::byte *slot) const;
  void scatter(const Merge &merge, const std::byte *slot) const;
  /// All that happens before a step's queue is idle, and all that happens after.
  void start(const Step &step, Queue &queue, std::byte *slot) const;
  void end(const Step &step, const std::byte *slot) const;

  /// How much of these passes through a slot.
  static int64_t stagedBytes(const std::vector<Transfer> &uploads);
  static int64_t stagedBytes(const std::vector<Merge> &merges);

  /// With its pointers into device memory.
  const KernelCall &call() const { return onDevice; }

  /// About what will cross the link.
  int64_t bytesMoved() const { return traffic; }

  const Plan &plan;

private:
  std::byte *resolve(Place place) const {
    return bytesAt(place.value + (place.inBlock ? addressOf(device) : 0));
  }

  RowBundle placeInSlot(const Bundle &bundle, std::byte *slot) const;
  void submitUploads(const Step &step, Queue &queue, std::byte *slot) const;
  void submitSnapshots(const Step &step, Queue &queue) const;
  void submitBlocks(const Step &step, Queue &queue) const;
  void submitDownloads(const Step &step, Queue &queue, std::byte *slot) const;

  std::shared_ptr<const Plan> sharedPlan;
  DevicePool::Block block;
  std::byte *device;
  KernelCall onDevice;
  int64_t traffic = 0;
};

} // namespace memcuda
