// Random launches, regions, updates, copies and evictions on overlapping ranges of one array. A
// model does the same in plain memory.
// FLAGS: -std=c++20
// GPUS: 3
// RANKS: 3
#include "launch_check.h"

#include <cstring>
#include <memcuda/unasked.h>
#include <random>

namespace abi1 = memcuda::abi;

__global__ void count(unsigned *out, int n, unsigned first) {
  if (int i = globalX(); i < n)
    out[i] = first + i;
}

__global__ void mix(const unsigned *in, unsigned *out, int n, unsigned salt) {
  if (int i = globalX(); i < n - 1)
    out[i] = out[i] * 3 + in[i] + in[i + 1] + salt;
}

__global__ void copyOdd(const unsigned *in, unsigned *out, int n, bool *any) {
  if (int i = globalX(); i < n && in[i] % 2 == 1) {
    out[i] = in[i];
    *any = true;
  }
}

__global__ void stripes(unsigned *out, int n, unsigned value) {
  if (int i = globalX(); i < n && i % 128 < 40)
    out[i] = value;
}

__global__ void tally(const unsigned *in, unsigned *bins, int n) {
  if (int i = globalX(); i < n)
    atomicAdd(&bins[in[i] % 16], 1);
}

/// The length is in memory, and may itself be on the GPU.
__global__ void negateSome(const unsigned *length, unsigned *out) {
  if (unsigned i = globalX(); i < *length % 1024)
    out[i] = ~out[i];
}

/// Its blocks take rows of 16 cells from a picture that is 128 wide.
__global__ void blendTiles(const unsigned *in, unsigned *out, int n) {
  int i = globalY() * 128 + globalX();
  if (i < n - 1 && (blockIdx.x % 2 == 0 || in[i] % 2 == 1))
    out[i] = in[i] + in[i + 1];
}

struct Range {
  int first, count;

  bool overlaps(Range other) const {
    return first < other.first + other.count && other.first < first + count;
  }
};

class Trial {
public:
  Trial(unsigned seed, int size) : random(seed), size(size), data(size), model(size) {
    for (int i = 0; i < size; ++i)
      data[i] = model[i] = i * 2654435761u + seed;
    for (cudaStream_t &stream : streams)
      if (&stream != streams)
        EXPECT_SUCCESS(cudaStreamCreate(&stream));
  }
  ~Trial() {
    for (cudaStream_t stream : streams)
      if (stream)
        cudaStreamDestroy(stream);
  }
  Trial(const Trial &) = delete;
  Trial &operator=(const Trial &) = delete;

  void run() {
    steps(60, 0);
    while (!maps.empty())
      unmapOne();
    expectOnHost({0, size});
  }

private:
  int below(int limit) { return static_cast<int>(random() % limit); }
  unsigned *at(Range range) { return data.data() + range.first; }
  unsigned *modelAt(Range range) { return model.data() + range.first; }
  cudaStream_t anyStream() { return streams[below(3)]; }

  /// Ranges recur, so that plans are used again, and overlap, so that they are cut.
  Range anyRange() {
    int unit = size / 16;
    int first = below(16) * unit + (below(4) == 0 ? below(unit - 1024) : 0);
    int count = below(3) == 0 ? 1024 + below(200) : (1 + below(4)) * unit;
    return {first, std::min(count, size - first)};
  }

  /// Two ranges of one length that are apart.
  std::pair<Range, Range> anyPair() {
    while (true) {
      Range first = anyRange(), second = anyRange();
      first.count = second.count = std::min(first.count, second.count);
      if (!first.overlaps(second))
        return {first, second};
    }
  }

  void expectOnHost(Range range) {
    abi1::hostWillRead(at(range), range.count * sizeof(unsigned));
    const unsigned *expected = modelAt(range);
    EXPECT(matches(at(range), range.count, [&](int i) { return expected[i]; }));
  }

  void writeOnHost(Range range) {
    abi1::hostWillWrite(at(range), range.count * sizeof(unsigned));
    for (int i = 0; i < range.count; ++i)
      at(range)[i] = modelAt(range)[i] = random();
  }

  void rewrite(Range range) {
    writeOnHost(range);
    memcuda::update_device(at(range), range.count);
  }

  void launchCount(Range range) {
    unsigned first = random();
    std::iota(modelAt(range), modelAt(range) + range.count, first);
#pragma memcuda launch
    count<<<blocks(range.count, 128), 128, 0, anyStream()>>>(at(range), range.count, first);
  }

  void launchMix(Range from, Range to) {
    unsigned salt = random(), *in = at(from), *out = at(to);
    for (int i = 0; i < to.count - 1; ++i)
      modelAt(to)[i] = modelAt(to)[i] * 3 + modelAt(from)[i] + modelAt(from)[i + 1] + salt;
    if (below(6) == 0) {
#pragma memcuda launch device(cpu)
      mix<<<blocks(to.count, 128), 128>>>(in, out, to.count, salt);
    } else {
#pragma memcuda launch
      mix<<<blocks(to.count, 128), 128, 0, anyStream()>>>(in, out, to.count, salt);
    }
  }

