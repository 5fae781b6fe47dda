// Stages that change the pointers, counts, containers and variables that other actors depend on.
// SHARES: 0.4 auto
// VARIANTS: MEMCUDA_CHECK=1
// FLAGS: -Xcompiler -fopenmp -lgomp
// GPUS: 3
// RANKS: 2
#include "pipeline_check.h"

#include <functional>
#include <iterator>
#include <sstream>

__global__ void subtract(const int *now, const int *before, int *out) {
  out[globalX()] = now[globalX()] - before[globalX()];
}

__global__ void countUpTo(int *count, int limit) { atomicAdd(count, globalX() < limit ? 1 : 0); }

__constant__ int gain[1];
__global__ void amplify(int *out) { out[globalX()] = gain[0]; }

static void sectionsSeeSwappedPointers() {
  std::vector<int> both(2 * n), result(n);
  int *now = both.data(), *before = now + n;
#pragma memcuda pipeline buffer(result)
  for (int frame = 1; frame < frames; ++frame) {
#pragma memcuda stage out(now[0 : n])
    std::fill_n(now, n, triangle(frame + 1));
#pragma memcuda launch
    subtract<<<n / 256, 256>>>(now, before, result.data());
#pragma memcuda stage in(result)
    {
      EXPECT(allAre(result.data(), frame));
      std::swap(now, before);
    }
  }
}

static void sectionsSeeCounts() {
  std::vector<int> zeroes(n), result(n);
  int count = 0, sum = 0;
#pragma memcuda pipeline buffer(result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage
    count = 0;
#pragma memcuda launch
    countUpTo<<<1, 256>>>(&count, frame);
#pragma memcuda launch
    add<<<n / 256, 256>>>(zeroes.data(), result.data(), frame);
#pragma memcuda stage in(result[0 : count])
    sum += std::count(result.data(), result.data() + count, frame);
  }
  EXPECT(sum == triangle(frames));
}

static void swappedBuffers() {
  std::vector<int> ping(n), pong(n), before(n), result(n);
#pragma memcuda pipeline buffer(ping, pong, result)
  for (int frame = 1; frame < frames; ++frame) {
#pragma memcuda stage out(ping)
    std::fill_n(ping.data(), n, triangle(frame + 1) - 1);
#pragma memcuda launch
    add<<<n / 256, 256>>>(ping.data(), pong.data(), 1);
#pragma memcuda stage
    if (frame % 8 == 0)
      std::swap(ping, pong);
#pragma memcuda launch
    subtract<<<n / 256, 256>>>(frame % 8 == 0 ? ping.data() : pong.data(), before.data(),
                               result.data());
#pragma memcuda stage in(result)inout(ping, pong, before)
    {
      EXPECT(allAre(result.data(), frame));
      before.swap(frame % 8 == 0 ? ping : pong);
    }
  }
  EXPECT(allAre(before.data(), triangle(frames)));
}

static void swappedHeapBuffers() {
  int *ping = new int[n], *pong = new int[n];
#pragma memcuda pipeline buffer(ping[0 : n], pong[0 : n])
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(ping[0 : n])
    std::fill_n(ping, n, frame);
#pragma memcuda launch
    add<<<n / 256, 256>>>(ping, pong, 1);
#pragma memcuda stage
    std::swap(ping, pong);
#pragma memcuda stage in(ping[0 : n])
    EXPECT(allAre(ping, frame + 1));
  }
  delete[] ping;
  delete[] pong;
}

/// The vector shrinks and grows within its capacity, and at last gets new memory in each frame.
static void resizedBuffer() {
  std::vector<int> raw(n), result(n);
#pragma memcuda pipeline buffer(raw, result)
  for (int frame = 0; frame < frames; ++frame) {
    const int length = frame % 3 == 1 ? n / 2 : n;
#pragma memcuda stage out(raw)
    if (frame < frames / 2)
      raw.assign(length, frame);
    else
      raw = std::vector<int>(length, frame);
#pragma memcuda launch
    add<<<length / 256, 256>>>(raw.data(), result.data(), 1);
#pragma memcuda stage in(result[0 : length])
    EXPECT(allAre(result.data(), frame + 1, length));
  }
}

