// The `pinned` directive's blocks and memcuda::vector, from the start of a process to its end.
#include "launch_check.h"

#include <cerrno>
#include <cstring>
#include <list>
#include <malloc.h>
#include <memory>
#include <random>
#include <thread>

constexpr size_t mebibyte = 1 << 20;

static char *pinnedBytes(size_t bytes) {
#pragma memcuda pinned
  char *block = static_cast<char *>(malloc(bytes));
  return block;
}

static char *pinnedZeroes(size_t count, size_t each) {
#pragma memcuda pinned
  char *block = static_cast<char *>(calloc(count, each));
  return block;
}

static char *pinnedAligned(size_t alignment, size_t bytes) {
#pragma memcuda pinned
  char *block = static_cast<char *>(aligned_alloc(alignment, bytes));
  return block;
}

template <class Element> static Element *pinnedArray(size_t count) {
#pragma memcuda pinned
  Element *elements = new Element[count]();
  return elements;
}

static bool isPinned(uintptr_t address) {
  cudaPointerAttributes attributes{};
  EXPECT_SUCCESS(cudaPointerGetAttributes(&attributes, reinterpret_cast<void *>(address)));
  return attributes.type == cudaMemoryTypeHost;
}

/// The compiler must not see that this is the pointer, since it is examined after `free`.
static uintptr_t addressOf(void *block) {
  volatile auto address = reinterpret_cast<uintptr_t>(block);
  return address;
}

static bool isPinnedIfPossible(void *block, size_t bytes = 1) {
  return isPinned(addressOf(block)) == hasGpu() &&
         isPinned(addressOf(block) + bytes - 1) == hasGpu();
}

static bool isAll(const char *bytes, size_t count, char value) {
  return std::all_of(bytes, bytes + count, [=](char each) { return each == value; });
}

__global__ void increment(int *values, int count) {
  if (int i = globalX(); i < count)
    ++values[i];
}

static void launchOn(int *values, int count) {
  std::iota(values, values + count, 0);
#pragma memcuda launch
  increment<<<blocks(count, 256), 256>>>(values, count);
  EXPECT(matches(values, count, [](int i) { return i + 1; }));
}

/// It is older than CUDA's state, and so is destroyed after it.
static struct Last {
  ~Last() {
    char *late = pinnedBytes(5 * mebibyte);
    EXPECT(late && isAll(early, 100, 7));
    std::memset(late, 1, 5 * mebibyte);
    free(late);
    free(realloc(early, 3 * mebibyte));
  }
  char *early;
} last;

static void sizesAndAlignments() {
  for (size_t bytes :
       {size_t{1}, size_t{512}, size_t{70000}, 2 * mebibyte - 1, 2 * mebibyte, 21 * mebibyte + 3}) {
    char *dirty = pinnedBytes(bytes);
    EXPECT(addressOf(dirty) % 512 == 0 && isPinnedIfPossible(dirty, bytes));
    EXPECT(malloc_usable_size(dirty) >= bytes);
    std::memset(dirty, 1, malloc_usable_size(dirty));
    uintptr_t address = addressOf(dirty);
    free(dirty);

    // The registration is kept for the next block.
    EXPECT(isPinned(address) == hasGpu());
    char *zeroes = pinnedZeroes(bytes, 1);
    EXPECT(isAll(zeroes, bytes, 0) && (addressOf(zeroes) == address || !hasGpu()));
    free(zeroes);
  }
  for (size_t alignment : {size_t{8}, pageBytes, mebibyte, 8 * mebibyte}) {
    char *block = pinnedAligned(alignment, alignment);
    EXPECT(addressOf(block) % alignment == 0 && isPinnedIfPossible(block, alignment));
    free(block);
  }
  free(pinnedBytes(0));

  volatile size_t huge = SIZE_MAX - 100;
  errno = 0;
  EXPECT(!pinnedBytes(huge) && errno == ENOMEM && !pinnedZeroes(huge, 2));
}

