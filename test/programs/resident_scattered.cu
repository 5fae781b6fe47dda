// Long runs of launches on scattered rows, each on others. Their footprints come to be widened.
#include "statistics.h"

constexpr int side = 256, pitch = side + 8, lastColumn = 60;

__global__ void addLeftNeighbour(int *cells, int column) {
  cells[globalX() * pitch + column] += cells[globalX() * pitch + column - 1] + 1;
}

static void modelStep(std::vector<int> &cells, int column) {
  for (int row = 0; row < side; ++row)
    cells[row * pitch + column] += cells[row * pitch + column - 1] + 1;
}

/// The host reads and writes the gaps between the launches.
static void unasked() {
  std::vector<int> cells = noise(side * pitch, 100), model = cells;
  int seen = 0, expected = 0;
  for (int round = 0; round < 3; ++round) {
    for (int column = 1; column <= lastColumn; ++column) {
#pragma memcuda launch
      addLeftNeighbour<<<side / 64, 64>>>(cells.data(), column);
      if (column % 25 == 0) {
        seen += cells[7 * pitch + column];
        cells[9 * pitch + column + 1] = round;
      }
    }
  }
  for (int round = 0; round < 3; ++round) {
    for (int column = 1; column <= lastColumn; ++column) {
      modelStep(model, column);
      if (column % 25 == 0) {
        expected += model[7 * pitch + column];
        model[9 * pitch + column + 1] = round;
      }
    }
  }
  EXPECT(cells == model && seen == expected);
}

/// A write of the host's in a gap survives a fetch that comes before its `update device`.
static void kept() {
  std::vector<int> cells = noise(side * pitch, 100), model = cells;
  constexpr int gap = 5 * pitch + side;
#pragma memcuda data keep(cells)
  for (int column = 1; column <= lastColumn; ++column) {
    cells[gap] = model[gap] = -column;
#pragma memcuda launch
    addLeftNeighbour<<<side / 64, 64>>>(cells.data(), column);
    modelStep(model, column);
#pragma memcuda update host(cells)
#pragma memcuda update device(cells[gap : 1])
    EXPECT(cells == model);
  }
}

__global__ void sumColumn(const int *cells, int column, int *sums) {
  sums[globalX()] += cells[globalX() * pitch + column];
}

__global__ void addToColumn(int *cells, int width, int column, int amount) {
  cells[globalX() * width + column] += amount;
}

__global__ void copyColumn(int *cells, int to, int from) {
  cells[globalX() * pitch + to] = cells[globalX() * pitch + from];
}

/// Whichever launch is the first to be widened, it must not take that column's old values.
static void anotherStreamWritesAGap(int asyncStep) {
  std::vector<int> cells(side * pitch);
  cudaStream_t sweeping = nullptr, other = nullptr;
  for (cudaStream_t *stream : {&sweeping, &other})
    EXPECT_SUCCESS(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  for (int column = 0; column <= lastColumn; ++column) {
    if (column == asyncStep) {
#pragma memcuda launch async
      addToColumn<<<side / 64, 64, 0, other>>>(cells.data(), pitch, 200, 7);
    }
    if (column < lastColumn) {
#pragma memcuda launch
      addToColumn<<<side / 64, 64, 0, sweeping>>>(cells.data(), pitch, column, 1);
    } else {
      cudaStreamSynchronize(other);
#pragma memcuda launch
      copyColumn<<<side / 64, 64, 0, sweeping>>>(cells.data(), 100, 200);
    }
  }
  for (int row = 0; row < side; ++row)
    EXPECT(cells[row * pitch + 100] == 7);
}

static void guardPagesBetweenRows() {
  constexpr int width = 2 * pageBytes / sizeof(int), count = side * width;
  int *cells = fenced(count);
  for (int row = 0; row < side; ++row)
    EXPECT(mprotect(cells + row * width + width / 2, pageBytes, PROT_NONE) == 0);
  for (int column = 0; column < lastColumn; ++column) {
#pragma memcuda launch inout(cells[0 : count])
    addToColumn<<<side / 64, 64>>>(cells, width, column, 1);
  }
  EXPECT(matches(cells + width, lastColumn, [](int i) { return width + i + 1; }));
}

/// The host's write waits for its `update device`, over an older value on another GPU.
static void gapOnAnotherGpu() {
  std::vector<int> cells(side * pitch);
  constexpr int gap = 5 * pitch + 200;
#pragma memcuda data keep(cells)
  {
    EXPECT_SUCCESS(cudaSetDevice(1));
#pragma memcuda launch
    addToColumn<<<side / 64, 64>>>(cells.data(), pitch, 200, 1);
    EXPECT_SUCCESS(cudaSetDevice(0));
    cells[gap] = 42;
    for (int column = 0; column < lastColumn; ++column) {
#pragma memcuda launch
      addToColumn<<<side / 64, 64>>>(cells.data(), pitch, column, 1);
    }
#pragma memcuda update device(cells[gap : 1])
  }
  EXPECT(cells[gap] == 42 && cells[gap + pitch] == 1);
}

static void sweep(int columns) {
  std::vector<int> cells(side * pitch, 1), sums(side);
  for (int column = 0; column < columns; ++column) {
#pragma memcuda launch
    sumColumn<<<side / 64, 64>>>(cells.data(), column, sums.data());
  }
  EXPECT(sums == std::vector<int>(side, columns));
}

int main(int argumentCount, char **arguments) {
  if (argumentCount > 1 && arguments[1] == std::string("two GPUs"))
    return gapOnAnotherGpu(), 0;
  if (argumentCount > 1)
    return sweep(std::stoi(arguments[1])), 0;
  unasked();
  kept();
  for (int asyncStep = 12; asyncStep < 20; ++asyncStep)
    anotherStreamWritesAGap(asyncStep);
  guardPagesBetweenRows();
  EXPECT(rerun("two GPUs", {"MEMCUDA_GPU=emulated:2", "MEMCUDA_CPU_SHARE=0"}));
  if (hasGpu()) {
    constexpr long columnBytes = side * sizeof(int), allBytes = pitch * columnBytes;
    EXPECT(Statistics({}, "10").total("bytes_to_gpu") == 11 * columnBytes);
    long widened = Statistics({}, "40").total("bytes_to_gpu");
    EXPECT(widened > allBytes * 9 / 10 && widened <= allBytes + columnBytes);
  }
  return ok();
}