  void launchCopyOdd(Range from, Range to) {
    bool any = false, expected = false;
    for (int i = 0; i < to.count; ++i) {
      if (unsigned value = modelAt(from)[i]; value % 2 == 1) {
        modelAt(to)[i] = value;
        expected = true;
      }
    }
#pragma memcuda launch
    copyOdd<<<blocks(to.count, 128), 128, 0, anyStream()>>>(at(from), at(to), to.count, &any);
    EXPECT(any == expected);
  }

  void launchFiltered(Range from, Range to) {
    dim3 grid(8, blocks(to.count, 128 * 4));
    std::vector<char> survives(grid.x * grid.y);
    int percent = below(110);
    for (char &verdict : survives)
      verdict = static_cast<char>(below(100) < percent);
    const unsigned *in = modelAt(from);
    for (int i = 0; i < to.count - 1; ++i)
      if (int x = i % 128 / 16; survives[i / (128 * 4) * 8 + x] && (x % 2 == 0 || in[i] % 2 == 1))
        modelAt(to)[i] = in[i] + in[i + 1];
#pragma memcuda launch filter(survives[blockIdx.y * 8 + blockIdx.x])
    blendTiles<<<grid, dim3(16, 4), 0, anyStream()>>>(at(from), at(to), to.count);
  }

  void launch(int kind, Range from, Range to) {
    unsigned value = random(), *in = at(from), *out = at(to), *expected = modelAt(to);
    unsigned grid = blocks(to.count, 128);
    switch (kind) {
    case 0:
      return launchCount(to);
    case 1:
      return launchMix(from, to);
    case 2:
      return launchCopyOdd(from, to);
    case 3:
      for (int i = 0; i < to.count; ++i)
        expected[i] = i % 128 < 40 ? value : expected[i];
#pragma memcuda launch
      stripes<<<grid, 128, 0, anyStream()>>>(out, to.count, value);
      return;
    case 4:
      for (int i = 0; i < from.count; ++i)
        ++expected[modelAt(from)[i] % 16];
#pragma memcuda launch
      tally<<<grid, 128, 0, anyStream()>>>(in, out, from.count);
      return;
    case 5:
      return launchFiltered(from, to);
    default:
      for (unsigned i = 0; i < *modelAt(from) % 1024; ++i)
        expected[i] = ~expected[i];
#pragma memcuda launch inout(out[0 : 1024])
      negateSome<<<8, 128, 0, anyStream()>>>(in, out);
    }
  }

  /// A short time-step loop, in which the host may read or write a little.
  void launchRepeatedly() {
    auto [from, to] = anyPair();
    int kind = below(7);
    for (int left = 1 + below(5); left > 0; --left) {
      if (stay && below(8) == 0)
        stay->nextLaunchIsLast();
      if (below(8) == 0)
        abi1::nextLaunchEndsRegion();
      launch(kind, from, to);
      Range few = {to.first + below(to.count - 4), 4};
      if (below(4) == 0)
        fetch(few);
      if (below(4) == 0)
        rewrite(few);
      if (below(2) == 0)
        std::swap(from, to);
    }
  }

  void fetch(Range range) {
    memcuda::update_host(at(range), range.count);
    expectOnHost(range);
  }

  /// Other launches may evict the range before the host says that it wrote it.
  void writeAndUpdateLater() {
    Range written = anyRange();
    writeOnHost(written);
    for (int tries = 0; tries < 4; ++tries)
      if (Range other = anyRange(); !other.overlaps(written))
        launchCount(other);
    memcuda::update_device(at(written), written.count);
  }

  void copyOrFill() {
    auto [from, to] = anyPair();
    size_t bytes = to.count * sizeof(unsigned);
    unsigned value = random();
    switch (below(5)) {
    case 0:
      std::memset(modelAt(to), static_cast<int>(value % 256), bytes);
      EXPECT_SUCCESS(cudaMemsetAsync(at(to), static_cast<int>(value % 256), bytes, anyStream()));
      return;
    case 1:
      std::fill_n(modelAt(to), to.count, value);
      return abi1::fillKept({__FILE__, __LINE__, 0, "fill"}, at(to), &value, sizeof value,
                            to.count);
    case 2:
      EXPECT_SUCCESS(
          cudaMemcpyAsync(at(to), at(from), bytes, cudaMemcpyDeviceToDevice, anyStream()));
      break;
    case 3:
      abi1::copyKept({__FILE__, __LINE__, 0, "memcpy"}, at(to), at(from), bytes);
      break;
    default:
      EXPECT_SUCCESS(cudaMemcpy(at(to), at(from), bytes, cudaMemcpyDeviceToHost));
      std::memcpy(modelAt(to), modelAt(from), bytes);
      return expectOnHost(to);
    }
    std::memcpy(modelAt(to), modelAt(from), bytes);
  }

