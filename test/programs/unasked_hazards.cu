// Host code that touches an array between launches in every way that is easy to miss. Each case
// gives a wrong element if its announcement or its Pause is left out.
// FLAGS: -Xcompiler=-fopenmp,-fno-strict-aliasing,-fno-aggressive-loop-optimizations
#include "unasked_check.h"

#include <atomic>
#include <cstring>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>

// Most cases add 1 to `u` four times, and look at it after the second. Being rare, a Pause there
// does not cost the loop its Stay.
#define MIDWAY(u, ...)                                                                             \
  for (int step = 1; step <= 4; ++step) {                                                          \
    BUMP(u);                                                                                       \
    if (step == 2) {                                                                               \
      __VA_ARGS__;                                                                                 \
    }                                                                                              \
  }

/// What the host sees, for code that has no result.
static int seen;
/// The array of the current case, for code that has no arguments.
OPAQUE int *current;

OPAQUE int peek(int i) { return current[i]; }
OPAQUE void remember(int *values) { current = values; }

inline int sharedSum(const int *values, int count) {
  return std::accumulate(values, values + count, 0);
}
inline void sharedAdd(std::vector<int> &values, int amount) {
  for (int &value : values)
    value += amount;
}
inline int sharedPeek() { return current[0]; }
static void addAll(int *values, int count, int amount) {
  for (int i = 0; i < count; ++i)
    values[i] += amount;
}
static int bumped(int *values) {
  BUMP(values);
  return -1;
}

static void elements(int *u) {
  int *inner = u + 10, &third = u[3];
  MIDWAY(u, EXPECT(u[0] == 2 && *inner == 12 && third == 5 && 9 [u] == 11))
  MIDWAY(u, u[1] += 10, ++*inner, third = 0)
  EXPECT(u[1] == 19 && u[10] == 19 && u[3] == 2 && u[4] == 12);
  MIDWAY(u, (step > 9 ? u[20] : u[21]) = 0, std::swap(u[22], u[23]))
  EXPECT(u[21] == 2 && u[22] == 35 && u[23] == 34);
}

struct Pair {
  int first, second;
  int sum() const { return first + second; }
  int twice() const { return 2 * sum(); }
};
struct Bits {
  unsigned low : 16, high : 16;
};
struct __attribute__((packed)) Packed {
  char tag;
  int value;
};

static void records(int *u) {
  Pair *pairs = reinterpret_cast<Pair *>(u);
  MIDWAY(u, Pair copy = pairs[1]; EXPECT(copy.second == 5))
  MIDWAY(u, auto [first, second] = pairs[2]; EXPECT(first == 10 && second == 11))
  MIDWAY(u, auto &[first, second] = pairs[2]; EXPECT(first == 14 && second == 15))
  MIDWAY(u, EXPECT(pairs[3].sum() == 41 && (pairs + 4)->twice() == 90))
  MIDWAY(u, pairs[5] = Pair{0, 1}, reinterpret_cast<Bits *>(u)[20].high = 1)
  EXPECT(u[10] == 2 && u[11] == 3 && u[20] == 65536 + 40);
  MIDWAY(u, EXPECT(reinterpret_cast<Packed *>(u)->value == 23 << 24))
}

static void order(int *u) {
  for (int step = 0; step < 2; ++step) {
    BUMP(u);
    u[0] = bumped(u);
  }
  EXPECT(u[0] == -1 && u[1] == 5);
  int &held = u[2];
  for (int step = 0; step < 2; ++step) {
    EXPECT(held == 6 + step);
    BUMP(u);
    EXPECT(held == 7 + step);
  }
  // Either order is allowed, but not a value from before both.
  MIDWAY(u, int sum = u[3] + bumped(u); EXPECT(sum == 10 || sum == 11))
  auto later = [&](const int &value) {
    BUMP(u);
    return value;
  };
  MIDWAY(u, EXPECT(later(u[4]) == 18))
}

