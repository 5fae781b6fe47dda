// What a pipeline moves, overlaps and holds, and how it stops.
// SHARES: auto
// GPUS: 3
// RANKS: 3
#include "pipeline_check.h"

#include <atomic>
#include <chrono>
#include <fstream>
#include <functional>
#include <thread>

__constant__ int offset;

__global__ void addOffset(const int *in, int *out) { out[globalX()] = in[globalX()] + offset; }

__global__ void writeInterior(const int *in, int *out) {
  if (int i = globalX(); i % 64 != 0)
    out[i] = in[i];
}

__global__ void withHistory(const int *samples, int *out) {
  out[globalX()] = samples[globalX()] + samples[globalX() + 256];
}

__global__ void lookUp(const int *table, const int *in, int *out) {
  out[globalX()] = table[in[globalX()]];
}

/// A fork and a join, with state.
static void diamond() {
  std::vector<int> raw(n), left(n), right(n), totals(n), table(n, 2), result(n);
  int wrong = 0;
#pragma memcuda pipeline buffer(raw, left, right, result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
    std::fill_n(raw.data(), n, frame);
#pragma memcuda launch
    add<<<n / 256, 256>>>(raw.data(), left.data(), 1);
#pragma memcuda launch
    lookUp<<<n / 256, 256>>>(table.data(), raw.data(), right.data());
#pragma memcuda launch
    accumulate<<<n / 256, 256>>>(left.data(), right.data());
#pragma memcuda launch
    accumulate<<<n / 256, 256>>>(right.data(), totals.data());
#pragma memcuda launch
    add<<<n / 512, 256>>>(totals.data(), result.data(), 0);
#pragma memcuda stage in(result[0 : n / 2])
    wrong += !allAre(result.data(), triangle(frame + 1) + 3 * (frame + 1), n / 2);
  }
  EXPECT(wrong == 0 && allAre(totals.data(), triangle(frames) + 3 * frames));
}

static void onlyItsEndsCrossTheLink() {
  if (!hasGpu())
    return;
  Statistics moved({"MEMCUDA_CPU_SHARE=0"}, "diamond");
  long frame = n * sizeof(int);
  EXPECT(moved.total("bytes_to_gpu") == frames * frame + 2 * frame);
  EXPECT(moved.total("bytes_from_gpu") == frames * frame / 2 + frame);
}

static void awaitOrFail(const std::function<bool()> &condition) {
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    EXPECT(std::chrono::steady_clock::now() < deadline);
    std::this_thread::yield();
  }
}

/// The sink will not go on before the source is two frames ahead, and the source never gets far.
static void sourceRunsAheadButIsHeldBack() {
  std::vector<int> raw(n), result(n);
  std::atomic<int> unseen[2] = {};
  std::atomic<int> *const counts = unseen;
  int lead = 0;
#pragma memcuda pipeline buffer(raw, result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
    {
      std::fill_n(raw.data(), n, frame);
      counts[0] = frame;
      lead = std::max(lead, frame - counts[1]);
    }
#pragma memcuda launch
    add<<<n / 256, 256>>>(raw.data(), result.data(), 0);
#pragma memcuda stage in(result)
    {
      if (frame > 4 && frame + 2 < frames)
        awaitOrFail([&] { return counts[0] >= frame + 2; });
      EXPECT(allAre(result.data(), frame));
      counts[1] = frame;
    }
  }
  EXPECT(lead >= 2 && lead <= 8);
}

static void buffersThatCarrySomethingStillWork() {
  std::vector<int> raw(n), framed(n, -1), carried(n), samples(n + 256), result(n);
  int wrong = 0;
#pragma memcuda pipeline buffer(raw, framed, carried, samples[256 : n], result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw) inout(samples)
    {
      std::fill_n(raw.data(), n, frame);
      std::copy_n(&samples[n], 256, samples.data());
      std::fill_n(&samples[256], n, frame);
    }
#pragma memcuda launch
    writeInterior<<<n / 256, 256>>>(raw.data(), framed.data());
#pragma memcuda launch
    accumulate<<<n / 256, 256>>>(raw.data(), carried.data());
#pragma memcuda launch
    withHistory<<<n / 256, 256>>>(samples.data(), result.data());
#pragma memcuda stage in(framed, carried, result)
    wrong += framed[64] != -1 || framed[65] != frame || carried[1] != triangle(frame + 1) ||
             result[0] != std::max(frame - 1, 0) + frame || result[n - 1] != 2 * frame;
  }
  EXPECT(wrong == 0);
}

static void streamsAlongLargeArrays() {
  constexpr int many = 300;
  std::vector<int> in = noise(many * n, 1000), out(many * n), middle(n);
#pragma memcuda pipeline buffer(middle)
  for (int frame = 0; frame < many; ++frame) {
    const int *picture = in.data() + frame * n;
#pragma memcuda launch
    add<<<n / 256, 256>>>(picture, middle.data(), frame);
#pragma memcuda launch
    add<<<n / 256, 256>>>(middle.data(), &out[frame * n], 1);
  }
  for (int i = 0; i < many * n; ++i)
    EXPECT(out[i] == in[i] + i / n + 1);
}

