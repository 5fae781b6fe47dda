// The many ways to write a pipeline's loop, its stages and its variables all give the sequential
// loop's results.
// SHARES: 0.4 auto
// VARIANTS: MEMCUDA_CHECK=1 MEMCUDA_THREADS=1
// GPUS: 3
// RANKS: 2
#include "pipeline_check.h"

#include <array>
#include <memory>
#include <sstream>

/// The compiler cannot see what these do.
static int (*volatile firstOf)(const int *) = [](const int *values) { return values[0]; };
static int *hidden = nullptr;

static void loopsOfAnyLength() {
  for (int count : {0, 1, 2, 3, 17}) {
    std::vector<int> raw(n), result(n), seen;
#pragma memcuda pipeline buffer(raw, result)
    for (int frame = 0; frame < count; ++frame) {
#pragma memcuda stage out(raw)
      std::fill(raw.begin(), raw.end(), frame);
#pragma memcuda launch
      add<<<n / 256, 256>>>(raw.data(), result.data(), frame);
#pragma memcuda stage in(result)
      seen.push_back(result.front() + result[n - 1]);
    }
    EXPECT(static_cast<int>(seen.size()) == count);
    for (int frame = 0; frame < count; ++frame)
      EXPECT(seen[frame] == 4 * frame);
  }
}

static void unknownLengthWithSkipsAndAShortEnd() {
  std::vector<int> stream(frames * n + 512, 1), raw(n), result(n);
  size_t position = 0;
  long sum = 0;
  int turn = 0;
#pragma memcuda pipeline buffer(raw, result)
  for (;;) {
    int got = 0;
#pragma memcuda stage out(raw)
    {
      if (++turn % 5 == 0)
        continue;
      got = std::min<int>(n, stream.size() - position);
      if (got == 0)
        break;
      std::fill(std::copy_n(&stream[position], got, raw.data()), raw.data() + n, -7);
      position += got;
    }
#pragma memcuda launch
    add<<<got / 256, 256>>>(raw.data(), result.data(), 1);
#pragma memcuda stage in(result[0 : got])
    for (int i = 0; i < got; ++i)
      sum += result[i];
  }
  EXPECT(sum == 2 * static_cast<long>(stream.size()));
}

/// Its pointers may have other names, so its stages work on the caller's own memory.
static void throughParameters(int *raw, int *result, const int *alias) {
  int wrong = 0;
  hidden = raw;
#pragma memcuda pipeline buffer(raw[0 : n], result[0 : n])
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw[0 : n])
    std::fill_n(hidden, n, frame);
#pragma memcuda launch
    add<<<n / 256, 256>>>(raw, result, 3);
#pragma memcuda stage in(result[0 : n])
    wrong += !allAre(alias, frame + 3) || result[7] != frame + 3;
  }
  EXPECT(wrong == 0);
}

static void aliasesOfLocalBuffers() {
  std::vector<int> raw(n), result(n), pool(2 * n);
  throughParameters(raw.data(), result.data(), result.data());
  struct {
    int *values;
  } writer = {raw.data()};
  auto last = [&] { return result.back(); };
  int *low = pool.data(), *high = low + n, wrong = 0;
#pragma memcuda pipeline buffer(raw, result, low[0 : n], high[0 : n])
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
    {
      std::fill_n(writer.values, n, frame);
      raw[0] = frame;
    }
#pragma memcuda launch
    add<<<n / 256, 256>>>(raw.data(), low, 1);
#pragma memcuda stage in(low[0 : n])out(high[0 : n])
    for (int i = 0; i < n; ++i)
      low[n + i] = 2 * high[i - n];
#pragma memcuda launch
    add<<<n / 256, 256>>>(high, result.data(), 0);
#pragma memcuda stage in(result)
    wrong += last() != 2 * frame + 2 || result[1] != last();
  }
  EXPECT(wrong == 0);
}