static void arraysWithoutSections() {
  std::vector<int> stamps(1);
  char name[16] = "";
#pragma memcuda pipeline
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage
    stamps[0] = frame;
#pragma memcuda stage
    std::snprintf(name, sizeof name, "%d", stamps.front());
#pragma memcuda stage
    EXPECT(name == std::to_string(frame));
  }
}

struct Tally {
  explicit Tally(int &total) : total(total) {}
  int &total;
};

static void remember(int *&place, int *number) { place = number; }

static void variablesWithOtherNames() {
  int total = 0, steps = 0, turns = 0, seen = 0;
  int *stepsAlias = nullptr;
  Tally tally(total);
  remember(stepsAlias, &steps);
  auto turnsAlias = std::ref(turns);
#pragma memcuda pipeline
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage
    EXPECT(frame >= 0);
#pragma memcuda stage
    {
      tally.total += frame;
      total += 1;
      ++*stepsAlias;
      ++turnsAlias.get();
      seen += steps + turns;
    }
  }
  EXPECT(total == triangle(frames) + frames && seen == 2 * triangle(frames + 1));
}

static void cudaCallsThatTheCompilerCannotSee() {
  std::function<void(int)> setGain = [](int value) {
    EXPECT_SUCCESS(cudaMemcpyToSymbol(gain, &value, sizeof value));
  };
  std::vector<int> early(n), late(n);
#pragma memcuda pipeline buffer(early)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda launch
    amplify<<<n / 256, 256>>>(early.data());
#pragma memcuda stage in(early)
    {
      EXPECT(allAre(early.data(), frame));
      setGain(frame + 1);
    }
  }
#pragma memcuda pipeline buffer(late)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda launch
    amplify<<<n / 256, 256>>>(late.data());
#pragma memcuda stage in(late)
    EXPECT(allAre(late.data(), frame > 20 ? frame : frames));
#pragma memcuda stage out(gain)
    if (frame >= 20)
      setGain(frame + 1);
  }
}

struct Numbers {
  std::istream &stream;
  std::istream_iterator<int> begin() const { return {stream}; }
  std::istream_iterator<int> end() const { return {}; }
};

static void rangeOverAStream() {
  std::istringstream text("0 1 2 3 4 5 6 7 8 9 10 11");
  Numbers numbers = {text};
  std::vector<int> zeroes(n), result(n);
#pragma memcuda pipeline buffer(result)
  for (const int &number : numbers) {
#pragma memcuda launch
    add<<<n / 256, 256>>>(zeroes.data(), result.data(), number);
#pragma memcuda stage in(result)
    EXPECT(allAre(result.data(), number));
  }
}

namespace options {
namespace {
int step = 1;
}
} // namespace options

template <class... Numbers> static void namesThatOnlyHoldInAStage(Numbers... extras) {
  std::vector<int> zeroes(n), result(n);
  int sum = 0, i = 0;
#pragma memcuda pipeline buffer(result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda launch
    add<<<n / 256, 256>>>(zeroes.data(), result.data(), (frame + ... + extras));
#pragma memcuda stage in(result)
    try {
      using namespace options;
#pragma omp parallel for num_threads(2) reduction(+ : sum)
      for (i = 0; i < 4; ++i)
        sum += result[i];
      throw std::string((step + ... + extras), 'x');
    } catch (const std::string &thrown) {
      sum += static_cast<int>(thrown.size());
    }
  }
  EXPECT(sum == 4 * (triangle(frames) + 5 * frames) + 6 * frames);
}

int main() {
  sectionsSeeSwappedPointers();
  sectionsSeeCounts();
  swappedBuffers();
  swappedHeapBuffers();
  resizedBuffer();
  arraysWithoutSections();
  variablesWithOtherNames();
  cudaCallsThatTheCompilerCannotSee();
  rangeOverAStream();
  namesThatOnlyHoldInAStage(2, 3);
  return ok();
}
