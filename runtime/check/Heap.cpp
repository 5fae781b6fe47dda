#include "runtime/check/Heap.h"

#include "runtime/check/HostEvents.h"
#include "runtime/check/Program.h"
#include "runtime/support/Arithmetic.h"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <map>
#include <mutex>
#include <new>
#include <pthread.h>
#include <sys/mman.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {
void *__real_malloc(size_t);
void *__real_realloc(void *, size_t);
int __real_posix_memalign(void **, size_t, size_t);
void __real_free(void *);
void *__real__Znwm(size_t);
void *__real__Znam(size_t);
void __real__ZdlPv(void *);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace memcuda::check::heap {
namespace {

/// A block of a few bytes takes up to two pages, so a program that has millions must share.
constexpr size_t mostSmallBlocks = 16 * KiB;

struct Heap {
  std::mutex mutex;
  /// The blocks with pages of their own: from the first byte to the size that was asked for.
  std::map<Address, size_t> blocks;
  size_t smallBlocks = 0;
  ByteSet kept;
  // An allocator that the program or a sanitizer has replaced would not know these blocks.
  bool hasUsualMalloc = false;
  bool hasUsualNew = false;
};
Heap *heap = nullptr;
constinit thread_local unsigned bypasses = 0;

bool isSmall(size_t bytes) { return bytes < pageBytes; }

template <class Function> std::string libraryOf(Function *function) {
  return imageAround(reinterpret_cast<Address>(function)).value_or(Image()).path;
}

/// Returns the size of the block, or 0 if it is not one of `blocks`.
size_t withdraw(Address block) {
  auto entry = heap->blocks.extract(block);
  if (!entry)
    return 0;
  heap->smallBlocks -= isSmall(entry.mapped()) ? 1 : 0;
  return entry.mapped();
}

void enter(Address block, size_t bytes) {
  // A shared library may have freed its predecessor unseen.
  withdraw(block);
  heap->blocks[block] = bytes;
  heap->smallBlocks += isSmall(bytes) ? 1 : 0;
}

enum class Family { Malloc, New };

bool isUsual(Family family) {
  return family == Family::New ? heap->hasUsualNew : heap->hasUsualMalloc;
}

/// Null means that the usual allocator should be asked.
void *isolated(Family family, size_t bytes, size_t alignment = 1) {
  if (bypasses > 0 || bytes == 0 || bytes > INT64_MAX / 2 || !std::has_single_bit(alignment) ||
      !isUsual(family))
    return nullptr;
  Bypass bypass;
  std::scoped_lock lock(heap->mutex);
  void *block = nullptr;
  if ((isSmall(bytes) && heap->smallBlocks >= mostSmallBlocks) ||
      __real_posix_memalign(&block, std::max<size_t>(alignment, pageBytes),
                            alignUp(static_cast<int64_t>(bytes), pageBytes)) != 0)
    return nullptr;
  enter(addressOf(block), bytes);
  return block;
}

void *mapped(void *block, size_t bytes) {
  if (bypasses > 0 || block == MAP_FAILED)
    return block;
  Bypass bypass;
  std::scoped_lock lock(heap->mutex);
  enter(addressOf(block), bytes);
  return block;
}

void *isolatedZeroes(size_t count, size_t each) {
  size_t bytes = 0;
  void *block =
      __builtin_mul_overflow(count, each, &bytes) ? nullptr : isolated(Family::Malloc, bytes);
  // Dropping the pages zeroes them without touching each.
  if (block && (bytes < MiB || madvise(block, bytes, MADV_DONTNEED) != 0))
    std::memset(block, 0, bytes);
  return block;
}

/// The size of a block that is being freed, if its allocator can be asked. Otherwise 1.
size_t sizeOf(void *block, Family family) {
  return isUsual(family) ? malloc_usable_size(block) : 1;
}

/// Returns the size of an isolated block, or 0.
size_t release(const void *block, size_t knownBytes, const char *how, Address caller) {
  if (bypasses > 0 || !block)
    return 0;
  Bypass bypass;
  std::unique_lock lock(heap->mutex);
  size_t ownBytes = withdraw(addressOf(block));
  ByteRange bytes = {addressOf(block), addressOf(block) + static_cast<Address>(knownBytes)};
  bool isKept = !heap->kept.overlapping(bytes).empty();
  lock.unlock();
  if (isKept)
    keptMemoryEnds(bytes, how, caller);
  return ownBytes;
}

void *reallocate(void *block, size_t bytes, Address caller) {
  size_t oldBytes = release(block, sizeOf(block, Family::Malloc), "reallocated", caller);
  // A block that grows in small steps would be copied at each, so it is left to `realloc`.
  bool isWorthMoving = !block || (oldBytes > 0 && (bytes <= 64 * KiB || bytes >= oldBytes * 3 / 2));
  void *moved = isWorthMoving ? isolated(Family::Malloc, bytes) : nullptr;
  if (!moved)
    return __real_realloc(block, bytes);
  if (block)
    std::memcpy(moved, block, std::min(bytes, malloc_usable_size(block)));
  __real_free(block);
  return moved;
}

bool isChecking() { return __builtin_expect(isRunning.load(std::memory_order_acquire), false); }

} // namespace

Bypass::Bypass() { ++bypasses; }
Bypass::~Bypass() { --bypasses; }

void start() {
  heap = new Heap;
  std::string ofMalloc = libraryOf(__real_malloc);
  std::string ofNew = libraryOf(__real__Znwm);
  heap->hasUsualMalloc = ofMalloc == libraryOf(__real_posix_memalign) &&
                         ofMalloc.find("/libc.so") != std::string::npos;
  heap->hasUsualNew = heap->hasUsualMalloc && ofNew.find("/libstdc++") != std::string::npos &&
                      ofNew == libraryOf(__real__Znam) && ofNew == libraryOf(__real__ZdlPv);
  auto unlock = [] { heap->mutex.unlock(); };
  pthread_atfork([] { heap->mutex.lock(); }, unlock, unlock);
  isRunning = true;
}

void released(const void *block, size_t bytes, Address caller) {
  release(block, bytes, "freed", caller);
}

ByteRange isolatedBlockAround(Address address) {
  std::scoped_lock lock(heap->mutex);
  auto after = heap->blocks.upper_bound(address);
  if (after == heap->blocks.begin())
    return {};
  auto [begin, bytes] = *std::prev(after);
  ByteRange block = {begin, begin + static_cast<int64_t>(bytes)};
  return block.contains(address) ? block : ByteRange{};
}

void setKept(ByteSet bytes) {
  std::scoped_lock lock(heap->mutex);
  std::swap(heap->kept, bytes);
}

// They are weak, since a program may wrap the same functions for its own ends.
// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define MEMCUDA_WRAP_ALLOCATION(name, parameters, arguments, isolate)                              \
  void *__real_##name parameters;                                                                  \
  [[gnu::weak]] void *__wrap_##name parameters {                                                   \
    void *block = isChecking() ? isolate : nullptr;                                                \
    return block ? block : __real_##name arguments;                                                \
  }