static void everyKindOfOwner() {
  int onStack[n];
  std::array<int, n> inlined;
  auto *fromMalloc = static_cast<int *>(std::malloc(n * sizeof(int)));
  int *fromNew = new int[n];
  memcuda::vector<int> pinned(n);
  auto unique = std::make_unique<int[]>(n);
  long sum = 0;
#pragma memcuda pipeline buffer(onStack, inlined, fromMalloc, fromNew[0 : n], pinned,              \
                                unique.get()[0 : n])
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(onStack, inlined)
    for (int i = 0; i < n; ++i)
      onStack[i] = inlined[i] = frame;
#pragma memcuda launch
    add<<<n / 256, 256>>>(onStack, fromMalloc, 1);
#pragma memcuda launch
    add<<<n / 256, 256>>>(inlined.data(), fromNew, 2);
#pragma memcuda stage in(fromMalloc[0 : n], fromNew[0 : n])out(pinned)
    for (int i = 0; i < n; ++i)
      pinned[i] = *(fromMalloc + i) + fromNew[i];
#pragma memcuda launch
    add<<<n / 256, 256>>>(pinned.data(), unique.get(), 0);
#pragma memcuda stage in(unique.get()[0 : n], pinned)
    for (int value : pinned)
      sum += value + unique[5];
  }
  EXPECT(sum == 2L * n * (2 * triangle(frames) + 3 * frames));
  std::free(fromMalloc);
  delete[] fromNew;
}

static void valuesWaitForTheirWriters() {
  std::vector<int> zeroes(n), result(n), totals(n), copy(n);
  int gain = 0, wrong = 0, frame = 0;
#pragma memcuda pipeline buffer(result, copy)
  for (frame = 0; totals[0] < triangle(frames); ++frame) {
#pragma memcuda launch
    add<<<n / 256, 256>>>(zeroes.data(), result.data(), gain);
    const int fromGpu = result[9], doubled = 2 * fromGpu;
#pragma memcuda launch
    accumulate<<<n / 256, 256>>>(result.data(), totals.data());
#pragma memcuda launch
    add<<<n / 256, 256>>>(zeroes.data(), copy.data(), totals[3]);
#pragma memcuda stage in(copy)
    {
      wrong += doubled != 2 * frame || copy[0] != triangle(frame + 1);
      ++gain;
    }
  }
  EXPECT(wrong == 0 && frame == frames && gain == frames &&
         allAre(totals.data(), triangle(frames)));
}

static void opaqueCodeSeesEverything() {
  std::vector<int> raw(n), result(n);
  int wrong = 0;
#pragma memcuda pipeline buffer(raw, result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
    std::fill_n(raw.data(), n, frame);
#pragma memcuda launch
    add<<<n / 256, 256>>>(raw.data(), result.data(), 1);
    int first = frame > 9 ? firstOf(result.data()) : frame + 1;
#pragma memcuda stage
    wrong += first != frame + 1;
  }
  EXPECT(wrong == 0);
}

static void loopsOwnObjects() {
  std::vector<int> totals(n), result(n);
  std::ostringstream log;
#pragma memcuda pipeline
  for (int frame = 0; frame < frames; ++frame) {
    std::vector<int> own(n, frame);
#pragma memcuda launch
    accumulate<<<n / 256, 256>>>(own.data(), totals.data());
  }
#pragma memcuda pipeline buffer(result)
  for (int frame = 0; frame < 12; ++frame) {
    const std::string name = "frame number " + std::to_string(frame) + " of many";
    int found = 0;
#pragma memcuda launch
    add<<<n / 256, 256>>>(totals.data(), result.data(), frame);
#pragma memcuda stage in(result)
    found = result[0];
#pragma memcuda stage
    log << name << ": " << found << '\n';
  }
  EXPECT(mentions(log.str(), {"number 0 of many: 780\nframe number 1 of", "11 of many: 791\n"}));
}

static void rangeLoops() {
  std::vector<std::vector<int>> pictures(frames, std::vector<int>(n, 1));
  std::vector<int> amounts(n), result(n), seen;
#pragma memcuda pipeline buffer(result)
  for (std::vector<int> &picture : pictures) {
#pragma memcuda launch
    add<<<n / 256, 256>>>(picture.data(), result.data(), 4);
#pragma memcuda stage in(result)out(picture)
    std::copy(result.begin(), result.end(), picture.begin());
  }
  for (const std::vector<int> &picture : pictures)
    EXPECT(allAre(picture.data(), 5));

  // Each iteration changes the elements that later ones take.
  std::array<int, 32> steps = {};
#pragma memcuda pipeline
  for (int step : steps) {
#pragma memcuda stage
    seen.push_back(step);
#pragma memcuda launch
    add<<<1, 32>>>(steps.data(), steps.data(), 1);
  }
  EXPECT(seen.size() == 32 && seen[1] == 1 && seen[31] == 31);
}