static void hostLoops(int *u, int count) {
  long sum = 0;
  MIDWAY(u, for (int i = count - 1; i >= 0; i -= 2) sum += u[i] - i)
  EXPECT(sum == count);
  MIDWAY(
      u, for (int row = 0; row < count / 64; ++row) {
        int *line = u + row * 64;
        for (unsigned column = 0; column <= 63; column++)
          line[column] -= 8;
      })
  EXPECT(isAhead(u, 0));
  // The index wraps, the counter jumps, the limit grows, and the base moves.
  unsigned back = -1U * (count > 0);
  MIDWAY(u, for (unsigned i = 1; i < unsigned(count); ++i) EXPECT(u[i + back] == int(i) + 1))
  MIDWAY(
      u, for (int i = 0; i < count / 64; ++i) {
        i += i == 3 ? count / 2 : 0;
        EXPECT(u[i] == i + 6);
      })
  int limit = 20, *base = u;
  MIDWAY(
      u, for (int i = 0; i < limit; ++i) {
        limit = count;
        EXPECT(u[i] == i + 10);
      })
  MIDWAY(
      u, for (int i = 0; i < count / 64; ++i) {
        EXPECT(base[i] == 64 * i + 14);
        base += 63;
      })
  MIDWAY(u, for (int *at = u; at != u + count; ++at) *at -= 20)
  EXPECT(isAhead(u, 0));
  MIDWAY(u, for (int i = 0; i < count; ++i) u[(i * 7) & (count - 1)] -= 4)
  EXPECT(isAhead(u, 0));
}

static void callees(int *u) {
  MIDWAY(u, EXPECT(sharedSum(u, 3) == 9))
  MIDWAY(u, EXPECT(sharedPeek() == 6))
  MIDWAY(u, EXPECT(peek(0) == 10))
  MIDWAY(u, addAll(u, n, -16))
  EXPECT(isAhead(u, 0));
  std::function<int()> indirect = [u] { return u[0]; };
  MIDWAY(u, EXPECT(indirect() == 2))
  auto direct = [=](auto i) { return u[i]; };
  MIDWAY(u, EXPECT(direct(1) == 7 && direct(2L) == 8))
  int &first = u[0];
  MIDWAY(u, auto copy = [first, second = u[1]] { return first + second; }; EXPECT(copy() == 21))
}

static void library(int *u) {
  int copy[4];
  MIDWAY(u, std::memcpy(copy, u + 1, sizeof copy); EXPECT(copy[3] == 6))
  MIDWAY(u, std::copy(u, u + 4, copy); EXPECT(copy[3] == 9))
  MIDWAY(u, EXPECT(*std::max_element(u, u + n) == n + 9 && std::max(u[0], u[1]) == 11))
  MIDWAY(u, std::memset(u, 0, 8), std::fill_n(u + 2, 2, 7))
  EXPECT(u[1] == 2 && u[3] == 9 && u[4] == 20);
  MIDWAY(u, std::sort(u, u + n, [](int a, int b) { return a > b; }))
  EXPECT(u[0] == n + 19);
  char text[8];
  u[0] = 'a', u[1] = 0;
  MIDWAY(u, std::snprintf(text, sizeof text, "%s", reinterpret_cast<char *>(u)))
  EXPECT(text[0] == 'c');
  MIDWAY(
      u, for (int i = 0; i < n / 64; ++i) {
        EXPECT(u[1] == (i ? u[0] : 6));
        cudaMemcpy(u + 1, u, sizeof(int), cudaMemcpyDefault);
      })
}

struct Watcher {
  ~Watcher() { seen = values[0]; }
  int *values;
};
struct Sampler {
  operator int() const { return current[1]; }
  int first = current[0];
};
struct Base {
  virtual ~Base() = default;
  virtual int look() const { return -1; }
};
struct Derived : Base {
  int look() const override { return current[0]; }
};
static int orCurrent(int value = current[0]) { return value; }

