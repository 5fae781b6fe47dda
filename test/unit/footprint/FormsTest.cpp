// The usual forms of kernels have exact footprints, for the grid and for a chunk of it.
#include "test/unit/footprint/Launch.h"

#include <gtest/gtest.h>

namespace memcuda::test {
namespace {

/// `x`, `y` and `z` are the thread's place in the grid, and `threads` is the grid's width.
std::string kernel(const std::string &parameters, const std::string &body,
                   const std::string &type = "int") {
  return "__global__ void kernel(" + parameters + ") {\nusing T = " + type + R"(;
    T x = (T)blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
      z = blockIdx.z * blockDim.z + threadIdx.z, threads = (T)gridDim.x * blockDim.x;
    )" + body +
         "}";
}

/// 1024 threads in 8 blocks, with n = 1000.
Launch line(const std::string &body, int64_t n = 1000, const std::string &type = "int") {
  return {kernel("float *in, float *out, " + type + " n", body, type), {8, 1, 1}, {128, 1, 1}, {n}};
}

/// 16 by 16 threads per block, on an image of 1000 by 100.
Launch image(const std::string &body, Dim3 grid = {63, 7, 1}) {
  return {kernel("float *in, float *out, int w, int h", body), grid, {16, 16, 1}, {1000, 100}};
}

constexpr BlockBox thirdBlock = {{2, 0, 0}, {1, 1, 1}};
constexpr BlockBox lastBlock = {{7, 0, 0}, {1, 1, 1}};
/// Rows 16 to 31 of an image.
constexpr BlockBox secondBand = {{0, 1, 0}, {63, 1, 1}};

TEST(Forms, GuardedMap) {
  for (const char *body :
       {"if (x < n) out[x] = in[x];", "if (x >= n) return; out[x] = in[x];",
        "if (x < n) { if (in[x] > 0) out[x] = 1; else out[x] = 2; }",
        "if (x < n) { out[x] = 0; for (int k = 0; k < n; ++k) out[x] += in[x]; }"}) {
    Launch launch = line(body);
    EXPECT_EQ(launch.whole(), "in: reads [0, 1000); out: writes [0, 1000)") << body;
    EXPECT_EQ(launch.of(lastBlock), "in: reads [896, 1000); out: writes [896, 1000)") << body;
  }
}

TEST(Forms, UpdateInPlaceReadsFirst) {
  EXPECT_EQ(line("if (x < n) out[x] += 1;").whole(), "out: reads [0, 1000) writes [0, 1000)");
}

TEST(Forms, WriteThatDependsOnDataIsUnsure) {
  EXPECT_EQ(line("if (x < n && in[x] > 0) out[x] = 1;").whole(),
            "in: reads [0, 1000); out: about may write [0, 1000)");
}

TEST(Forms, BothArmsWriteAfterALoop) {
  EXPECT_EQ(line(R"(float sum = 0;
                    for (int k = 0; k < 4; ++k) sum += in[x + k];
                    if (sum > 0) { out[x] = 1; __syncthreads(); } else out[x] = 2;)")
                .whole(),
            "in: reads [0, 1027); out: writes [0, 1024)");
}

TEST(Forms, StencilWithHalo) {
  Launch launch = image(R"(if (x > 0 && x < w - 1 && y > 0 && y < h - 1)
    out[y * w + x] = in[y * w + x - 1] + in[y * w + x + 1] + in[(y - 1) * w + x] + in[(y + 1) * w + x];)");
  EXPECT_EQ(launch.whole(), "in: reads [1, 99999); out: writes [1001, 98999) in 98");
  EXPECT_EQ(launch.of(secondBand), "in: reads [15001, 32999); out: writes [16001, 31999) in 16");
}

TEST(Forms, ClampedConvolution) {
  Launch launch = image(R"(if (x >= w || y >= h) return;
    float sum = 0;
    for (int dy = -2; dy <= 2; ++dy)
      for (int dx = -2; dx <= 2; ++dx)
        sum += in[min(max(y + dy, 0), h - 1) * w + min(max(x + dx, 0), w - 1)];
    out[y * w + x] = sum;)");
  EXPECT_EQ(launch.whole(), "in: reads [0, 100000); out: writes [0, 100000)");
  EXPECT_EQ(launch.of(secondBand), "in: reads [14000, 34000); out: writes [16000, 32000)");
}

TEST(Forms, ConvolutionThatSkipsTheBorder) {
  Launch launch = image(R"(if (x >= w || y >= h) return;
    float sum = 0;
    for (int row = y - 2; row <= y + 2; ++row)
      for (int column = x - 2; column <= x + 2; ++column)
        if (row >= 0 && row < h && column >= 0 && column < w) sum += in[row * w + column];
    out[y * w + x] = sum;)");
  EXPECT_EQ(launch.of(secondBand), "in: reads [14000, 34000); out: writes [16000, 32000)");
}

TEST(Forms, StencilInThreeDimensions) {
  Launch launch(kernel("float *in, float *out, int n", R"(if (x >= n || y >= n || z >= n) return;
    auto at = [&](int i, int j, int k) {
      return in[(min(max(k, 0), n - 1) * n + min(max(j, 0), n - 1)) * n + min(max(i, 0), n - 1)];
    };
    out[(z * n + y) * n + x] = at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) +
                               at(x, y + 1, z) + at(x, y, z - 1) + at(x, y, z + 1);)"),
                {13, 13, 13}, {8, 8, 8}, {100});
  EXPECT_EQ(launch.whole(), "in: reads [0, 1000000); out: writes [0, 1000000)");
  EXPECT_EQ(launch.of({{0, 0, 1}, {13, 13, 1}}),
            "in: reads [70000, 170000); out: writes [80000, 160000)");
}

