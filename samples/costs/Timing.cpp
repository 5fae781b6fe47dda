#include "samples/costs/Timing.h"

#include "runtime/support/Placement.h"
#include "samples/costs/Measurements.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

namespace costs {
namespace {

using namespace memcuda;
using Runs = decltype(Measurement::seconds);

constexpr double nanosecond = 1e-9;

template <class Work> double secondsOf(Work work) {
  int64_t start = nanosecondsNow();
  work();
  return static_cast<double>(nanosecondsNow() - start) * nanosecond;
}

/// One of `parts` slices of the grid, across its last axis that has several blocks.
void runSlice(const KernelCall &call, uint32_t part, uint32_t parts) {
  Dim3 grid = call.shape.grid;
  size_t axis = grid[2] > 1 ? 2 : grid[1] > 1 ? 1 : 0;
  abi::CpuBlocks blocks = {grid, call.shape.block, {}, grid, nullptr, parts == 1};
  blocks.origin[axis] = uint64_t{grid[axis]} * part / parts;
  blocks.extent[axis] = uint64_t{grid[axis]} * (part + 1) / parts - blocks.origin[axis];
  if (blocks.extent[axis] > 0)
    call.kernel->onCpu(call.arguments.data(), &blocks);
}

Runs timeOnCore(const KernelCall &call) {
  Runs runs;
  for (double &seconds : runs)
    seconds = secondsOf([&] { runSlice(call, 0, 1); });
  return runs;
}

/// The threads spin between runs, as the runtime's workers do.
Runs timeOnTeam(const KernelCall &call, uint32_t cores) {
  Runs runs;
  std::atomic<size_t> started = 0;
  std::atomic<size_t> finished = 0;
  std::vector<std::jthread> helpers;
  for (uint32_t part = 1; part < cores; ++part) {
    helpers.emplace_back([&, part] {
      for (size_t run = 0; run < runs.size(); ++run) {
        while (started <= run)
          __builtin_ia32_pause();
        runSlice(call, part, cores);
        ++finished;
      }
    });
  }
  for (double &seconds : runs) {
    seconds = secondsOf([&] {
      ++started;
      runSlice(call, 0, cores);
      while (finished < started * helpers.size())
        __builtin_ia32_pause();
    });
  }
  return runs;
}

/// The runtime gives each core a copy of such an array, which this team does not.
bool hasGlobalAtomics(const KernelCall &call) {
  return std::ranges::count(call.kernel->table->accesses, abi::AccessKind::Atomic,
                            &abi::Access::kind) > 0;
}

std::shared_ptr<std::byte> upload(const Arrays::Array &array, Gpu &gpu, Queue &queue) {
  constexpr size_t piece = 1 << 20;
  std::shared_ptr<std::byte> copy(gpu.allocate(array.bytes), [&](std::byte *at) { gpu.free(at); });
  if (!copy)
    throw std::runtime_error("the GPU has too little memory");
  for (size_t done = 0; array.isInput && done < array.bytes; done += piece)
    queue.write(copy.get() + done, {&array.memory[done], std::min(piece, array.bytes - done)});
  return copy;
}

Runs timeOnGpu(const PreparedTrial &trial, Gpu &gpu, Queue &queue) {
  KernelCall call = trial.call;
  std::vector<std::shared_ptr<std::byte>> copies;
  for (const Arrays::Array &array : trial.arrays.all) {
    std::byte *copy = copies.emplace_back(upload(array, gpu, queue)).get();
    for (const abi::Pointer &pointer : call.kernel->table->pointers) {
      std::byte *host = nullptr;
      std::memcpy(static_cast<void *>(&host), &trial.call.arguments[pointer.offset], sizeof host);
      if (host == array.memory.get())
        std::memcpy(&call.arguments[pointer.offset], static_cast<void *>(&copy), sizeof copy);
    }
  }
  queue.finish();

  Runs runs;
  for (double &seconds : runs) {
    std::unique_ptr<Stopwatch> stopwatch = queue.startStopwatch(call.kernel);
    if (!stopwatch)
      throw std::runtime_error("the GPU cannot be timed");
    queue.run(call, {{.extent = call.shape.grid}});
    stopwatch->stop();
    queue.finish();
    while (!stopwatch->isOver())
      std::this_thread::yield();
    std::optional<Period> period = stopwatch->read();
    if (!period)
      throw std::runtime_error("the GPU's time could not be read");
    seconds = static_cast<double>(period->end - period->begin) * nanosecond;
  }
  return runs;
}

} // namespace

void measure(int largestSize, std::ostream &out) {
  Gpu *gpu = placement::currentGpu();
  std::unique_ptr<Queue> queue = gpu ? gpu->makeQueue() : nullptr;
  int cores = placement::cpuThreads();
  if (gpu) {
    writeGpu(out, gpu->speeds().value_or(GpuSpeeds()));
    writeCores(out, cores);
  }
  for (const Trial &trial : allTrials()) {
    for (int size : {1 << 10, 1 << 14, 1 << 18, 1 << 21, 1 << 24}) {
      if (size > largestSize)
        break;
      PreparedTrial prepared(trial, size, true);
      const KernelCall &call = prepared.call;
      auto report = [&](Device device, const Runs &runs, int residentBlocks = 0) {
        write(out, {device, trial.name, size, residentBlocks, runs});
      };
      if (gpu) {
        int residentBlocks = gpu->residentBlocks(call).value_or(0);
        report(Device::Gpu, timeOnGpu(prepared, *gpu, *queue), residentBlocks);
      }
      report(static_cast<Device>(placement::cpuLevel()), timeOnCore(call));
      if (gpu && !hasGlobalAtomics(call))
        report(Device::Team, timeOnTeam(call, cores));
    }
  }
}

} // namespace costs
