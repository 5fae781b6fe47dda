#include "runtime/support/Settings.h"
#include "runtime/support/Arithmetic.h"
#include "runtime/support/Cores.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

namespace memcuda {
namespace {

Settings with(std::string_view name, const char *value) {
  return readSettings([&](const char *asked) { return asked == name ? value : nullptr; });
}

TEST(Settings, ReadsEachVariable) {
  EXPECT_EQ(with("MEMCUDA_GPU", "none").gpu, GpuMode::None);
  EXPECT_EQ(with("MEMCUDA_GPU", "emulated:3").gpu, GpuMode::Emulated);
  EXPECT_EQ(with("MEMCUDA_GPU", "emulated:3").emulatedGpus, 3);
  EXPECT_EQ(with("MEMCUDA_GPU", "cuda:4").gpu, GpuMode::Cuda);
  EXPECT_EQ(with("MEMCUDA_GPU", "cuda:4").logicalGpus, 4);
  EXPECT_EQ(with("MEMCUDA_GPUS", "current").gpus, Breadth::One);
  EXPECT_EQ(with("MEMCUDA_RANKS", "all").ranks, Breadth::All);
  EXPECT_EQ(with("MEMCUDA_GPU", "").gpu, GpuMode::Cuda);
  EXPECT_EQ(with("MEMCUDA_CPU_SHARE", "0.25").cpuShare, 0.25);
  EXPECT_EQ(with("MEMCUDA_CPU_SHARE", "auto").cpuShare, std::nullopt);
  EXPECT_EQ(with("MEMCUDA_THREADS", "77").threads, 77U);
  EXPECT_EQ(with("MEMCUDA_CHUNK_BYTES", "1000").chunkBytes, 1000);
  EXPECT_EQ(with("MEMCUDA_CHUNK_BYTES", "64K").chunkBytes, 64 * KiB);
  EXPECT_EQ(with("MEMCUDA_GPU_MEMORY", "3m").gpuMemory, 3 * MiB);
  EXPECT_EQ(with("MEMCUDA_GPU_MEMORY", "8G").gpuMemory, 8 * GiB);
  EXPECT_EQ(with("MEMCUDA_GPU_MEMORY", "8G").error, "");
  EXPECT_TRUE(with("MEMCUDA_BOARD", "on").usesBoard);
  EXPECT_FALSE(with("MEMCUDA_BOARD", "off").usesBoard);
  EXPECT_EQ(with("MEMCUDA_BOARD", "/dev/shm/mine").boardFile, "/dev/shm/mine");
}

TEST(Settings, ABadValueNamesTheVariableAndWhatItAccepts) {
  const std::vector<std::pair<std::string, std::vector<const char *>>> cases = {
      {"MEMCUDA_GPU", {"gpu", "emulated:", "emulated:0", "emulated:2x", "none:2", "cuda:33"}},
      {"MEMCUDA_GPUS", {"2", "none"}},
      {"MEMCUDA_RANKS", {"2", "current"}},
      {"MEMCUDA_RANK_TIMEOUT", {"-1", "soon"}},
      {"MEMCUDA_CPU_SHARE", {"1.5", "-0.1", "nan", "half", "0,5"}},
      {"MEMCUDA_THREADS", {"0", "-1", "2.5", "99999999999"}},
      {"MEMCUDA_CHUNK_BYTES", {"0", "K", "-4K", "1T", "4 K"}},
      {"MEMCUDA_BOARD", {"0", "OFF", "relative/board"}},
      {"MEMCUDA_GPU_MEMORY", {"lots", "99999999999999G"}}};
  for (const auto &[name, values] : cases)
    for (const char *value : values)
      EXPECT_THAT(with(name, value).error,
                  testing::StartsWith(name + " is '" + value + "', but it accepts "));
}

std::optional<int64_t> quotaWith(const std::map<std::string, std::string> &files) {
  std::string root = testing::TempDir() + "quota-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  for (const auto &[name, text] : files) {
    std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }
  std::optional<int64_t> cores = quotaCores(root);
  std::filesystem::remove_all(root);
  return cores;
}

TEST(Cores, TheTightestQuotaAboveTheProcessCounts) {
  EXPECT_EQ(quotaWith({{"/proc/self/cgroup", "0::/jobs/mine\n"},
                       {"/sys/fs/cgroup/cpu.max", "800000 100000\n"},
                       {"/sys/fs/cgroup/jobs/cpu.max", "250000 100000\n"},
                       {"/sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n"},
                       {"/sys/fs/cgroup/other/cpu.max", "100000 100000\n"}}),
            3);
  EXPECT_EQ(quotaWith({{"/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/12ab\n"},
                       {"/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
                       {"/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            2);
  EXPECT_EQ(quotaWith({{"/proc/self/cgroup", "0::/\n"}, {"/sys/fs/cgroup/cpu.max", "max 100000"}}),
            std::nullopt);
}

} // namespace
} // namespace memcuda