TEST(Forms, PeriodicWrap) {
  Launch launch = line("if (x < n) out[x] = in[(x + n - 1) % n] + in[(x + 1) % n];");
  EXPECT_EQ(launch.whole(), "in: reads [0, 1000); out: writes [0, 1000)");
  EXPECT_EQ(launch.of(lastBlock), "in: reads [0, 1)[895, 1000); out: writes [896, 1000)");
}

TEST(Forms, MatrixProduct) {
  for (const char *body : {R"(if (x >= n || y >= n) return;
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
      c[y * n + x] = sum;)",
                           R"(__shared__ float left[16][16], right[16][16];
      int i = threadIdx.x, j = threadIdx.y;
      float sum = 0;
      for (int tile = 0; tile < (n + 15) / 16; ++tile) {
        left[j][i] = y < n && tile * 16 + i < n ? a[y * n + tile * 16 + i] : 0;
        right[j][i] = x < n && tile * 16 + j < n ? b[(tile * 16 + j) * n + x] : 0;
        __syncthreads();
        for (int k = 0; k < 16; ++k) sum += left[j][k] * right[k][i];
        __syncthreads();
      }
      if (x < n && y < n) c[y * n + x] = sum;)"}) {
    Launch launch(kernel("float *a, float *b, float *c, int n", body), {63, 63, 1}, {16, 16, 1},
                  {1000});
    EXPECT_EQ(launch.of(secondBand),
              "a: reads [16000, 32000); b: reads [0, 1000000); c: writes [16000, 32000)");
  }
}

TEST(Forms, Transpose) {
  Launch launch = image("if (x < w && y < h) out[x * h + y] = in[y * w + x];");
  EXPECT_EQ(launch.whole(), "in: reads [0, 100000); out: writes [0, 100000)");
  EXPECT_EQ(launch.of(secondBand), "in: reads [16000, 32000); out: writes [16, 99932) in 1000");
}

TEST(Forms, GridStride) {
  for (const char *type : {"int", "unsigned", "long", "size_t"}) {
    for (const char *body : {"for (T i = x; i < n; i += threads) out[i] = in[i];",
                             R"(for (T i = x; i < n; i += threads) {
                                  T row = i / 100, column = i % 100;
                                  out[row * 100 + column] = in[i];
                                })",
                             R"(T i = x;
                                for (; i + 3 * threads < n; i += 4 * threads)
                                  for (int k = 0; k < 4; ++k) out[i + k * threads] = in[i + k * threads];
                                for (; i < n; i += threads) out[i] = in[i];)"}) {
      Launch launch = line(body, 1'000'000, type);
      EXPECT_EQ(launch.whole(), "in: reads [0, 1000000); out: writes [0, 1000000)") << type << body;
      EXPECT_EQ(launch.of(thirdBlock),
                "in: reads [256, 999808) in 977; out: writes [256, 999808) in 977")
          << type << body;
    }
  }
}

TEST(Forms, GridStrideInTwoDimensions) {
  Launch launch = image(R"(for (int row = y; row < h; row += gridDim.y * blockDim.y)
    for (int column = x; column < w; column += threads) out[row * w + column] = 0;)",
                        {4, 3, 1});
  EXPECT_EQ(launch.whole(), "out: writes [0, 100000)");
  EXPECT_EQ(launch.of({{0, 1, 0}, {4, 1, 1}}), "out: writes [16000, 32000)[64000, 80000)");
}

