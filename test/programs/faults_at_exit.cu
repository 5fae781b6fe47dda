// A process ends with its own status, whatever it has under way. Each case is a child run.
#include "launch_check.h"

#include <atomic>
#include <thread>

constexpr int n = 1 << 20;

__global__ void count(int *values) { ++values[globalX()]; }

__global__ void trapAtZero(const int *values) {
  if (values[globalX()] == 0)
    __trap();
}

static void launchCount(int *values) {
#pragma memcuda launch
  count<<<n / 256, 256>>>(values);
}

static void leaveAsyncWork() {
  for (int *values : {fenced(n), fenced(n), fenced(n)}) {
#pragma memcuda launch async
    count<<<n / 256, 256>>>(values);
  }
}

static void leaveKeptWork() {
  int *values = fenced(n);
#pragma memcuda map keep(values[0 : n])
  for (int step = 0; step < 20; ++step)
    launchCount(values);
}

/// Their launches may fail while the process ends.
static void leaveLaunchingThreads() {
  static std::atomic<int> launches;
  for (int thread = 0; thread < 3; ++thread) {
    std::thread([values = fenced(n)] {
      while (errorOf([&] { launchCount(values); }).empty())
        ++launches;
    }).detach();
  }
  while (launches < 6)
    std::this_thread::yield();
}

static void leaveAfterTrap() {
  int *values = fenced(n);
  auto trap = [&] {
#pragma memcuda launch
    trapAtZero<<<n / 256, 256>>>(values);
  };
  EXPECT(mentions(errorOf(trap), {"faults_at_exit.cu:", "'trapAtZero'"}));
}

/// A process that has not launched yet may fork, and both may then launch.
static void launchInParentAndChild() {
  int *values = fenced(n);
  pid_t child = fork();
  launchCount(values);
  EXPECT(matches(values, n, [](int i) { return i + 1; }));
  EXPECT(child == 0 || succeeds(child));
}

int main(int argumentCount, char **arguments) {
  void (*const cases[])() = {leaveAsyncWork, leaveKeptWork, leaveLaunchingThreads, leaveAfterTrap,
                             launchInParentAndChild};
  if (argumentCount > 1)
    return cases[std::stoi(arguments[1])](), 0;
  for (size_t index = 0; index < std::size(cases); ++index)
    for (const char *share : {"MEMCUDA_CPU_SHARE=0", "MEMCUDA_CPU_SHARE=auto"})
      if (!rerun(std::to_string(index), {share}))
        return std::printf("case %zu failed with %s\n", index, share), 1;
  return ok();
}
