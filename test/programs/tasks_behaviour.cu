// What a `tasks` statement promises besides its results: what moves, when it runs, how it fails.
// SHARES: auto
// GPUS: 3
// RANKS: 3
#include "statistics.h"

#include <atomic>
#include <cassert>
#include <malloc.h>
#include <thread>

constexpr int n = 1 << 17, grid = n / 256;
constexpr long bytes = n * sizeof(int);
using Values = std::vector<int>;

__global__ void next(const int *in, int *out) { out[globalX()] = in[globalX()] + 1; }
__global__ void increment(int *values) { ++values[globalX()]; }
__global__ void say(int number) { printf("%d", number); }

__global__ void nextOfPositive(const int *in, int *out) {
  assert(in[globalX()] > 0);
  out[globalX()] = in[globalX()] + 1;
}

static void launchNext(const Values &in, Values &out) {
#pragma memcuda launch
  next<<<grid, 256>>>(in.data(), out.data());
}

static bool areAll(const Values &values, int expected) {
  return matches(values, static_cast<int>(values.size()), [&](int) { return expected; });
}

static void chain() {
  Values a(n, 1), b(n), c(n);
#pragma memcuda tasks
  {
    launchNext(a, b);
    for (int step = 0; step < 10; ++step) {
      launchNext(b, c);
      // This call cannot tell whether they have run, and does not wait.
      EXPECT_SUCCESS(cudaGetLastError());
      launchNext(c, b);
    }
  }
  EXPECT(areAll(b, 22) && areAll(c, 21));
}

static void loopAroundRegions() {
  Values a(n, 1), b(n, 2);
  for (int step = 0; step < 10; ++step) {
#pragma memcuda tasks
    {
#pragma memcuda launch
      increment<<<grid, 256>>>(a.data());
#pragma memcuda launch
      increment<<<grid, 256>>>(b.data());
    }
  }
  EXPECT(areAll(a, 11) && areAll(b, 12));
}

static void scratchBetweenTasks() {
  Values a(n, 1), between(n), c(n);
#pragma memcuda data scratch(between)
#pragma memcuda tasks
  {
    launchNext(a, between);
    launchNext(between, c);
  }
  EXPECT(areAll(c, 3));
}

static void dataStaysOnItsDevice() {
  if (!hasGpu())
    return;
  std::vector<std::string> onGpu = {"MEMCUDA_CPU_SHARE=0"};
  EXPECT(Statistics(onGpu, "chain").moved("next", bytes, 2 * bytes));
  EXPECT(Statistics(onGpu, "loop").total("bytes_to_gpu") == 2 * bytes);
  EXPECT(Statistics(onGpu, "scratch").moved("next", bytes, bytes));
}

/// The kernel works in place, so the flag shows whether it has run.
static void startsBeforeItsEnd() {
  static std::atomic<int> flag = 0;
#pragma memcuda tasks
  {
#pragma memcuda launch device(cpu)
    increment<<<1, 1>>>(reinterpret_cast<int *>(&flag));
    while (flag == 0)
      std::this_thread::yield();
  }
}

static void memoryStaysBounded() {
  constexpr int tasks = 40'000;
  Values counts(tasks);
  size_t early = 0, late = 0;
#pragma memcuda tasks
  for (int task = 0; task < tasks; ++task) {
#pragma memcuda launch
    increment<<<1, 1>>>(counts.data() + task);
    size_t &most = task < tasks / 4 ? early : late;
    if (task % 256 == 0)
      most = std::max(most, mallinfo2().uordblks);
  }
  EXPECT(areAll(counts, 1));
  // Each task that was never freed would add more than 500 bytes.
  EXPECT(late < early + tasks * size_t{200});
}