TEST(Forms, LinearIndexTakenApart) {
  Launch pitched = line("if (x < n) out[x / 100 * 200 + x % 100] = 0;");
  EXPECT_EQ(pitched.whole(), "out: writes [0, 1900) in 10");
  EXPECT_EQ(pitched.of(thirdBlock), "out: writes [456, 500)[600, 684)");

  Launch volume(kernel("float *in, float *out, int n", R"(if (x >= n * n * n) return;
    int i = x % n, j = x / n % n, k = x / (n * n);
    out[(k * n + j) * n + i] = k + 1 < n ? in[((k + 1) * n + j) * n + i] : 0;)"),
                {7813, 1, 1}, {128, 1, 1}, {100});
  EXPECT_EQ(volume.whole(), "in: reads [10000, 1000000); out: writes [0, 1000000)");
  EXPECT_EQ(volume.of({{1000, 0, 0}, {1000, 1, 1}}),
            "in: reads [138000, 266000); out: writes [128000, 256000)");
}

TEST(Forms, GridStrideTransposeWithLargeFactors) {
  Launch launch =
      line("for (int i = x; i < 3 * n; i += threads) out[i % 3 * n + i / 3] = 0;", 12'000'000);
  EXPECT_EQ(launch.whole(), "out: writes [0, 36000000)");
}

TEST(Forms, CursorThatRunsThroughNestedLoops) {
  Launch launch = line(R"(float *next = out + x * 5 * n;
    for (int row = -2; row <= 2; ++row)
      for (int column = 0; column < n; ++column) *next++ = 0;)");
  EXPECT_EQ(launch.of(thirdBlock), "out: writes [1280000, 1920000)");
}

TEST(Forms, WarpPerRow) {
  Launch launch = line(R"(int row = x / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int k = lane; k < n; k += 32) sum += in[row * n + k];
    if (lane == 0) out[row] = sum;)");
  EXPECT_EQ(launch.whole(), "in: reads [0, 32000); out: writes [0, 32)");
  EXPECT_EQ(launch.of(thirdBlock), "in: reads [8000, 12000); out: writes [8, 12)");
}

TEST(Forms, MembersAddUpToDense) {
  Launch launch = line(R"(struct Point { float x, y, z; } *points = (Point *)out;
    if (x < n) { points[x].x = 1; points[x].y = in[x]; points[x].z = 3; })");
  EXPECT_EQ(launch.of(lastBlock), "in: reads [896, 1000); out: writes [2688, 3000)");
}

TEST(Forms, VectorsWithATail) {
  Launch launch = line(R"(if (x < n / 4) ((float4 *)out)[x] = ((float4 *)in)[x];
    if (x < n % 4) out[n - 1 - x] = in[n - 1 - x];)",
                       4003);
  EXPECT_EQ(launch.whole(), "in: reads [0, 4003); out: writes [0, 4003)");
}

TEST(Forms, Reduction) {
  Launch launch = line(R"(__shared__ float partial[128];
    partial[threadIdx.x] = x < n ? in[x] : 0;
    for (unsigned half = blockDim.x / 2; half > 0; half >>= 1) {
      __syncthreads();
      if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) out[blockIdx.x] = partial[0];)");
  EXPECT_EQ(launch.of(lastBlock), "in: reads [896, 1000); out: writes [7, 8)");
  EXPECT_FALSE(launch.table.chunkObstacle);
}

TEST(Forms, UnrolledWithARemainderLoop) {
  Launch launch = line(R"(float *row = out + x * n;
    int k = 0;
    for (; k + 4 <= n; k += 4) row[k] = row[k + 1] = row[k + 2] = row[k + 3] = 0;
    for (; k < n; ++k) row[k] = 0;)",
                       1003);
  EXPECT_EQ(launch.of(thirdBlock), "out: writes [256768, 385152)");
}

TEST(Forms, BeginAndEndPointers) {
  Launch launch = line("for (float *p = in + x; p < out; p += threads) *p = 0;");
  launch.alias(1, 3000);
  EXPECT_EQ(launch.whole(), "in: writes [0, 3000)");
  EXPECT_EQ(launch.of(lastBlock), "in: writes [896, 1024)[1920, 2048)[2944, 3000)");
  EXPECT_EQ(launch.table.pointers[0].family, launch.table.pointers[1].family);
}

TEST(Forms, PointersInsideAParameter) {
  Launch launch("struct View { float *in, *out[2]; };" +
                    kernel("View view, int n", "if (x < n) view.out[blockIdx.y][x] = view.in[x];"),
                {8, 2, 1}, {128, 1, 1}, {1000});
  EXPECT_EQ(launch.of({{7, 1, 0}, {1, 1, 1}}),
            "view.in: reads [896, 1000); view.out[1]: writes [896, 1000)");
}

