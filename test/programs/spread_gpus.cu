// Where work and data go in a process with four GPUs.
// MODES: emulated gpu
#include "spread_check.h"
#include "statistics.h"

#include <sstream>

constexpr int gpus = 4;

static bool isEmulated() { return gpuMode() == "emulated"; }

static Statistics run(const std::string &scenario, std::vector<std::string> settings = {}) {
  std::printf("scenario %s\n", scenario.c_str());
  settings.push_back(std::string("MEMCUDA_GPU=") + (isEmulated() ? "emulated:4" : "cuda:4"));
  return Statistics(std::move(settings), scenario);
}

static std::vector<long> blocksByGpu(const Statistics &statistics) {
  size_t start = statistics.text.find('[', statistics.text.find("blocks_by_gpu"));
  std::istringstream list(statistics.text.substr(start));
  std::vector<long> blocks;
  char separator = 0;
  for (long count = 0; list >> separator && separator != ']' && list >> count;)
    blocks.push_back(count);
  return blocks;
}

static bool usesAll(const Statistics &statistics) {
  std::vector<long> blocks = blocksByGpu(statistics);
  return blocks.size() == gpus && std::count(blocks.begin(), blocks.end(), 0) == 0;
}

static void onlyHalosMove(const std::string &kind) {
  Statistics few = run(kind + "10"), many = run(kind + "30");
  EXPECT(blocksByGpu(many) == std::vector<long>(gpus, 30 * 256 / gpus));
  for (const char *key : {"bytes_to_gpu", "bytes_from_gpu"})
    EXPECT(many.total(key) == few.total(key));
  EXPECT(few.total("bytes_to_gpu") <=
         Plate::cells * long{sizeof(int)} + (gpus - 1) * Plate::haloBytes);
  long perStep = (many.total("bytes_between_gpus") - few.total("bytes_between_gpus")) / 20;
  EXPECT(perStep > 0 && perStep <= (gpus - 1) * Plate::haloBytes);
}

static void onDeviceMemory() {
  constexpr int count = 1 << 16;
  unsigned *remote = nullptr;
  EXPECT_SUCCESS(cudaSetDevice(isEmulated() ? 2 : 0));
  EXPECT_SUCCESS(cudaMalloc(&remote, count * sizeof(unsigned)));
  EXPECT_SUCCESS(cudaSetDevice(0));
  std::vector<unsigned> in(count, 5), out(count);
#pragma memcuda launch
  stir<<<count / 128, 128>>>(in.data(), remote, count, 1);
#pragma memcuda tasks
  {
#pragma memcuda launch
    stir<<<count / 128, 128>>>(remote, out.data(), count, 1);
  }
  EXPECT(out == std::vector<unsigned>(count, stirred(5, 2)));
  int device = -1;
  EXPECT(cudaGetDevice(&device) == cudaSuccess && device == 0);
}

/// A library gets one address for all of a distributed array, and later launches keep it current.
static void withDeviceAddress() {
  Plate plate, expected;
  std::vector<int> seen(Plate::cells);
#pragma memcuda data keep(plate.now, plate.next)
  for (int round = 0; round < 2; ++round) {
    plate.advance(2);
    expected.advanceOnHost(2);
    int *cells = plate.now.data();
#pragma memcuda use_device in(cells[0 : Plate::cells])
    EXPECT_SUCCESS(cudaMemcpy(seen.data(), cells, seen.size() * sizeof(int), cudaMemcpyDefault));
    EXPECT(seen == expected.now);
  }
}

static void copyAndFill(int steps) {
  Plate plate, expected;
  int *now = plate.now.data(), *next = plate.next.data();
  constexpr int side = Plate::side, marker = 0x01020304;
#pragma memcuda data keep(plate.now, plate.next)
  for (int step = 0; step < steps; ++step) {
#pragma memcuda launch
    relax<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(now, next, side);
    EXPECT_SUCCESS(cudaMemcpy(now, next, Plate::cells * sizeof(int), cudaMemcpyDeviceToDevice));
    std::fill(next, next + Plate::cells, marker);
  }
  expected.advanceOnHost(steps);
  EXPECT(plate.now == expected.now && plate.next == std::vector<int>(Plate::cells, marker));
}

static void acrossAReset() {
  Plate plate, expected;
#pragma memcuda data keep(plate.now, plate.next)
  for (int round = 0; round < 2; ++round) {
    plate.advance(4);
    EXPECT_SUCCESS(cudaDeviceReset());
  }
  expected.advanceOnHost(8);
  EXPECT(plate.now == expected.now);
}

static void play(const std::string &scenario) {
  if (scenario == "tasks")
    stirChains(8, 20000, 4);
  else if (scenario == "pipeline")
    stirFrames(40, 20000, 4);
  else if (scenario == "failing pipeline")
    stirFrames(40, 20000, 4, 17);
  else if (scenario == "device memory")
    onDeviceMemory();
  else if (scenario == "device address")
    withDeviceAddress();
  else if (scenario == "reset")
    acrossAReset();
  else if (scenario.rfind("copies ", 0) == 0)
    copyAndFill(std::stoi(scenario.substr(7)));
  else
    relaxKept(std::stoi(scenario));
}

int main(int argumentCount, char **arguments) {
  if (argumentCount > 1)
    return play(arguments[1]), 0;
  onlyHalosMove("");
  onlyHalosMove("copies ");
  for (const char *scenario : {"tasks", "pipeline", "failing pipeline", "device address", "reset"})
    EXPECT(usesAll(run(scenario)));
  std::vector<long> expected(isEmulated() ? 3 : 1);
  expected.back() = 1024;
  EXPECT(blocksByGpu(run("device memory")) == expected);
  // These are too small to pay.
  for (const char *scenario : {"10", "tasks"})
    EXPECT(blocksByGpu(run(scenario, {"MEMCUDA_GPUS=auto"})).size() == 1);
  // But one GPU cannot hold this.
  if (isEmulated())
    EXPECT(usesAll(run("200", {"MEMCUDA_GPUS=auto", "MEMCUDA_GPU_MEMORY=300K"})));
  EXPECT(blocksByGpu(run("pipeline", {"MEMCUDA_GPUS=current"})).size() == 1);
  return ok();
}