static void failureCancelsDependants() {
  Values zeros(n, 0), failed(n), dependant(n, 7), further(n, 7), input(n, 1), independent(n);
  bool reachedEnd = false;
  int line = 0;
  std::string error;
  messagesOf([&] {
    error = errorOf([&] {
#pragma memcuda tasks
      {
        line = __LINE__ + 2;
#pragma memcuda launch device(cpu)
        nextOfPositive<<<grid, 256>>>(zeros.data(), failed.data());
        launchNext(failed, dependant);
        launchNext(input, independent);
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        launchNext(dependant, further);
        reachedEnd = true;
      }
    });
  });
  EXPECT(mentions(error, {"tasks_behaviour.cu:" + std::to_string(line), "ssertion",
                          "2 dependent tasks were cancelled"}));
  EXPECT(reachedEnd && areAll(dependant, 7) && areAll(further, 7) && areAll(independent, 2));
}

static void refusalWaitsForTheEnd() {
  Values input(n, 1), small(n / 2, 7), dependant(n / 2, 7), independent(n);
  std::string error = errorOf([&] {
#pragma memcuda tasks
    {
#pragma memcuda launch
      next<<<grid, 256>>>(input.data(), small.data());
#pragma memcuda launch
      next<<<grid / 2, 256>>>(small.data(), dependant.data());
#pragma memcuda launch
      increment<<<1, 2048>>>(nullptr);
      launchNext(input, independent);
    }
  });
  EXPECT(mentions(error, {"outside its allocation", "1 other task failed too",
                          "1 dependent task was cancelled"}));
  EXPECT(areAll(small, 7) && areAll(dependant, 7) && areAll(independent, 2));
}

static void updateReportsWhatItWouldShow() {
  Values input(n, 1), small(n / 2), good(n);
#pragma memcuda tasks
  {
#pragma memcuda launch
    next<<<grid, 256>>>(input.data(), small.data());
    launchNext(input, good);
#pragma memcuda update host(good)
    EXPECT(areAll(good, 2));
    std::string error = errorOf([&] {
#pragma memcuda update host(small)
    });
    EXPECT(mentions(error, {"outside its allocation"}));
  }
}

static void exceptionWaitsForTasks() {
  Values a(n, 1), b(n);
  try {
#pragma memcuda tasks
    {
      launchNext(a, b);
      throw std::logic_error("the program's own");
    }
  } catch (const std::logic_error &) {
    EXPECT(areAll(b, 2));
  }
}

/// Nothing tells how far such a pointer reaches.
[[gnu::noinline]] static void updateThrough(int *const *pointer) {
  int *values = *pointer;
#pragma memcuda update host(values)
  EXPECT(values[n - 1] == 2);
}

static void waitsShowResults() {
  Values a(n, 1), b(n), c(n), d(n);
  int *pointer = b.data();
#pragma memcuda tasks
  {
    launchNext(a, b);
    updateThrough(&pointer);
    launchNext(b, c);
    EXPECT_SUCCESS(cudaDeviceSynchronize());
    EXPECT(areAll(c, 3));
    launchNext(c, a);
    EXPECT_SUCCESS(cudaMemcpy(d.data(), a.data(), bytes, cudaMemcpyDeviceToHost));
    EXPECT(areAll(d, 4));
  }
}

static void blockingCallsFreeInputs() {
  Values input(n), back(n);
  int *onDevice = nullptr;
  EXPECT_SUCCESS(cudaMalloc(&onDevice, bytes));
#pragma memcuda tasks
  for (int step = 0; step < 3; ++step) {
    for (int &value : input)
      value = step;
#pragma memcuda launch
    next<<<grid, 256>>>(input.data(), onDevice);
    EXPECT_SUCCESS(cudaMemcpy(back.data(), onDevice, bytes, cudaMemcpyDeviceToHost));
    EXPECT(areAll(back, step + 1));
  }
  EXPECT_SUCCESS(cudaFree(onDevice));
}

static void callbackSeesResults() {
  static Values a(n, 1), b(n);
  static bool hasSeen = false;
#pragma memcuda tasks
  {
    launchNext(a, b);
    EXPECT_SUCCESS(cudaLaunchHostFunc(nullptr, [](void *) { hasSeen = areAll(b, 2); }, nullptr));
  }
  EXPECT_SUCCESS(cudaDeviceSynchronize());
  EXPECT(hasSeen);
}

