// Expressions and host loops that touch an array between launches in ways that are easy to miss.
// Each case gives a wrong element if its announcement or its Pause is left out.
// FLAGS: -Xcompiler=-fopenmp,-fno-strict-aliasing,-fno-aggressive-loop-optimizations
// GPUS: 3
// RANKS: 2
#include "unasked_check.h"

#include <cstring>
#include <memory>
#include <thread>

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

// Only some columns move for these, so the model sees any that is missed.
static void columns(int *u, int width) {
  std::vector<int> model = numbered();
  const int height = n / width;
#define BOTH(...)                                                                                  \
  MIDWAY(u, __VA_ARGS__)                                                                           \
  for (int step = 1, *u = model.data(); step <= 4; ++step) {                                       \
    std::for_each(u, u + n, [](int &value) { ++value; });                                          \
    if (step == 2) {                                                                               \
      __VA_ARGS__;                                                                                 \
    }                                                                                              \
  }                                                                                                \
  EXPECT(std::equal(u, u + n, model.begin()));
  BOTH(for (int i = 0; i < height; ++i) u[i * width] = u[(i + 1) * width - 2])
  BOTH(for (int i = 1; i < height; ++i) for (int j = 0; j < 3; ++j) u[width * i - j] *= 3)
  BOTH(for (int i = 0; i < height; ++i) u[n - 1 - i * width] -= u[(i * (width / 4) + 1) * 4])
  BOTH(for (int i = 0; i < height; ++i) for (int j = 0; j < 2; ++j) u[i * width + j * 700] /= 2)
  BOTH(for (int i = 0; i < height; ++i) for (int j = 0; j < 2; ++j)
           u[(i - height) * -width - 1 - j] /= 2)
  BOTH(for (int i = 5; i < n; i += 17000) u[i] = -u[i])
  BOTH(for (int k = 0; k < height; ++k) for (int i = k; i < n; i += 18000) u[i] *= 2)
  BOTH(auto *rows = reinterpret_cast<int (*)[16400]>(u);
       for (int i = 0; i < n / 16400 - 1; ++i) rows[i][16399] = 2 * rows[i + 1][1])
}

int main() {
  elements(fenced(n));
  records(fenced(n));
  order(fenced(n));
  hostLoops(fenced(n), n);
  variables();
  localsOffTheStack(fenced(n));
  hiddenStrides(fenced(n));
  awkwardOperands(fenced(n), 200);
  columns(fenced(n), 20000);
  return ok();
}