#define MEMCUDA_WRAP_RELEASE(Result, name, parameters, arguments, knownBytes, how)                 \
  Result __real_##name parameters;                                                                 \
  [[gnu::weak]] Result __wrap_##name parameters {                                                  \
    if (isChecking())                                                                              \
      release(block, knownBytes, how, addressOf(__builtin_return_address(0)));                     \
    return __real_##name arguments;                                                                \
  }

/// The forms of `operator new` or `operator new[]`, and of the matching `operator delete`.
#define MEMCUDA_WRAP_OPERATORS(create, destroy)                                                    \
  MEMCUDA_WRAP_ALLOCATION(create##m, (size_t bytes), (bytes), isolated(Family::New, bytes))        \
  MEMCUDA_WRAP_ALLOCATION(create##mSt11align_val_t, (size_t bytes, size_t alignment),              \
                          (bytes, alignment), isolated(Family::New, bytes, alignment))             \
  MEMCUDA_WRAP_RELEASE(void, destroy##Pv, (void *block), (block), sizeOf(block, Family::New),      \
                       "freed")                                                                    \
  MEMCUDA_WRAP_RELEASE(void, destroy##Pvm, (void *block, size_t bytes), (block, bytes), bytes,     \
                       "freed")                                                                    \
  MEMCUDA_WRAP_RELEASE(void, destroy##PvSt11align_val_t, (void *block, size_t alignment),          \
                       (block, alignment), sizeOf(block, Family::New), "freed")                    \
  MEMCUDA_WRAP_RELEASE(void, destroy##PvmSt11align_val_t,                                          \
                       (void *block, size_t bytes, size_t alignment), (block, bytes, alignment),   \
                       bytes, "freed")

#define MEMCUDA_WRAP_MAPPING(name)                                                                 \
  void *__real_##name(void *, size_t, int, int, int, off_t);                                       \
  [[gnu::weak]] void *__wrap_##name(void *hint, size_t bytes, int protection, int flags, int file, \
                                    off_t offset) {                                                \
    void *block = __real_##name(hint, bytes, protection, flags, file, offset);                     \
    return isChecking() ? mapped(block, bytes) : block;                                            \
  }

extern "C" {

MEMCUDA_WRAP_MAPPING(mmap)
MEMCUDA_WRAP_MAPPING(mmap64)
MEMCUDA_WRAP_ALLOCATION(malloc, (size_t bytes), (bytes), isolated(Family::Malloc, bytes))
MEMCUDA_WRAP_ALLOCATION(calloc, (size_t count, size_t each), (count, each),
                        isolatedZeroes(count, each))
MEMCUDA_WRAP_ALLOCATION(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes),
                        isolated(Family::Malloc, bytes, alignment))
MEMCUDA_WRAP_RELEASE(void, free, (void *block), (block), sizeOf(block, Family::Malloc), "freed")
MEMCUDA_WRAP_RELEASE(int, munmap, (void *block, size_t bytes), (block, bytes), bytes, "unmapped")
MEMCUDA_WRAP_OPERATORS(_Znw, _Zdl)
MEMCUDA_WRAP_OPERATORS(_Zna, _Zda)

[[gnu::weak]] int __wrap_posix_memalign(void **result, size_t alignment, size_t bytes) {
  void *block = isChecking() && alignment >= sizeof(void *)
                    ? isolated(Family::Malloc, bytes, alignment)
                    : nullptr;
  if (!block)
    return __real_posix_memalign(result, alignment, bytes);
  *result = block;
  return 0;
}

[[gnu::weak]] void *__wrap_realloc(void *block, size_t bytes) {
  return isChecking() ? reallocate(block, bytes, addressOf(__builtin_return_address(0)))
                      : __real_realloc(block, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

} // namespace memcuda::check::heap
