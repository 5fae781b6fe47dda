// The jobs that `test-jobs` starts. The argument names one.
#include "../programs/spread_check.h"

#include <cassert>
#include <csignal>
#include <dlfcn.h>
#include <fstream>
#include <functional>
#include <map>

namespace {

struct Greeting {
  Greeting() noexcept { std::puts("constructed"), std::fputs("a remark\n", stderr); }
  ~Greeting() { std::puts("destroyed"); }
} greeting;

__global__ void failInLastBlock(int *out) {
  assert(blockIdx.x + 1 < gridDim.x);
  out[globalX()] = 1;
}

__global__ void addOne(unsigned char *bytes, size_t count) {
  size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count)
    ++bytes[i];
}

__device__ unsigned fibonacci(unsigned index) {
  return index < 2 ? index : fibonacci(index - 1) + fibonacci(index - 2);
}

/// The recursion keeps it on rank 0.
__global__ void addAtHome(const unsigned *in, unsigned *out, unsigned index) {
  out[globalX()] = in[globalX()] + fibonacci(index);
}

/// mpirun has started all ranks, so they are its children.
pid_t processOfRank(int rank) {
  std::string parent = std::to_string(getppid());
  std::ifstream children("/proc/" + parent + "/task/" + parent + "/children");
  for (pid_t child = 0; children >> child;) {
    std::ifstream variables("/proc/" + std::to_string(child) + "/environ");
    for (std::string variable; std::getline(variables, variable, '\0');)
      if (variable == "OMPI_COMM_WORLD_RANK=" + std::to_string(rank))
        return child;
  }
  std::exit(77);
}

void signalRank(int rank, int signal) {
  stirFrames(8, 1000, 1);
  kill(processOfRank(rank), signal);
  for (;;)
    stirFrames(8, 1000, 1);
}

void failOnLastRank() {
  std::vector<int> out(64 * 128);
#pragma memcuda launch
  failInLastBlock<<<64, 128>>>(out.data());
}

/// One task, whose array goes out and comes back whole.
void sendLongMessage(size_t count) {
  std::vector<unsigned char> bytes(count);
  for (size_t i = 0; i < count; i += 4093)
    bytes[i] = i % 251;
#pragma memcuda tasks
  {
#pragma memcuda launch
    addOne<<<(count + 1023) / 1024, 1024>>>(bytes.data(), count);
  }
  for (size_t i = 0; i < count; i += 4093)
    EXPECT(bytes[i] == i % 251 + 1 && (i == 0 || bytes[i - 1] == 1));
}

/// A rank that runs out of room must not bring kept data home over a write that is yet to be told.
void writeBeforeUpdate() {
  constexpr int count = 1 << 16;
  std::vector<unsigned> arrays(5 * count, 1);
  unsigned *first = arrays.data();
#pragma memcuda data keep(arrays)
  {
#pragma memcuda launch
    stir<<<count / 128, 128>>>(first, first, count, 1);
    std::iota(first, first + count, 0);
    for (unsigned *other = first + count; other < first + arrays.size(); other += count) {
#pragma memcuda launch
      stir<<<count / 128, 128>>>(other, other, count, 1);
    }
#pragma memcuda update device(first[0 : count])
  }
  EXPECT(matches(arrays, 5 * count, [](int i) { return i < count ? unsigned(i) : stirred(1, 1); }));
}

/// Rank 0 plans the readers first, since they follow a short task and the second a long one. Only
/// through another rank do they depend on the second.
void dependThroughAnotherRank() {
  constexpr int count = 1 << 14, block = 128, readers = 100, rounds = 2000;
  std::vector<unsigned> values(count, 1), out(readers * block);
#pragma memcuda tasks
  {
#pragma memcuda launch
    stir<<<count / block, block>>>(values.data(), values.data(), count, rounds);
#pragma memcuda launch
    addAtHome<<<1, block>>>(values.data(), values.data(), 5);
#pragma memcuda launch
    stir<<<count / block, block>>>(values.data(), values.data(), count, rounds / 10);
    for (int at = 0; at < readers * block; at += block) {
#pragma memcuda launch
      addAtHome<<<1, block>>>(values.data(), &out[at], 5);
    }
  }
  unsigned expected = stirred(stirred(1, rounds) + 5, rounds / 10) + 5;
  EXPECT(matches(out, readers * block, [&](int) { return expected; }));
}

void readInForkedChild() {
  std::vector<unsigned> values(1 << 16, 1);
  for (int step = 0; step < 2; ++step) {
#pragma memcuda launch
    stir<<<512, 128>>>(values.data(), values.data(), 1 << 16, 1);
    pid_t child = fork();
    if (child == 0)
      _exit(values[60000] == stirred(1, step + 1) ? 0 : 1);
    EXPECT(succeeds(child));
  }
}

void startOwnMpi() {
  auto *start = reinterpret_cast<int (*)(int *, char ***)>(dlsym(RTLD_DEFAULT, "MPI_Init"));
  start(nullptr, nullptr);
}

void exitInsideRegion() {
  static Plate plate;
  std::atexit([] {
    Plate expected;
    expected.advanceOnHost(4);
    std::puts(plate.now == expected.now ? "home" : "LOST");
  });
#pragma memcuda data keep(plate.now, plate.next)
  {
    plate.advance(4);
    std::exit(3);
  }
}

} // namespace

int main(int count, char **words) {
  long number = count > 2 ? std::stol(words[2]) : 0;
  const std::map<std::string, std::function<void()>> scenarios = {
      {"stencil", [&] { relaxKept(number); }},
      {"tasks", [&] { stirChains(8, 20000, number); }},
      {"pipeline", [&] { stirFrames(48, 20000, number); }},
      {"tiny", [] { stirFrames(48, 256, 1), stirChains(8, 256, 1); }},
      {"throwing-sink", [] { stirFrames(40, 20000, 4, 17); }},
      {"long-message", [&] { sendLongMessage(number); }},
      {"child", [] { EXPECT(rerun("tiny", {})); }},
      {"exit", exitInsideRegion},
      {"_exit", [] { stirFrames(8, 1000, 1), _exit(0); }},
      {"quick_exit", [] { stirFrames(8, 1000, 1), std::quick_exit(0); }},
      {"late-update", writeBeforeUpdate},
      {"detour", dependThroughAnotherRank},
      {"fork", readInForkedChild},
      {"kill", [&] { signalRank(number, SIGKILL); }},
      {"freeze", [&] { signalRank(number, SIGSTOP); }},
      {"assert", failOnLastRank},
      {"own-mpi", startOwnMpi}};
  std::puts("main");
  scenarios.at(words[1])();
  return ok();
}