static void implicitCalls(int *u, const Base &base) {
  MIDWAY(u, Watcher watcher{u}; BUMP(u))
  EXPECT(seen == 3);
  MIDWAY(u, Watcher{u})
  EXPECT(seen == 7);
  MIDWAY(u, const Watcher &extended = Watcher{u}; BUMP(extended.values))
  EXPECT(seen == 12);
  MIDWAY(u, Sampler sampler; EXPECT(sampler.first == 16 && sampler + 0 == 17))
  MIDWAY(u, EXPECT(orCurrent() == 20))
  MIDWAY(u, EXPECT(base.look() == 24))
  MIDWAY(u, static int once = u[0]; EXPECT(once == 28))
  MIDWAY(u, delete new Watcher{u})
  EXPECT(seen == 32);
}

static void failAt(int step) {
  if (step == 2)
    throw std::runtime_error("enough");
}

static int leaving(int *u, int way) {
  try {
    Watcher watcher{u};
    for (int step = 1;; ++step) {
      BUMP(u);
      failAt(step);
    }
  } catch (const std::exception &) {
    EXPECT(seen == 2 && u[1] == 3);
  }
  for (int step = 1; step <= 2; ++step) {
    BUMP(u);
    try {
      failAt(step);
    } catch (...) {
      EXPECT(peek(0) == 4);
    }
  }
  if (way == 1)
    goto inside;
  for (; way < 3; ++way) {
    BUMP(u);
  inside:
    BUMP(u);
  }
  BUMP(u);
  switch (way) {
  case 3:
    BUMP(u);
    [[fallthrough]];
  default:
    BUMP(u);
    BUMP(u);
  }
  for (;;) {
    BUMP(u);
    if (u[0] == 15)
      return u[1];
  }
}

static void containers() {
  std::vector<int> u = numbered(), other;
  MIDWAY(u.data(), other = u; EXPECT(other[1] == 3))
  MIDWAY(u.data(), u.reserve(4 * n))
  MIDWAY(u.data(), sharedAdd(u, -12))
  EXPECT(isAhead(u.data(), 0));
  MIDWAY(u.data(), u = numbered())
  MIDWAY(u.data(), std::vector<int> taken; taken.swap(u); EXPECT(taken[0] == 4); u = taken)
  EXPECT(isAhead(u.data(), 6));

  // Each scratch array is likely to get the address of the one before.
  for (int step = 0; step < 3; ++step) {
    std::vector<int> scratch(n, step);
    BUMP(scratch.data());
    ADVANCE(scratch.data(), u.data());
  }
  EXPECT(u[9] == 4);
  int total = 0;
  for (int value : u) {
    BUMP(u.data());
    total += value;
    if (total > 10)
      break;
  }
  EXPECT(total == 4 + 5 + 6);
  std::list<int *> arrays = {u.data(), u.data()};
  for (int *array : arrays)
    BUMP(array);
  EXPECT(u[0] == 9);
}

// An array is spared only if the paused code cannot reach it.
static void escapes() {
  std::vector<int> given = numbered(), aliased = numbered(), captured = numbered();
  std::vector<int> listed = numbered(), swapped = numbered(), control = numbered();
  int *alias = &aliased[0];
  auto hand = [&] { remember(captured.data()); };
  std::vector<int *> list;
  list.push_back(listed.data());
  remember(given.data());
  MIDWAY(given.data(), BUMP(control.data()); EXPECT(peek(0) == 2))
  MIDWAY(aliased.data(), BUMP(control.data()); EXPECT((remember(alias), peek(0)) == 2))
  MIDWAY(captured.data(), BUMP(control.data()); EXPECT((hand(), peek(0)) == 2))
  MIDWAY(listed.data(), BUMP(control.data()); EXPECT((remember(list[0]), peek(0)) == 2))
  std::vector<int> known = numbered();
  remember(known.data());
  swapped.swap(known);
  MIDWAY(swapped.data(), BUMP(control.data()); EXPECT(peek(0) == 2))

  int *block = new int[n], *foreign = fenced(n);
  std::unique_ptr<int[]> owner(block);
  remember(foreign);
  block = foreign;
  MIDWAY(block, BUMP(control.data()); EXPECT(peek(0) == 2))
  EXPECT(isAhead(control.data(), 6));
}