static void cudaCallsFiltersAndDeviceMemory() {
  std::vector<int> raw(n), result(n), totals(n);
  int *onDevice = nullptr, wrong = 0;
  EXPECT_SUCCESS(cudaMalloc(&onDevice, n * sizeof(int)));
#pragma memcuda pipeline buffer(raw, result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
    {
      std::fill_n(raw.data(), n, frame);
      EXPECT_SUCCESS(cudaMemcpyToSymbol(offset, &frame, sizeof frame));
    }
#pragma memcuda launch
    addOffset<<<n / 256, 256>>>(raw.data(), onDevice);
#pragma memcuda launch
    add<<<n / 256, 256>>>(onDevice, result.data(), 0);
#pragma memcuda launch filter(result[blockIdx.x * 256] % 4 == 0)
    accumulate<<<n / 256, 256>>>(result.data(), totals.data());
#pragma memcuda stage in(result)
    wrong += !allAre(result.data(), 2 * frame);
  }
  EXPECT(wrong == 0 && allAre(totals.data(), 4 * triangle(frames / 2)));
  EXPECT_SUCCESS(cudaFree(onDevice));
}

struct Trouble {
  int frame;
};

/// `where` is the number of the actor that fails in frame 20.
static void stopsAfterEarlierIterations(int where) {
  std::vector<int> raw(n), result(n), totals(n), seen;
  int caught = -1;
  std::string error;
  try {
#pragma memcuda pipeline buffer(raw, result)
    for (int frame = 0; frame < 1'000'000; ++frame) {
      const int failing = frame >= 20 ? where : -1;
#pragma memcuda stage out(raw)
      {
        if (failing == 0)
          throw Trouble{frame};
        std::fill_n(raw.data(), n, frame);
      }
#pragma memcuda launch
      add<<<n / 256, failing == 1 ? 2000 : 256>>>(raw.data(), result.data(), 0);
#pragma memcuda stage inout(result)
      if (failing == 2)
        throw Trouble{frame};
#pragma memcuda launch
      accumulate<<<n / 256, 256>>>(result.data(), totals.data());
#pragma memcuda stage in(result)
      {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        if (failing == 4)
          throw Trouble{frame};
        seen.push_back(result[0]);
      }
    }
  } catch (const Trouble &trouble) {
    caught = trouble.frame;
  } catch (const memcuda::Error &failure) {
    error = failure.what();
  }
  EXPECT(where == 1 ? mentions(error, {"launch of 'add'", "2000"}) : caught == 20);
  EXPECT(seen.size() == 20 && seen.back() == 19);
  EXPECT(where == 4 || allAre(totals.data(), triangle(20)));
}

/// Without shared pages: MPI touches more of its fixed segments as messages pile up.
static long residentKiB() {
  long pages = 0, resident = 0, shared = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident >> shared;
  return (resident - shared) * static_cast<long>(pageBytes) / 1024;
}

static void memoryStaysFlat() {
  constexpr int many = 100'000, small = 256;
  std::vector<int> raw(small), middle(small), result(small);
  long early = 0, late = 0, sum = 0;
#pragma memcuda pipeline buffer(raw, middle, result)
  for (int frame = 0; frame < many; ++frame) {
#pragma memcuda stage out(raw)
    {
      std::fill_n(raw.data(), small, 1);
      if (frame == many / 10 || frame == many - 1)
        (frame == many / 10 ? early : late) = residentKiB();
    }
#pragma memcuda launch
    add<<<1, small>>>(raw.data(), middle.data(), frame);
#pragma memcuda launch
    add<<<1, small>>>(middle.data(), result.data(), -frame);
#pragma memcuda stage in(result)
    sum += result[small - 1];
  }
  std::printf("resident: %ld KiB, then %ld KiB\n", early, late);
  // MPI's pools grow to the longest backlog that they have seen.
  EXPECT(sum == many && late < early + (isSpread() ? 8192 : 4096));
}

static std::vector<int> atExit;

static void exitFinishesEarlierIterations() {
  std::vector<int> raw(n), result(n);
  std::atexit([] { _exit(atExit.size() == 9 && atExit.back() == 8 ? 0 : 1); });
#pragma memcuda pipeline buffer(raw, result)
  for (int frame = 0;; ++frame) {
#pragma memcuda stage out(raw)
    {
      if (frame == 9)
        std::exit(2);
      std::fill_n(raw.data(), n, frame);
    }
#pragma memcuda launch
    add<<<n / 256, 256>>>(raw.data(), result.data(), 0);
#pragma memcuda stage in(result)
    atExit.push_back(result[0]);
  }
}

int main(int argumentCount, char **arguments) {
  if (argumentCount > 1) {
    std::string name = arguments[1];
    (name == "exit" ? exitFinishesEarlierIterations : diamond)();
    return 0;
  }
  diamond();
  if (!isSpread()) {
    onlyItsEndsCrossTheLink();
    sourceRunsAheadButIsHeldBack();
  }
  buffersThatCarrySomethingStillWork();
  streamsAlongLargeArrays();
  cudaCallsFiltersAndDeviceMemory();
  for (int where : {0, 1, 2, 4})
    stopsAfterEarlierIterations(where);
  memoryStaysFlat();
  EXPECT(rerun("exit", {}));
  EXPECT(rerun("diamond", {"MEMCUDA_GPU_MEMORY=40K"}));
  return ok();
}
