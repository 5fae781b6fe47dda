// The cost model: the features that it gets from real kernels, and what it makes of measurements.
#include "runtime/cost/SiteCosts.h"
#include "test/unit/footprint/Compile.h"

#include <gtest/gtest.h>

#include <cstring>

namespace memcuda::cost {
namespace {

using abi::Operation;

Features featuresOfBody(const std::string &body, int n, uint32_t blocks = 64) {
  abi::KernelTable table =
      test::compileKernels("__global__ void kernel(float *x, const int *counts, int n) {\n"
                           "int i = blockIdx.x * blockDim.x + threadIdx.x;\n" +
                           body + "}")
          .front();
  Kernel kernel = {&table};
  KernelCall call = {
      &kernel, {{blocks, 1, 1}, {256, 1, 1}}, std::vector<std::byte>(table.argumentBytes())};
  std::memcpy(&call.arguments[table.parameters.back().offset], &n, sizeof n);
  return featuresOf(call, int64_t{blocks} * 256 * 4);
}

constexpr const char *countedLoop =
    "float v = x[i]; for (int k = 0; k < n; ++k) v = v * v; x[i] = v;";

TEST(Features, CountLoopsFromTheArguments) {
  Features few = featuresOfBody(countedLoop, 10);
  Features many = featuresOfBody(countedLoop, 1000);
  EXPECT_FALSE(many.isGuess);
  EXPECT_NEAR(many.perThread[Operation::Float] / few.perThread[Operation::Float], 100, 15);
}

TEST(Features, AdmitToGuessingLoopsOverData) {
  EXPECT_TRUE(
      featuresOfBody("float v = x[i]; for (int k = counts[i]; k > 0; --k) v = v * v; x[i] = v;", 0)
          .isGuess);
}

TEST(Features, ChargeAWarpForWhatAnyOfItsThreadsDoes) {
  Features features = featuresOfBody(std::string("if (i % 32 == 0) {") + countedLoop + "}", 100);
  EXPECT_NEAR(features.perWarp[Operation::Float] / features.perThread[Operation::Float], 32, 1);
}

TEST(Model, GivesSmallGridsToTheCpuAndLargeOnesToTheGpu) {
  auto ratio = [](const Features &features) {
    return predictOnCpu(features, abi::CpuLevel::Avx512).core.seconds() /
           predictOnGpu(features, {}, std::nullopt).time.seconds();
  };
  EXPECT_LT(ratio(featuresOfBody(countedLoop, 2, 1)), 1);
  EXPECT_GT(ratio(featuresOfBody(countedLoop, 1000, 10'000)), 100);
}

TEST(Model, SlowsAKernelOfLowOccupancy) {
  Features features = featuresOfBody(countedLoop, 1000, 10'000);
  features.shape.block = {32, 1, 1};
  EXPECT_GT(predictOnGpu(features, {}, 1).time.work, 2 * predictOnGpu(features, {}, 32).time.work);
}

TEST(Correction, IgnoresOneStrayRunAndFollowsTwo) {
  Forecast forecast = {1e-6, 1e-3};
  Correction correction;
  EXPECT_EQ(correction.measuredTime(forecast), std::nullopt);
  for (double seconds : {3e-3, 3e-3, 3e-3, 50e-3})
    correction.record(forecast, seconds);
  EXPECT_NEAR(correction.measuredTime(forecast).value_or(0), 3e-3, 1e-9);
  correction.record(forecast, 50e-3);
  EXPECT_NEAR(correction.measuredTime(forecast).value_or(0), 50e-3, 1e-9);
}

TEST(Correction, CarriesGuessedTripCountsToTheOtherDevice) {
  Prediction prediction = {{{1e-7, 1e-2, true}}, {{5e-6, 1e-4, true}}};
  SiteCosts costs;
  costs.gpu.record(prediction.gpu.time, 1e-3);
  Times times = costs.correct(prediction);
  EXPECT_TRUE(times.gpuIsMeasured);
  EXPECT_FALSE(times.cpuIsMeasured);
  EXPECT_NEAR(times.coreSeconds, 0.1, 0.01);
}

} // namespace
} // namespace memcuda::cost
