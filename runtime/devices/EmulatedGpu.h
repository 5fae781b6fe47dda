// A GPU made of host memory and CPU kernels, which shows up what a real one would hide: its memory
// is poisoned and fenced, and its queues advance in a seeded random order, only while polled.
#pragma once

#include "runtime/devices/Gpu.h"
#include "runtime/memory/Mapping.h"
#include "runtime/tuning/Tuner.h"

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <random>

namespace memcuda {

class EmulatedGpu : public Gpu {
public:
  /// What advances the queues. GPUs whose queues wait for each other must share one.
  struct Engine;
  static std::shared_ptr<Engine> makeEngine(uint64_t seed);

  /// Without a `number` it is the CPU, working on copies.
  explicit EmulatedGpu(std::shared_ptr<Engine> engine, std::optional<int> number = std::nullopt);
  explicit EmulatedGpu(uint64_t seed, std::optional<int> number = std::nullopt)
      : EmulatedGpu(makeEngine(seed), number) {}
  ~EmulatedGpu() override;

  void bindThread() override {}
  unsigned multiprocessors() const override { return 4; }
  uint64_t faults() override { return *faultCount; }
  bool canRunParts(const KernelCall &) override { return true; }
  std::optional<BlockList::Form> listFormOf(const KernelCall &) override {
    return BlockList::Form::Indices;
  }
  std::byte *allocate(size_t bytes) noexcept override;
  void free(std::byte *memory) noexcept override;
  void forgetContents(std::byte *memory, size_t bytes) override;
  std::shared_ptr<std::byte> reserveAddresses(int64_t bytes) override;
  std::shared_ptr<void> backAddresses(std::byte *first, int64_t bytes) override;
  int64_t granuleBytes() override { return pageBytes; }
  bool openAddresses(std::byte *, int64_t, const Gpu &) override { return true; }
  std::shared_ptr<void> pin(std::byte *memory, size_t bytes) override;
  std::shared_ptr<void> allocateManaged(size_t bytes) override;
  Pinning pinProgramMemory(std::span<std::byte> memory, bool isWritten) override;
  std::unique_ptr<Queue> makeQueue() override;
  ProgramStream spareStream() override { return reinterpret_cast<ProgramStream>(this); }
  std::unique_ptr<Queue> queueOf(ProgramStream stream) override;
  void waitForStream(ProgramStream stream) override;
  uint64_t identify(ProgramStream stream) override;
  std::unique_ptr<Marker> markAllStreams() override { return queueOf(legacyStream())->mark(); }
  /// The program's own work is done at once, so the host has to wait.
  void holdAllStreams(Marker &marker) override { marker.wait(); }

  /// The addresses that some emulated GPU has reserved around `address`, if any.
  static ByteRange reservationAround(Address address);

private:
  struct Line;
  class Point;
  class WorkTimer;
  class EmulatedQueue;
  using Lock = std::unique_lock<std::mutex>;

  void runKernel(const KernelCall &call, const BlockSet &blocks);
  /// Does the next piece of work of a random queue. Returns false if none can start.
  bool advance(Lock &lock);
  /// Throws the line's failure, once.
  void finish(Line &line, uint64_t count);

  const std::optional<int> number;
  std::atomic<uint64_t> queuesMade = 0;
  const std::shared_ptr<Engine> engine;
  /// The engine's.
  std::mutex &mutex;
  /// The program's streams that have work, and the legacy one. All count as blocking streams.
  std::map<uint64_t, std::shared_ptr<Line>> programLines;
  std::map<std::byte *, std::unique_ptr<Mapping>> allocations;
  /// A line may outlast its GPU.
  const std::shared_ptr<std::atomic<uint64_t>> faultCount =
      std::make_shared<std::atomic<uint64_t>>();
  tuning::Tuner tuner{*this};
};

} // namespace memcuda