static int globalArray[n];
static int globalFirst;
static __global__ void first(const int *values, int *to) { *to = values[0]; }

static void variables() {
  int local[n];
  number(local);
  MIDWAY(local, EXPECT(local[1] == 3 && sharedSum(local, 2) == 5); local[0] = 0)
  EXPECT(local[0] == 2);
  for (int step = 1; step <= 3; ++step) {
    BUMP(globalArray);
#pragma memcuda launch
    first<<<1, 1>>>(globalArray, &globalFirst);
    EXPECT(globalFirst == step && globalArray[5] == step);
  }
  // The launch's own operands come from the array.
  std::vector<int> size(n, n - 3), u = numbered();
  for (int step = 0; step < 3; ++step) {
    BUMP(size.data());
#pragma memcuda launch inout(u[0 : size[0] + 2 - step])
    bump<<<(size[1] + 2 - step) / 256, 256>>>(u.data());
  }
  EXPECT(isAhead(u.data(), 3));
}

// A copy between arrays may leave its result on the GPU, although no launch names that array.
static void copies(int *u) {
  std::vector<int> copy(n);
  MIDWAY(u, cudaMemcpy(copy.data(), u, n * sizeof(int), cudaMemcpyDefault); EXPECT(copy[3] == 5))
}

struct Result {
  int value, rounds;
  std::unique_ptr<int> onlyMoves;
};
struct PlainResult {
  int value, rest[15];
};
static __global__ void count(int *value) { ++*value; }
#define COUNT(value) _Pragma("memcuda launch") count<<<1, 1>>>(&(value))

template <class Counted> Counted countToThree() {
  Counted result{};
  for (int round = 0; round < 10 && result.value < 3; ++round)
    COUNT(result.value);
  return result;
}

static PlainResult countToFive(int *u) {
  BUMP(u);
  PlainResult result = countToThree<PlainResult>();
  BUMP(u);
  result.value += 2;
  BUMP(u);
  return result;
}

// A local is not on the launching thread's stack if it is built in the caller's object, or shared.
static void localsOffTheStack(int *u) {
  static const Result moved = countToThree<Result>();
  static const PlainResult passedOn = countToFive(u);
  EXPECT(moved.value == 3 && passedOn.value == 5);
  int shared = 0;
  const std::thread::id master = std::this_thread::get_id();
#pragma omp parallel num_threads(2)
  {
    if (std::this_thread::get_id() != master)
      for (int round = 0; round < 10 && shared < 3; ++round)
        COUNT(shared);
  }
  EXPECT(shared == 3);
}

struct Field {
  std::vector<int> values = numbered(), history;
  std::string name = "u";
};
struct Large {
  int values[n];
};
static int bumpedFirst(std::vector<int> &values) {
  BUMP(values.data());
  return values[0];
}

static void wholeObjects() {
  Field u, v;
  MIDWAY(u.values.data(), std::swap(u, v); EXPECT(v.values[1] == 3))
  MIDWAY(v.values.data(), std::vector<int> taken = std::move(v.values); EXPECT(taken[0] == 4);
         v.values = numbered())
  MIDWAY(v.values.data(), BUMP(u.values.data()); v.values = std::move(u.values))
  EXPECT(isAhead(v.values.data(), 5));
  MIDWAY(v.values.data(), v.values.push_back(bumpedFirst(v.values)))
  EXPECT(isAhead(v.values.data(), 10) && v.values[n] == 8);
  Large large;
  number(large.values);
  MIDWAY(large.values, EXPECT(large.values[1] == 3); large.values[0] = 0)
  EXPECT(large.values[0] == 2);
}

struct Cursor {
  void next() const { offset += 64; }
  mutable int offset;
};