static void smallBlocksShare() {
  std::vector<char *> small(2000);
  std::generate(small.begin(), small.end(), [] { return pinnedBytes(512); });
  std::sort(small.begin(), small.end());
  size_t far = 0;
  for (size_t i = 1; i < small.size(); ++i) {
    // A pointer to the end of one is not a pointer to another.
    EXPECT(small[i] > small[i - 1] + 512);
    far += addressOf(small[i]) - addressOf(small[i - 1]) > pageBytes;
  }
  EXPECT(far < 20 || !hasGpu());
  std::for_each(small.begin(), small.end(), free);
}

static void reallocation() {
  size_t bytes = 100;
  char *block = pinnedBytes(bytes);
  std::memset(block, 3, bytes);
  for (size_t next : {size_t{200}, 3 * mebibyte, 9 * mebibyte, size_t{50}}) {
    block = static_cast<char *>(next % 3 ? realloc(block, next) : reallocarray(block, next / 3, 3));
    EXPECT(block && isAll(block, std::min(bytes, next), 3) && isPinnedIfPossible(block, next));
    std::memset(block, 3, bytes = next);
  }

  // The C library's own call of realloc.
  std::string line(5000, 'x');
  FILE *file = fmemopen(line.data(), line.size(), "r");
  EXPECT(getline(&block, &bytes, file) == 5000 && block == line && isPinnedIfPossible(block));
  std::fclose(file);
  free(block);
}

template <size_t alignment> struct alignas(alignment) Counted {
  Counted() {
    if (alive == 50)
      throw std::length_error("too many");
    ++alive;
  }
  ~Counted() { --alive; }
  static inline int alive = 0;
};

template <class Element> static void arraysOf() {
  std::unique_ptr<Element[]> elements(pinnedArray<Element>(40));
  EXPECT(Element::alive == 40 && addressOf(elements.get()) % alignof(Element) == 0);
  EXPECT(isPinnedIfPossible(elements.get(), 40 * sizeof(Element)));
  uintptr_t address = addressOf(elements.get());
  elements.reset();
  try {
    elements.reset(pinnedArray<Element>(60));
  } catch (const std::length_error &) {
    elements.reset(pinnedArray<Element>(40));
  }
  EXPECT(Element::alive == 40 && (addressOf(elements.get()) == address || !hasGpu()));
}

/// Each thread churns blocks of its own, and leaves them for another to free.
static void manyThreads() {
  struct Block {
    char *begin = nullptr;
    size_t bytes = 0;
    char value = 0;
  };
  std::vector<std::vector<Block>> held(4, std::vector<Block>(30));
  std::vector<std::thread> threads;
  threads.reserve(held.size());
  for (std::vector<Block> &own : held) {
    threads.emplace_back([&own, seed = threads.size()] {
      std::mt19937 random(seed);
      for (int turn = 0; turn < 600; ++turn) {
        Block &block = own[random() % own.size()];
        EXPECT(isAll(block.begin, block.bytes, block.value));
        free(block.begin);
        size_t alignment = size_t{16} << random() % 12;
        block.bytes = alignment * (1 + random() % 80);
        block.begin = pinnedAligned(alignment, block.bytes);
        EXPECT(addressOf(block.begin) % alignment == 0);
        std::memset(block.begin, block.value = static_cast<char>(random()), block.bytes);
      }
    });
  }
  for (std::thread &thread : threads)
    thread.join();
  for (const std::vector<Block> &own : held)
    for (const Block &block : own)
      free(block.begin);
}

__global__ void gather(int *out, const int *table, const int *indices, int count) {
  if (int i = globalX(); i < count)
    out[i] = table[indices[i]];
}

