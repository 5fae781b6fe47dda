#include "runtime/support/Settings.h"
#include "runtime/support/Arithmetic.h"

#include <gmock/gmock.h>

namespace memcuda {
namespace {

Settings with(std::string_view name, const char *value) {
  return readSettings([&](const char *asked) { return asked == name ? value : nullptr; });
}

TEST(Settings, ReadsEachVariable) {
  EXPECT_EQ(with("MEMCUDA_GPU", "none").gpu, GpuMode::None);
  EXPECT_EQ(with("MEMCUDA_GPU", "emulated:3").gpu, GpuMode::Emulated);
  EXPECT_EQ(with("MEMCUDA_GPU", "emulated:3").emulatedGpus, 3);
  EXPECT_EQ(with("MEMCUDA_GPU", "").gpu, GpuMode::Cuda);
  EXPECT_EQ(with("MEMCUDA_CPU_SHARE", "0.25").cpuShare, 0.25);
  EXPECT_EQ(with("MEMCUDA_CPU_SHARE", "auto").cpuShare, std::nullopt);
  EXPECT_EQ(with("MEMCUDA_THREADS", "77").threads, 77U);
  EXPECT_EQ(with("MEMCUDA_CHUNK_BYTES", "1000").chunkBytes, 1000);
  EXPECT_EQ(with("MEMCUDA_CHUNK_BYTES", "64K").chunkBytes, 64 * KiB);
  EXPECT_EQ(with("MEMCUDA_GPU_MEMORY", "3m").gpuMemory, 3 * MiB);
  EXPECT_EQ(with("MEMCUDA_GPU_MEMORY", "8G").gpuMemory, 8 * GiB);
  EXPECT_EQ(with("MEMCUDA_GPU_MEMORY", "8G").error, "");
}

TEST(Settings, ABadValueNamesTheVariableAndWhatItAccepts) {
  const std::vector<std::pair<std::string, std::vector<const char *>>> cases = {
      {"MEMCUDA_GPU", {"gpu", "emulated:", "emulated:0", "emulated:2x"}},
      {"MEMCUDA_CPU_SHARE", {"1.5", "-0.1", "nan", "half", "0,5"}},
      {"MEMCUDA_THREADS", {"0", "-1", "2.5", "99999999999"}},
      {"MEMCUDA_CHUNK_BYTES", {"0", "K", "-4K", "1T", "4 K"}},
      {"MEMCUDA_GPU_MEMORY", {"lots", "99999999999999G"}}};
  for (const auto &[name, values] : cases)
    for (const char *value : values)
      EXPECT_THAT(with(name, value).error,
                  testing::StartsWith(name + " is '" + value + "', but it accepts "));
}

} // namespace
} // namespace memcuda