// The indices of these loops go further than they seem to.
static void hiddenStrides(int *u) {
  auto *rows = reinterpret_cast<int (*)[256]>(u);
  MIDWAY(u, for (int i = 0; i < n; ++i) EXPECT(rows[0][i] == i + 2))
  const Cursor cursor = {0};
  MIDWAY(
      u, for (int i = 0; i < 200; ++i) {
        EXPECT(u[i + cursor.offset] == 65 * i + 6);
        cursor.next();
      })
  Pair at = {0, 0}, far = {n / 2, 0};
  MIDWAY(
      u, for (int i = 0; i < 200; ++i) {
        EXPECT(u[i + at.first] == i + at.first + 10);
        std::memcpy(reinterpret_cast<char *>(&at), &far, sizeof at);
      })
}

struct Constants {
  static const int undefined = 3;
};

// Text around these must still compile.
static void awkwardOperands(int *u, int width) {
  auto sum = [](const int *values) { return values[0] + values[1]; };
  static constexpr int weights[] = {1, 2};
  constexpr int total = sum(weights);
  MIDWAY(u, EXPECT(sum(u) == total + 2))
  MIDWAY(u, EXPECT((width < 0 ? Constants::undefined : u[0]) == 6))
  auto *rows = reinterpret_cast<int (*)[width]>(u); // NOLINT(clang-diagnostic-vla-cxx-extension)
  MIDWAY(u, for (int i = 0; i < width; ++i)
                EXPECT(rows[i][1] + rows[1][i] == (i + 1) * width + i + 21))
  MIDWAY(u, for (unsigned i = 0; i != unsigned(std::min(n, 2 * n)); ++i) u[i] -= 16)
  EXPECT(isAhead(u, 0));
}

static void threads(int *u) {
  MIDWAY(u, std::thread([] { seen = current[0]; }).join())
  EXPECT(seen == 2);

  std::atomic<int> turn{0};
  std::mutex mutex;
  std::thread other([&] {
    while (turn != 1)
      std::this_thread::yield();
    std::lock_guard<std::mutex> lock(mutex);
    u[0] *= 10;
    turn = 2;
  });
  MIDWAY(u, turn = 1; while (turn != 2){})
  other.join();
  EXPECT(u[0] == 62);

  for (int step = 1; step <= 4; ++step) {
    BUMP(u);
    if (step == 2) {
#pragma omp parallel for num_threads(2)
      for (int i = 0; i < n; ++i)
        u[i & (n - 1)] = i;
    }
  }
  EXPECT(isAhead(u, 2));
#pragma omp parallel num_threads(2)
  for (int step = 1; step <= 2; ++step) {
#pragma omp master
    BUMP(u);
#pragma omp barrier
    EXPECT(u[0] == 2 + step);
#pragma omp barrier
  }

  int loaded = 0;
  MIDWAY(u, asm("movl (%1), %0" : "=r"(loaded) : "r"(u) : "memory"))
  EXPECT(loaded == 6);
}

static void plainLaunch() {
  int *pinned = nullptr;
  EXPECT_SUCCESS(cudaMallocHost(&pinned, n * sizeof(int)));
  number(pinned);
  MIDWAY(pinned, bump<<<grid, 256>>>(pinned); cudaDeviceSynchronize())
  EXPECT(isAhead(pinned, 5));
  EXPECT_SUCCESS(cudaFreeHost(pinned));
}

static void exitInTheLoop(int *u) {
  // A handler that is registered after the runtime's own runs before it.
  MIDWAY(u,
         std::atexit([] { _exit(current[0] == 7 && ok() == 0 && !std::fflush(stdout) ? 0 : 1); }))
  for (int step = 1;; ++step) {
    BUMP(u);
    if (step == 3)
      std::exit(1);
  }
}

static int *fresh() { return current = fenced(n); }

int main() {
  elements(fresh());
  records(fresh());
  order(fresh());
  hostLoops(fresh(), n);
  callees(fresh());
  library(fresh());
  implicitCalls(fresh(), Derived());
  EXPECT(leaving(fresh(), 1) == 16);
  containers();
  escapes();
  variables();
  copies(fresh());
  localsOffTheStack(fresh());
  wholeObjects();
  hiddenStrides(fresh());
  awkwardOperands(fresh(), 200);
  threads(fresh());
  if (gpuMode() == "cuda")
    plainLaunch();
  exitInTheLoop(fresh());
}