  /// A small range, since what has a device address is never evicted.
  void useOnDevice() {
    Range range = {anyRange().first, 256};
    unsigned *values = at(range);
    std::vector<unsigned> seen(range.count);
#pragma memcuda data keep(values[0 : range.count])
#pragma memcuda use_device(values[0 : range.count])
    {
      EXPECT_SUCCESS(
          cudaMemcpy(seen.data(), values, 256 * sizeof(unsigned), cudaMemcpyDeviceToHost));
      EXPECT_SUCCESS(cudaMemsetAsync(values + 8, 7, 16 * sizeof(unsigned), anyStream()));
    }
    EXPECT(std::equal(seen.begin(), seen.end(), modelAt(range)));
    std::memset(modelAt(range) + 8, 7, 16 * sizeof(unsigned));
  }

  void region(int depth) {
    Range kept = anyRange();
    unsigned *values = at(kept);
    if (below(4) == 0) {
#pragma memcuda data scratch(values[0 : kept.count])
      {
        launchCount(kept);
        steps(below(12), depth + 1);
      }
      return rewrite(kept);
    }
    bool isUnread = below(2) == 0;
    {
      abi1::Ranges ranges({__FILE__, __LINE__, 0, "data"});
      abi1::Region scope(ranges.add(abi1::Role::Keep, "values", values, 0, kept.count),
                         isUnread ? abi1::Afterwards::Unread : abi1::Afterwards::HostMayRead);
      steps(below(12), depth + 1);
    }
    if (!isUnread)
      expectOnHost(kept);
  }

  void unmapOne() {
    std::swap(maps[below(static_cast<int>(maps.size()))], maps.back());
    Range range = maps.back();
    maps.pop_back();
    unsigned *values = at(range);
    if (below(4) == 0) {
#pragma memcuda unmap discard(values[0 : range.count])
      return rewrite(range);
    }
    memcuda::unmap(values, range.count);
    expectOnHost(range);
  }

  void stayOrPause(int depth) {
    abi1::Stay *outer = stay;
    if (outer && below(2) == 0) {
      abi1::Pause pause;
      stay = nullptr;
      steps(below(4), depth + 1);
    } else {
      abi1::Stay scope({__FILE__, __LINE__, 0, "stay"});
      stay = &scope;
      steps(below(12), depth + 1);
    }
    stay = outer;
  }

  void steps(int count, int depth) {
    for (; count > 0; --count) {
      int choice = below(depth < 4 ? 20 : 16);
      if (choice < 7) {
        launchRepeatedly();
      } else if (choice < 9) {
        copyOrFill();
      } else if (choice < 11) {
        fetch(anyRange());
      } else if (choice == 11) {
        writeAndUpdateLater();
      } else if (choice == 12 && hasGpu() && exposures-- > 0) {
        useOnDevice();
      } else if (choice < 15) {
        maps.push_back(anyRange());
        memcuda::map(at(maps.back()), maps.back().count);
      } else if (choice == 15 && !maps.empty()) {
        unmapOne();
      } else if (choice >= 16) {
        choice < 18 ? region(depth) : stayOrPause(depth);
      }
    }
  }

  std::mt19937 random;
  const int size;
  std::vector<unsigned> data, model;
  cudaStream_t streams[3] = {};
  std::vector<Range> maps;
  abi1::Stay *stay = nullptr;
  int exposures = 2;
};

int main(int argc, char **argv) {
  // A real GPU maps memory 2 MiB at a time, so evictions need a larger array there.
  bool isReal = gpuMode() == "cuda";
  bool isTight = std::getenv("MEMCUDA_GPU_MEMORY") != nullptr;
  int size = isReal && isTight ? 6 << 20 : 1 << 16;
  int trials = argc > 1 ? std::stoi(argv[1]) : 12;
  for (int seed = 0; seed < trials; ++seed) {
    std::printf("seed %d\n", seed);
    Trial(seed, size).run();
  }
  if (argc == 1 && hasGpu()) {
    std::string tight = isReal ? "MEMCUDA_GPU_MEMORY=18M" : "MEMCUDA_GPU_MEMORY=160K";
    EXPECT(rerun(isReal ? "2" : "12", {tight}));
    // So little that most launches cannot be finished as they were planned.
    EXPECT(isReal || rerun("6", {"MEMCUDA_GPU_MEMORY=48K"}));
    EXPECT(rerun("4", {"MEMCUDA_CPU_SHARE=0.4"}));
  }
  return ok();
}
