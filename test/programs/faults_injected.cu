// Makes every allocation, copy and kernel of several kinds of launch fail in turn.
// MODES: emulated
#include "../../runtime/devices/Injection.h"
#include "launch_check.h"

#include <functional>

using memcuda::injection::Operation;

/// Of each group of elements, the kernels count in the first half and must leave the rest.
constexpr int group = 512, groups = 96, n = group * groups;

__global__ void count(int *values) { ++values[blockIdx.x * group + threadIdx.x]; }

__global__ void countAt(const int *places, int *values) {
  atomicAdd(&values[places[globalX()]], 1);
}

__global__ void countThrough(int *const *table) { ++(*table)[blockIdx.x * group + threadIdx.x]; }

struct Scenario {
  const char *name;
  /// How often each element is counted.
  int steps;
  std::function<void(int *)> run;
};

static void once(int *values) {
#pragma memcuda launch
  count<<<groups, group / 2>>>(values);
}

template <void (*run)(int *)> static void pinned(int *values) {
  memcuda::vector<int> copy(values, values + n);
  std::string error = errorOf([&] { run(copy.data()); });
  std::copy(copy.begin(), copy.end(), values);
  if (!error.empty())
    throw memcuda::Error(error);
}

static void scattered(int *values) {
  std::vector<int> places(n / 2);
  for (int i = 0; i < n / 2; ++i)
    places[i] = i / (group / 2) * group + (i * 7) % (group / 2);
#pragma memcuda launch inout(values[blockIdx.x * group : group / 2])
  countAt<<<groups, group / 2>>>(places.data(), values);
}

static void filtered(int *values) {
  for (unsigned turn = 0; turn < 2; ++turn) {
#pragma memcuda launch filter(blockIdx.x / 5 % 2 == turn)
    count<<<groups, group / 2>>>(values);
  }
}

static void asynchronous(int *values) {
  std::string error = errorOf([&] {
#pragma memcuda launch async
    count<<<groups, group / 2>>>(values);
  });
  if (cudaDeviceSynchronize() != cudaSuccess)
    error += "the stream failed";
  if (error.empty())
    return;
  // On an emulated GPU work also fails as it runs, and such a fault lasts.
  if (gpuMode() != "cuda")
    EXPECT_SUCCESS(cudaDeviceReset());
  throw memcuda::Error(error);
}

static void kept(int *values) {
#pragma memcuda data keep(values[0 : n])
  for (int step = 0; step < 3; ++step) {
    once(values);
#pragma memcuda update host(values[0 : group])
  }
}

static void unasked(int *values) {
  for (int step = 0; step < 3; ++step) {
#pragma memcuda launch
    count<<<groups, group / 2>>>(values);
  }
}

static void asTasks(int *values) {
#pragma memcuda tasks
  for (int step = 0; step < 3; ++step) {
#pragma memcuda launch
    count<<<groups / 2, group / 2>>>(values);
#pragma memcuda launch device(cpu)
    count<<<1, group / 2>>>(values + n / 2);
#pragma memcuda launch
    count<<<groups / 2 - 1, group / 2>>>(values + n / 2 + group);
  }
}

static void asPipeline(int *values) {
  std::vector<int> frame(group / 2);
#pragma memcuda pipeline buffer(frame)
  for (int step = 0; step < 12; ++step) {
#pragma memcuda stage out(frame)
    std::fill(frame.begin(), frame.end(), 0);
#pragma memcuda launch
    count<<<1, group / 2>>>(frame.data());
#pragma memcuda launch
    count<<<1, group / 2>>>(frame.data());
#pragma memcuda stage in(frame)inout(values[0 : n])
    for (int i = 0; i < n; ++i)
      values[i] += i % group < group / 2 ? frame[i % group] : 0;
  }
}

static void inPlace(int *values) {
#pragma memcuda launch inout(values[0 : n])
  countThrough<<<groups, group / 2>>>(&values);
}

/// Returns whether `kind` came up often enough to fail. With `isLasting`, all later ones fail too.
static bool tryFailure(const Scenario &scenario, Operation kind, int spared, bool isLasting) {
  static int *const values = fenced(n);
  std::iota(values, values + n, 0);
  // The runtime would otherwise have all that it needs from the last time.
  if (kind == Operation::Allocate)
    EXPECT_SUCCESS(cudaDeviceReset());

  int seen = 0;
  std::string error;
  {
    memcuda::injection::Failures failures([&](Operation operation) {
      if (operation != kind)
        return false;
      auto earlier = seen++;
      return isLasting ? earlier >= spared : earlier == spared;
    });
    error = errorOf([&] { scenario.run(values); });
  }
  bool hasFailed = seen > spared;
  // As long as there is some memory to stage in, a shortage only slows a launch down.
  bool mayThrow = hasFailed && (kind != Operation::Allocate || isLasting);
  bool isRight = error.empty() || mayThrow;
  for (int i = 0; i < n && isRight; ++i) {
    int counted = values[i] - i, expected = i % group < group / 2 ? scenario.steps : 0;
    isRight = error.empty() ? counted == expected : counted >= 0 && counted <= expected;
    if (!isRight)
      std::printf("element %d was counted %d times, not %d\n", i, counted, expected);
  }
  if (!isRight)
    std::printf("%s, operation %d, %d spared, lasting %d: %s\n", scenario.name,
                static_cast<int>(kind), spared, isLasting, error.c_str());
  EXPECT(isRight);
  return hasFailed;
}

int main(int argumentCount, char **) {
  const Scenario scenarios[] = {{"pageable", 1, once},       {"pinned", 1, pinned<once>},
                                {"scattered", 1, scattered}, {"filtered", 1, filtered},
                                {"async", 1, asynchronous},  {"kept", 3, kept},
                                {"unasked", 3, unasked},     {"in place", 1, inPlace},
                                {"tasks", 3, asTasks},       {"pinned tasks", 3, pinned<asTasks>},
                                {"pipeline", 24, asPipeline}};
  std::vector<Operation> kinds = {Operation::Copy, Operation::Run};
  // A real GPU takes long to reset.
  if (argumentCount == 1 || gpuMode() != "cuda")
    kinds.push_back(Operation::Allocate);
  for (const Scenario &scenario : scenarios) {
    int failures = 0;
    for (Operation kind : kinds)
      for (bool isLasting : {false, true})
        for (int spared = 0; tryFailure(scenario, kind, spared, isLasting); ++spared)
          ++failures;
    std::printf("%s: %d failures\n", scenario.name, failures);
    EXPECT(failures >= 2);
  }
  if (argumentCount > 1)
    return 0;
  // Launches now run in passes, and lost memory would soon leave no room for any.
  EXPECT(rerun("again", {"MEMCUDA_GPU_MEMORY=128K"}));
  EXPECT(rerun("again", {"MEMCUDA_CPU_SHARE=0.4"}));
  return ok();
}
