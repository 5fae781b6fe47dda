// Deals a launch's blocks to the CPU, from the first on, and to the GPU, from the last back, so
// that both finish together. It has no clock and no lock of its own.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

namespace memcuda {

/// Times are in seconds.
class Dealer {
public:
  /// What is expected before anything has been measured.
  struct Guess {
    /// One core's time for a block, and the time from block to block in the GPU's full pipeline.
    double cpuBlock = 0;
    double gpuBlock = 0;
    /// Whether a few blocks may hold nearly all the work, and lie together.
    bool isSparse = false;
  };

  struct Range {
    uint64_t first = 0;
    uint64_t last = 0;

    uint64_t count() const { return last - first; }
  };

  Dealer(uint64_t blocks, unsigned threads, Guess guess)
      : threads(threads), guess(guess), high(blocks), promised(blocks) {}

  /// Other programs may take cores away, or give them back.
  void setThreads(unsigned count) { threads = count; }
  /// The CPU gets exactly the blocks below this one.
  void fixBoundary(uint64_t boundary);
  /// The GPU will ask for chunks that start at these blocks, which descend.
  void expectChunks(std::vector<uint64_t> starts);
  /// The CPU takes nothing until the GPU has stopped, so the GPU must not count on it.
  void benchCpu() { cpuStopped = true; }
  /// The GPU asks for no more, and the CPU may have all that is left.
  void dismissGpu();

  /// Nothing once the CPU should stop. Whatever is left then is the GPU's, if that is still asking.
  std::optional<Range> takeForCpu(double now);
  /// A thread's first piece of a kernel is cold: it may fault in code and a stack, or bind a
  /// library's symbols.
  void cpuFinished(Range piece, double seconds, bool isCold = false);
  /// Whether the GPU gets all that is left from `start` on.
  bool takeForGpu(uint64_t start, double now);
  void gpuFinished(uint64_t blocks, double now);

  /// The blocks that neither has taken.
  Range left() const { return {low, high}; }
  /// How many threads the CPU's remaining work is worth waking.
  unsigned usefulThreads() const;
  bool piecesAreBrief() const { return cpuBlock() <= 2 * briefPiece; }

  /// The time of all the CPU's pieces that say something about its rate.
  double cpuEvidence() const { return warm.seconds; }
  /// Lately, as measured or else guessed.
  double cpuBlock() const;
  double gpuBlock() const;
  /// Over the whole launch, if they were measured well enough.
  std::optional<double> meanCpuBlock() const;
  std::optional<double> meanGpuBlock() const;

private:
  struct Progress {
    double time;
    uint64_t blocks;
  };

  struct Work {
    double blocks = 0;
    double seconds = 0;
  };

  /// A thread that has transfers in flight looks at them this often.
  static constexpr double briefPiece = 100e-6;

  bool promiseNextChunk(double now);
  uint64_t pieceSize() const;
  double cpuTimeFor(uint64_t blocks, double now) const;
  double gpuTimeFor(uint64_t blocks, double perBlock, double now) const;

  unsigned threads;
  Guess guess;
  uint64_t low = 0;
  uint64_t high;
  /// The CPU runs the blocks below this one. It is the start of a chunk while the GPU is asking.
  uint64_t promised;
  std::vector<uint64_t> chunkStarts;
  bool isFixed = false;
  bool gpuIsAsking = false;
  bool gpuStopped = false;
  bool cpuStopped = false;

  std::optional<double> cpuStart;
  uint64_t cpuDone = 0;
  double cpuSeconds = 0;
  /// The same without the cold pieces, and again with older pieces counting ever less.
  Work warm;
  Work recent;

  uint64_t gpuPending = 0;
  /// When the GPU last started from idle, or finished a chunk.
  double gpuEvent = 0;
  std::optional<Progress> firstProgress;
  std::deque<Progress> recentProgress;
};

} // namespace memcuda
