#include "runtime/devices/EmulatedGpu.h"
#include "runtime/devices/Injection.h"
#include "runtime/executor/Station.h"
#include "runtime/memory/DevicePool.h"
#include "runtime/memory/Directory.h"
#include "runtime/memory/HostMemory.h"

#include <gtest/gtest.h>

#include <cstring>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace memcuda {
namespace {

TEST(Slot, ComesFromTheNodeOfItsGpu) {
  struct OnNode : EmulatedGpu {
    explicit OnNode(unsigned node) : EmulatedGpu(1), node(node) {}
    std::optional<unsigned> nearestNode() const override { return node; }
    unsigned node;
  };
  auto policyOf = [](const void *address) {
    int policy = -1;
    syscall(SYS_get_mempolicy, &policy, nullptr, 0, address, address ? MPOL_F_ADDR : 0);
    return policy;
  };
  if (policyOf(nullptr) != MPOL_DEFAULT)
    GTEST_SKIP() << "this process may not choose its nodes";
  unsigned own = 0;
  ASSERT_EQ(getcpu(nullptr, &own), 0);
  OnNode near(own), nowhere(1000);
  EXPECT_EQ(policyOf(Slot(near, pageBytes).buffer), MPOL_PREFERRED);
  EXPECT_EQ(policyOf(Slot(nowhere, pageBytes).buffer), MPOL_DEFAULT);
}

TEST(HostMemory, AMarkedByteBringsItsWholeValue) {
  alignas(8) std::array<uint32_t, 40> to;
  std::array<uint32_t, 40> from;
  to.fill(0x00000001);
  from.fill(0x01000000);
  std::array expected = to;
  constexpr size_t firstBit = 5;
  std::array<uint64_t, 3> mask = {};
  for (size_t value : {0, 14, 15, 16, 39}) {
    size_t bit = firstBit + 4 * value + 3;
    mask[bit / 64] |= uint64_t{1} << bit % 64;
    expected[value] = from[value];
  }
  copyMarkedValues(reinterpret_cast<std::byte *>(to.data()),
                   reinterpret_cast<std::byte *>(from.data()), sizeof to, mask.data(), firstBit, 4);
  EXPECT_EQ(to, expected);
}

TEST(HostMemory, MergesTheBytesOfValuesThatARangeCuts) {
  alignas(4) std::array<std::byte, 12> to = {};
  std::array<std::byte, 12> from;
  from.fill(std::byte{1});
  uint64_t mask = UINT64_MAX;
  copyMarkedValues(&to[1], &from[1], to.size() - 2, &mask, 0, 4);
  from.front() = from.back() = {};
  EXPECT_EQ(to, from);
}

TEST(Directory, AgreesWithAStatePerByte) {
  constexpr Address size = 200;
  std::mt19937 random(1);
  Directory directory;
  std::vector<Directory::State> model(size);
  for (WorkId work = 0; work < 500; ++work) {
    auto place = [&] { return static_cast<Address>(random() % (size + 1)); };
    ByteRange range = {place(), place()};
    MemoryId memory = random() % 3;
    bool writes = random() % 2 == 0;
    writes ? directory.recordWrite(range, memory, work % 4)
           : directory.recordCopy(range, memory, work % 4);
    for (Address at = range.begin; at < range.end; ++at) {
      model[at].holders = (writes ? 0 : model[at].holders) | 1U << memory;
      (writes ? model[at].writtenBy : model[at].copiedBy) = work % 4;
    }

    Address next = 0;
    for (const Directory::Entry &entry : directory.lookUp(ByteRange{0, size})) {
      ASSERT_EQ(entry.range.begin, next);
      ASSERT_TRUE(next == 0 || model[next - 1] != entry.state)
          << "equal neighbours were not joined";
      for (; next < entry.range.end; ++next)
        ASSERT_TRUE(model[next] == entry.state) << next;
    }
    ASSERT_EQ(next, size);
    ASSERT_EQ(directory.missingFrom(1, ByteRange{0, size}).bytes(),
              std::ranges::count_if(model, [](auto &state) { return !state.isIn(1); }));
  }
}

TEST(DevicePool, ReusesBlocksAndStaysUnderItsLimit) {
  EmulatedGpu gpu(0);
  int allocations = 0;
  injection::Failures counting([&](injection::Operation) {
    ++allocations;
    return false;
  });
  DevicePool pool(gpu, 1 * MiB);
  auto acquire = [&](int64_t bytes) { return pool.acquire(bytes, [] {}); };
  std::byte *first = acquire(600 * KiB).get();
  EXPECT_EQ(acquire(590 * KiB).get(), first);
  EXPECT_EQ(allocations, 1);
  EXPECT_EQ(acquire(2 * MiB), nullptr);

  // The idle block has to go before a larger one fits.
  DevicePool::Block all = acquire(1 * MiB);
  EXPECT_EQ(pool.bytesInUse(), 1 * MiB);
  EXPECT_FALSE(pool.releaseIdle());
  // A launch that does not fit beside another waits for it.
  EXPECT_NE(pool.acquire(4 * KiB, [&] { all.reset(); }), nullptr);
  EXPECT_EQ(all, nullptr);
}

TEST(HostMemory, ReadsAroundPagesThatDoNotExist) {
  Mapping pages(3 * pageBytes);
  std::memset(pages.data(), 7, 3 * pageBytes);
  ASSERT_EQ(mprotect(pages.data() + pageBytes, pageBytes, PROT_NONE), 0);
  Address first = addressOf(pages.data());
  std::vector<std::byte> copy(3 * pageBytes + 20, std::byte{1});
  copyReadable(copy.data(), {first - 10, first + 3 * pageBytes + 10});
  for (int64_t at = -10; at < 3 * pageBytes + 10; ++at) {
    bool exists = at >= 0 && at < 3 * pageBytes && at / pageBytes != 1;
    ASSERT_EQ(copy[at + 10], exists ? std::byte{7} : std::byte{0}) << at;
  }
  EXPECT_TRUE(areReadable(std::array{first, first + 2 * pageBytes}));
  EXPECT_FALSE(areReadable(std::array{first, first + pageBytes}));
  EXPECT_TRUE(isMapped({first, first + 3 * pageBytes}));
  EXPECT_FALSE(isMapped({pageBytes, first}));
}

TEST(HostMemory, CopiesExactlyTheBytesAskedForAtAnyAlignment) {
  std::mt19937_64 random(2);
  const std::vector<std::byte> from(600, std::byte{9});
  for (int round = 0; round < 500; ++round) {
    size_t start = random() % 70;
    size_t bytes = random() % 400;
    size_t firstBit = random() % 100;
    std::array<uint64_t, 8> mask;
    std::ranges::generate(mask, [&] { return random() % 3 == 0 ? UINT64_MAX : random(); });
    std::vector<std::byte> marked(600);
    std::vector<std::byte> streamed(600);
    copyMarked(&marked[start], &from[random() % 70], bytes, mask.data(), firstBit);
    streamingCopy(&streamed[start], &from[random() % 70], bytes);
    for (size_t at = 0; at < marked.size(); ++at) {
      bool inside = at >= start && at < start + bytes;
      size_t bit = firstBit + at - start;
      ASSERT_EQ(streamed[at] == from[0], inside);
      ASSERT_EQ(marked[at] == from[0], inside && (mask[bit / 64] >> bit % 64 & 1) != 0);
    }
  }
}

} // namespace
} // namespace memcuda