static void copiesAndFillsWait() {
  Values a(n, 1), b(n), c(n), d(n);
#pragma memcuda tasks
  {
    launchNext(a, b);
    std::fill(a.begin(), a.end(), 5);
    std::copy(b.begin(), b.end(), c.begin());
    launchNext(a, d);
  }
  EXPECT(areAll(c, 2) && areAll(d, 6));
}

static void loopThatWaitsMeetsTheFailure() {
  Values input(n, 1), small(n / 2);
  int turns = 0;
  std::string error = errorOf([&] {
#pragma memcuda tasks
    for (; small[0] == 0; ++turns) {
#pragma memcuda launch
      next<<<grid, 256>>>(input.data(), small.data());
      cudaDeviceSynchronize();
    }
  });
  EXPECT(turns == 1 && mentions(error, {"outside its allocation"}));
}

__global__ void incrementSome(int *values, const int *count) {
  for (int i = globalX(); i < *count; i += n / 2)
    ++values[i];
}

[[gnu::noinline]] static void incrementThrough(int *const *values, const int *count) {
#pragma memcuda launch
  incrementSome<<<grid / 2, 256>>>(*values, count);
}

static void keptRangeClipsNoFootprint() {
  Values values(n, 1);
  int *first = values.data(), count = n;
#pragma memcuda data keep(first[0 : n / 2])
#pragma memcuda tasks
  incrementThrough(&first, &count);
  EXPECT(areAll(values, 2));
}

__global__ void nextColumn(int *matrix, int column) {
  matrix[globalX() * 256 + column] = matrix[globalX() * 256 + column - 1] + 1;
}

/// The host writes to the columns that no task has.
static void columnsLeaveTheirNeighboursAlone() {
  Values matrix(n);
#pragma memcuda tasks
  for (int column = 1; column < 128; ++column) {
#pragma memcuda launch
    nextColumn<<<grid / 256, 256>>>(matrix.data(), column);
    for (int row = 0; row < grid; ++row)
      matrix[row * 256 + 128 + column] = column;
  }
  EXPECT(matches(matrix, n, [](int i) { return i % 128; }));
}

[[gnu::noinline]] static void addTwoThroughLocals(Values &values) {
  Values between(n);
#pragma memcuda launch
  next<<<grid, 256>>>(values.data(), between.data());
#pragma memcuda launch
  next<<<grid, 256>>>(between.data(), values.data());
}

static void calleesMayHaveLocals() {
  Values a(n, 1), b(n, 5);
#pragma memcuda tasks
  for (int step = 0; step < 3; ++step) {
    addTwoThroughLocals(a);
    addTwoThroughLocals(b);
  }
  EXPECT(areAll(a, 7) && areAll(b, 11));
}