static void containers() {
  constexpr int n = 100000;
  std::vector<int> indices = noise(n, n);
  memcuda::vector<int> table, out(n);
  for (int i = 0; i < n; ++i)
    table.push_back(3 * i);
  EXPECT(addressOf(table.data()) % 512 == 0 && isPinnedIfPossible(table.data(), n * sizeof(int)));
  // Only the vector's allocation bounds this table.
  auto launch = [&] {
#pragma memcuda launch
    gather<<<blocks(n, 256), 256>>>(out.data(), table.data(), indices.data(), n);
  };
  EXPECT(messagesOf(launch).empty() && matches(out, n, [&](int i) { return 3 * indices[i]; }));

  memcuda::vector<int> copy = table, moved = std::move(table);
  copy.swap(out);
  EXPECT(out == moved && out.get_allocator() == memcuda::allocator<char>());
  memcuda::vector<Counted<8192>> aligned(3);
  EXPECT(addressOf(aligned.data()) % 8192 == 0 && isPinnedIfPossible(aligned.data()));
  EXPECT(memcuda::vector<bool>(1000, true).back());
  std::list<int, memcuda::allocator<int>> nodes = {1, 2, 3};
  EXPECT(isPinnedIfPossible(&nodes.back()));
  try {
    out.reserve(out.max_size());
    EXPECT(!"an allocation of that size fails");
  } catch (const std::bad_alloc &) {
    EXPECT(out == moved);
  }
}

static void forkedChild() {
  char *small = pinnedBytes(100), *large = pinnedBytes(3 * mebibyte);
  std::memset(large, 5, 3 * mebibyte);
  std::fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    free(small);
    char *larger = static_cast<char *>(realloc(large, 20 * mebibyte));
    char *zeroes = pinnedZeroes(20, mebibyte);
    _exit(isAll(larger, 3 * mebibyte, 5) && isAll(zeroes, 20 * mebibyte, 0) ? 0 : 1);
  }
  EXPECT(succeeds(child));
  launchOn(reinterpret_cast<int *>(large), 3 * mebibyte / sizeof(int));
  free(small);
  free(large);
}

static void deviceReset() {
  constexpr int n = 1 << 20;
  int *survivor = pinnedArray<int>(n);
  delete[] pinnedArray<int>(n);
  EXPECT_SUCCESS(cudaDeviceReset());
  int *recycled = pinnedArray<int>(n);
  EXPECT(isPinnedIfPossible(recycled, n * sizeof(int)));
  launchOn(survivor, n);
  launchOn(recycled, n);
  delete[] survivor;
  delete[] recycled;
}

/// Returns where the block was.
static uintptr_t memoryGoesBack(size_t bytes) {
  char *block = pinnedBytes(bytes);
  uintptr_t address = addressOf(block);
  EXPECT(isPinnedIfPossible(block, bytes));
  EXPECT(cudaSetDevice(-1) == cudaErrorInvalidDevice);
  free(block);
  EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
  EXPECT(!isPinned(address) && msync(reinterpret_cast<void *>(address), bytes, MS_ASYNC) != 0);
  return address;
}

/// The stand-in lets a registration lie in wait where a block will be, which then fails to pin.
static void failedRegistration(uintptr_t address, size_t bytes) {
  void *trap = reinterpret_cast<void *>(address + bytes / 2);
  EXPECT_SUCCESS(cudaHostRegister(trap, pageBytes, 0));
  std::string warning = onlyWarningOf([&] {
    char *block = pinnedBytes(bytes);
    EXPECT(block && !isPinned(addressOf(block)));
    EXPECT_SUCCESS(cudaGetLastError());
    launchOn(reinterpret_cast<int *>(block), 100000);
    free(block);
  });
  EXPECT(mentions(warning, {"cannot be pinned", "ordinary memory"}));
  EXPECT_SUCCESS(cudaHostUnregister(trap));
}

int main() {
  std::memset(last.early = pinnedBytes(100), 7, 100);
  std::string messages = messagesOf([] {
    sizesAndAlignments();
    smallBlocksShare();
    reallocation();
    arraysOf<Counted<8>>();
    arraysOf<Counted<1024>>();
    manyThreads();
    containers();
    forkedChild();
    deviceReset();
  });
  std::fputs(messages.c_str(), stdout);
  EXPECT(messages.empty());

  constexpr size_t tooLargeToKeep = 1030 * mebibyte;
  uintptr_t address = memoryGoesBack(tooLargeToKeep);
  if (gpuMode() == "emulated")
    failedRegistration(address, tooLargeToKeep);
  EXPECT_SUCCESS(cudaGetLastError());
  return ok();
}