static void unbracedBodies() {
  std::vector<int> ones(n, 1), totals(n);
  int count = 0;
#pragma memcuda pipeline
  for (int frame = 0; frame < frames; ++frame)
#pragma memcuda launch
    accumulate<<<n / 256, 256>>>(ones.data(), totals.data());
  if (totals[0] == frames)
#pragma memcuda pipeline
    for (int frame = 0; frame < frames; ++frame)
#pragma memcuda stage
      if (frame % 2 == 0)
        ++count;
  EXPECT(allAre(totals.data(), frames) && count == frames / 2);
}

template <class Sum> class Player {
public:
  Sum play() {
#pragma memcuda pipeline buffer(raw, result)
    for (int frame = 0; frame < length(); ++frame) {
#pragma memcuda stage out(raw)
      read();
#pragma memcuda launch
      add<<<blocks(raw.size(), 256), 256>>>(raw.data(), result.data(), offset);
#pragma memcuda stage in(result)
      {
        sum += result[0];
        offset = frame % 3;
      }
    }
    return sum;
  }

private:
  int length() const { return count; }
  void read() { std::fill(raw.begin(), raw.end(), next++); }

  std::vector<int> raw = std::vector<int>(n), result = std::vector<int>(n);
  int count = 7, next = 0, offset = 0;
  Sum sum = 0;
};

static void membersTemplatesAndLambdas() {
  EXPECT(Player<long>().play() == triangle(7) + 6 && Player<double>().play() == triangle(7) + 6);
  std::vector<int> zeroes(n), result(n);
  int sum = 0;
  auto play = [&](auto count) {
#pragma memcuda pipeline buffer(result)
    for (decltype(count) frame = 0; frame < count; ++frame) {
#pragma memcuda launch
      add<<<n / 256, 256>>>(zeroes.data(), result.data(), frame);
#pragma memcuda stage in(result)
      std::for_each(result.begin(), result.begin() + 2, [&](int value) { sum += value; });
    }
  };
  play(frames);
  play(5L);
  EXPECT(sum == 2 * (triangle(frames) + triangle(5)));
}

static void launchOnce(int *values) {
#pragma memcuda launch
  add<<<n / 256, 256>>>(values, values, 1);
}
static void (*volatile launchUnseen)(int *) = launchOnce;

static void launchesAndDirectivesInStages() {
  std::vector<int> raw(n), result(n), totals(n);
  int wrong = 0;
#pragma memcuda data keep(totals)
#pragma memcuda pipeline buffer(raw, result)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
    {
      std::fill_n(raw.data(), n, frame - 2);
      launchOnce(raw.data());
#pragma memcuda tasks
      launchOnce(raw.data());
      wrong += raw[0] != frame;
    }
#pragma memcuda launch
    accumulate<<<n / 256, 256>>>(raw.data(), totals.data());
#pragma memcuda launch
    add<<<n / 256, 256>>>(raw.data(), result.data(), 0);
#pragma memcuda stage inout(result) in(totals[0 : 1])
    {
      launchUnseen(result.data());
      EXPECT(result[n - 1] == frame + 1 && totals[0] == triangle(frame + 1));
    }
  }
  EXPECT(wrong == 0 && allAre(totals.data(), triangle(frames)));
}

int main() {
  loopsOfAnyLength();
  unknownLengthWithSkipsAndAShortEnd();
  aliasesOfLocalBuffers();
  everyKindOfOwner();
  valuesWaitForTheirWriters();
  opaqueCodeSeesEverything();
  loopsOwnObjects();
  rangeLoops();
  unbracedBodies();
  membersTemplatesAndLambdas();
  launchesAndDirectivesInStages();
  return ok();
}