static void deviceMemoryIsOrdered() {
  Values host(n, 1), back(n);
  int *first = nullptr, *second = nullptr;
  cudaStream_t stream = nullptr;
  EXPECT_SUCCESS(cudaMalloc(&first, bytes));
  EXPECT_SUCCESS(cudaMalloc(&second, bytes));
  EXPECT_SUCCESS(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
#pragma memcuda tasks
  {
    EXPECT_SUCCESS(cudaMemcpy(first, host.data(), bytes, cudaMemcpyHostToDevice));
    for (int step = 0; step < 20; ++step) {
#pragma memcuda launch
      next<<<grid, 256>>>(first, second);
#pragma memcuda launch
      next<<<grid / 2, 256, 0, stream>>>(second, first);
#pragma memcuda launch
      next<<<grid / 2, 256>>>(second + n / 2, first + n / 2);
    }
#pragma memcuda launch
    next<<<grid, 256>>>(first, back.data());
    EXPECT_SUCCESS(cudaFree(first));
  }
  EXPECT(areAll(back, 42));
  EXPECT_SUCCESS(cudaFree(second));
  EXPECT_SUCCESS(cudaStreamDestroy(stream));
}

static void useDeviceWaits() {
  if (!hasGpu())
    return;
  Values a(n, 1), b(n), c(n);
  int *kept = b.data();
#pragma memcuda data keep(kept[0 : n])
#pragma memcuda tasks
  {
    launchNext(a, b);
#pragma memcuda use_device(kept[0 : n])
    {
#pragma memcuda launch
      increment<<<grid, 256>>>(kept);
    }
    launchNext(b, c);
  }
  EXPECT(areAll(c, 4));
}

static void threadsHaveTheirOwnRegions() {
  const Values shared(n, 1);
  std::vector<std::thread> threads(6);
  for (std::thread &thread : threads) {
    thread = std::thread([&] {
      Values a(n), b(n);
      for (int turn = 0; turn < 5; ++turn) {
#pragma memcuda tasks
        {
          launchNext(shared, a);
          launchNext(a, b);
          launchNext(b, a);
        }
        EXPECT(areAll(a, 4));
      }
    });
  }
  for (std::thread &thread : threads)
    thread.join();
}

[[noreturn]] static void exitInsideRegion() {
  static Values a(n, 1), b(n);
  std::atexit([] { std::_Exit(areAll(b, 2) ? 0 : 1); });
#pragma memcuda tasks
  {
    launchNext(a, b);
    std::exit(1);
  }
}

static void printInOrder() {
#pragma memcuda tasks
  for (int number = 0; number < 10; ++number) {
#pragma memcuda launch
    say<<<1, 1>>>(number);
  }
}

static void outputKeepsItsOrder() {
  std::string printed = messagesOf([] {
    std::fflush(stdout);
    int original = dup(STDOUT_FILENO);
    EXPECT(original >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0);
    printInOrder();
    std::fflush(stdout);
    EXPECT(dup2(original, STDOUT_FILENO) >= 0);
  });
  EXPECT(printed == "0123456789");
}

static void faultReachesTheEnd() {
  Values zeros(n, 0), failed(n), dependant(n, 7);
  std::string error = errorOf([&] {
#pragma memcuda tasks
    {
#pragma memcuda launch device(gpu)
      nextOfPositive<<<1, 1>>>(zeros.data(), failed.data());
#pragma memcuda launch device(cpu)
      next<<<grid, 256>>>(failed.data(), dependant.data());
    }
  });
  EXPECT(mentions(error, {"nextOfPositive", "ssert", "1 dependent task was cancelled"}));
  EXPECT(areAll(dependant, 7));
}

int main(int argumentCount, char **arguments) {
  const std::pair<std::string, void (*)()> scenarios[] = {{"chain", chain},
                                                          {"loop", loopAroundRegions},
                                                          {"scratch", scratchBetweenTasks},
                                                          {"exit", exitInsideRegion},
                                                          {"fault", faultReachesTheEnd}};
  if (argumentCount > 1) {
    for (const auto &[name, scenario] : scenarios)
      if (name == arguments[1])
        scenario();
    return 0;
  }
  if (!isSpread()) {
    startsBeforeItsEnd();
    dataStaysOnItsDevice();
  }
  chain();
  loopAroundRegions();
  scratchBetweenTasks();
  memoryStaysBounded();
  failureCancelsDependants();
  refusalWaitsForTheEnd();
  updateReportsWhatItWouldShow();
  exceptionWaitsForTasks();
  waitsShowResults();
  blockingCallsFreeInputs();
  callbackSeesResults();
  copiesAndFillsWait();
  loopThatWaitsMeetsTheFailure();
  keptRangeClipsNoFootprint();
  columnsLeaveTheirNeighboursAlone();
  calleesMayHaveLocals();
  deviceMemoryIsOrdered();
  useDeviceWaits();
  threadsHaveTheirOwnRegions();
  outputKeepsItsOrder();
  EXPECT(rerun("exit", {}));
  EXPECT(rerun("fault", {}));
  return ok();
}