TEST(Forms, BoundInAConstantVariable) {
  Launch launch("__constant__ int count;" + kernel("float *out", "if (x < count) out[x] = 0;"),
                {8, 1, 1}, {128, 1, 1});
  EXPECT_EQ(launch.whole(), "out: about may write [0, 1024)");
  launch.variableValue = 700;
  EXPECT_EQ(launch.whole(), "out: writes [0, 700)");
}

TEST(Forms, BulkCopies) {
  EXPECT_EQ(line("__builtin_memcpy(out + x * n, in + x * n, n * 4);").of(thirdBlock),
            "in: reads [256000, 384000); out: writes [256000, 384000)");
  EXPECT_EQ(line("__builtin_memset(out + x * 10, 0, 40);").whole(), "out: writes [0, 10240)");
}

TEST(Forms, MoreThanFourBillionElements) {
  Launch launch(kernel("float *out, size_t n", "if (x < n) out[x] = 0;", "size_t"),
                {40'000'000, 1, 1}, {256, 1, 1}, {10'000'000'000});
  EXPECT_EQ(launch.whole(), "out: writes [0, 10000000000)");
}

TEST(Forms, IndexThatWraps) {
  EXPECT_EQ(line("out[x + n] = 0;", UINT32_MAX - 23, "unsigned").whole(),
            "out: writes [0, 1000)[4294967272, 4294967296)");
  EXPECT_EQ(line("out[(unsigned char)x] = 0;").whole(), "out: writes [0, 256)");
}

TEST(Forms, LoopThatWrapsPastItsLimitGoesOn) {
  EXPECT_EQ(line("for (unsigned char k = 0; k < n; k += 101) out[k] = 0;", 250).whole(),
            "out: about may write [0, 250)");
}

TEST(Forms, IndexFromDataIsUnboundedUnlessLimited) {
  EXPECT_EQ(line("out[(int)in[x]] = 0;").whole(), "in: reads [0, 1024); out: unbounded");
  for (const char *body :
       {"int j = in[x]; if (j >= 0 && j < n) out[j] = 0;",
        "out[min(max((int)in[x], 0), n - 1)] = 0;", "out[(unsigned)in[x] % n] = 0;"})
    EXPECT_EQ(line(body).whole(), "in: reads [0, 1024); out: about may write [0, 1000)") << body;
}

TEST(Forms, EachSideOfAnOrLimitsTheIndex) {
  EXPECT_EQ(line("unsigned j = in[x]; if (j < 10 || j == n) out[j] = 0;").whole(),
            "in: reads [0, 1024); out: about may write [0, 10)[1000, 1001)");
  EXPECT_EQ(line("int j = in[x]; if (j == n || j < 10) out[j] = 0;").whole(),
            "in: reads [0, 1024); out: unbounded");
}

TEST(Forms, ProbeStaysInItsTable) {
  for (const char *wrap : {"% n", "& (n - 1)"})
    EXPECT_EQ(line(std::string("unsigned slot = x * 2654435761U ") + wrap +
                       "; while (in[slot] != 0) slot = (slot + 1) " + wrap + "; out[slot] = 0;",
                   512)
                  .whole(),
              "in: about reads [0, 512); out: about may write [0, 512)")
        << wrap;
}

TEST(Forms, PlaceOfTheBestElementIsOneThatWasVisited) {
  Launch launch = line(R"(int best = x * n;
                          float least = 1e9;
                          for (int k = x * n; k < x * n + n; ++k)
                            if (in[k] < least) least = in[k], best = k;
                          out[best] = 0;)",
                       10);
  EXPECT_EQ(launch.of(thirdBlock), "in: reads [2560, 3840); out: about may write [2560, 3840)");
}

TEST(Forms, StepThatABranchChoosesIsNotFixed) {
  EXPECT_EQ(line(R"(for (unsigned k = 0, step; k < n; k += step) {
                      out[k] = 0;
                      if (in[0] > k) step = 5, __syncthreads(); else step = 1;
                    })")
                .whole(),
            "in: about reads [0, 1); out: about may write [0, 1000)");
}

TEST(Forms, DoublingAndHalvingLoopsAreBounded) {
  for (const char *loop : {"for (int s = 1; s < n; s <<= 1)", "for (int s = n - 1; s > 0; s /= 2)"})
    EXPECT_EQ(line(std::string(loop) + " out[x + s] = 0;").whole(),
              "out: about may write [1, 2023)")
        << loop;
}

TEST(Forms, ManyBranchesStayCheap) {
  std::string body;
  for (int arm = 0; arm < 300; ++arm)
    body += "if (in[x] > " + std::to_string(arm) + ") out[x + " + std::to_string(arm) + "] = 1;\n";
  EXPECT_EQ(line(body).whole(), "in: reads [0, 1024); out: about may write [0, 1323)");
}

} // namespace
} // namespace memcuda::test
