// Code that is awkward to put text into still compiles without warnings, and runs.
//
// RUN: c++ -DOTHER_FILE -xc++ -c %s -o %t.o
// RUN: %memcuda -std=c++17 -Xcompiler=-Wall,-Wextra,-Wshadow,-Werror -Werror all-warnings %t.o %s -o %t
// RUN: %emulated %t

// The linker takes these from the other file, which memcuda does not compile.
struct View {
  [[nodiscard]] int second() const { return values[1]; }
  __attribute__((noinline)) int third() const { return values[2]; }

  int *values;
};
template <class Element> void clearFirst(Element *values) { values[0] = 0; }
inline int sumOf(const int *values, int count) {
  return count > 0 ? *values + sumOf(values + 1, count - 1) : 0;
}
inline int throughLambda(const int *values) {
  auto at = [values](int i) { return values[i]; };
  return at(1);
}
template <class Element> Element declaredFirst(const Element *values, int i);
template <class Element> Element declaredFirst(const Element *values, int i) { return values[i]; }
template <class Element> struct Row {
  Element at(int i) const;
  Element *values;
};
template <class Element> Element Row<Element>::at(int i) const { return values[i]; }

#ifdef OTHER_FILE
int other(View view) {
  clearFirst(view.values);
  return view.second() + view.third() + sumOf(view.values, 1) + throughLambda(view.values) +
         declaredFirst(view.values, 1) + Row<int>{view.values}.at(1);
}
#else
#include "../programs/check.h"

#include <map>
#include <memory>
#include <string>

constexpr int n = 64;

template <class Element> __global__ void bump(Element *values) { values[threadIdx.x] += 1; }

#define BUMP(values) _Pragma("memcuda launch") bump<<<1, n>>>(values)

__attribute__((weak)) int opaque() { return 0; }

struct Grid {
  Grid() {
    for (int step = 0; step < 2; ++step)
      BUMP(values);
  }
  int run() {
    int sum = 0;
    for (int step = 0; step < steps; ++step) {
      BUMP(values);
      for (int i = 0; i < size; ++i)
        sum += values[i] + rows[i / 8][i % 8];
      ++flags;
      ++inside;
    }
    return sum + flags + inside;
  }

  std::vector<int> storage = std::vector<int>(n);
  int *__restrict__ values = storage.data();
  int rows[8][8] = {};
  int steps = 2, size = n;
  unsigned flags : 3;
  union {
    int inside = 0;
  };
};

template <bool looks, class Element> Element chosen(Element *values) {
  Element seen = 0;
  for (int step = 0; step < 3; ++step)
    if constexpr (looks) {
      BUMP(values);
      seen = values[0];
    } else
      BUMP(values);
  for (int step = 0; step < 3; ++step) {
    BUMP(values);
    if constexpr (looks)
      seen += values[1];
    else
      seen -= values[1];
  }
  return seen;
}

template <class... Arrays> int firsts(Arrays *...arrays) {
  int sum = 0;
  auto advance = [](int *values) { BUMP(values); };
  for (int step = 0; step < 2; ++step) {
    (advance(arrays), ...);
    for (int i = 0; i < 20; ++i)
      sum += (arrays[i] + ...);
  }
  return sum;
}

static int jumps(int count) {
  int *__restrict__ values = static_cast<int *>(calloc(n, sizeof(int)));
  int result = -1;
  BUMP(values);
  if (count < 0)
    goto done;
  BUMP(values);
  for (int step = 0; step < count; ++step) {
    BUMP(values);
    switch (step) {
    case 0:
      static int first = opaque();
      result = first;
      break;
    case 1:
      if (int status = opaque(); status != values[0])
        goto next;
      [[fallthrough]];
    default:
      result += values[0];
    }
  next:;
  }
done:
  result += values[0];
  free(values);
  return result;
}

static int loops(int count) {
  int variable[count]; // NOLINT(clang-diagnostic-vla-cxx-extension)
  int *__restrict__ block = new int[n]();
  auto owned = std::make_unique<int[]>(n);
  std::map<int, int *> named = {{1, owned.get()}};
  for (int &value : variable)
    value = 0;
  int sum = 0;
  for (size_t step = 3; step > 0; --step) {
    BUMP(&variable[0]);
    BUMP(+block);
    BUMP(owned.get());
    for (int i = 0; i < count; ++i)
      sum += variable[i] + owned[i];
    for (auto &[key, values] : named)
      sum += key * values[0];
    [[maybe_unused]] std::string label = "step " + std::to_string(step);
    if (step == 2) {
#pragma GCC ivdep
      for (int i = 0; i < count; ++i)
        owned[i] += opaque();
    }
    sum += ({ block[0] + opaque(); });
  }
  delete[] block;
  return sum;
}

static int shared(View view) {
  int sum = 0;
  for (int step = 0; step < 8; ++step) {
    BUMP(view.values);
    if (step == 1)
      sum += view.second();
    if (step == 2)
      sum += 10 * view.third();
    if (step == 3)
      clearFirst(view.values);
    if (step == 5)
      sum += 100 * sumOf(view.values, 2);
  }
  return sum;
}

struct __attribute__((packed)) Packed {
  char tag;
  int *values;
  int count;
};

static int sharedToo(Packed packed, Row<int> row) {
  int sum = 0;
  for (int step = 0; step < 4; ++step) {
    BUMP(row.values);
    if (step == 0)
      sum += throughLambda(row.values);
    if (step == 1)
      sum += 10 * declaredFirst(row.values, 1);
    if (step == 2)
      sum += 100 * row.at(1);
    if (step == 3)
      for (int i = 0; i < packed.count; ++i)
        sum += 1000 * packed.values[i];
  }
  return sum;
}

#ifdef __x86_64__
inline int fourth(const View &view) { return view.values[3]; }

__attribute__((target("arch=core2"))) int forOtherTarget(View view) {
  int sum = 0;
  for (int step = 0; step < 2; ++step) {
    BUMP(view.values);
    sum += fourth(view);
  }
  return sum;
}
#endif

// Instantiations share the statements that do not depend on their arguments.
static int global[n], first;
static __global__ void pickFirst(const int *values, int *to) { *to = values[0]; }
static void report(float, int) {}
static void report(int, int &to) {
#pragma memcuda launch
  pickFirst<<<1, 1>>>(global, &to);
}
static void bumpGlobal() { BUMP(global); }

template <class Element> int sharing(Element kind) {
  Element *unused = new Element[n];
  bumpGlobal();
  bumpGlobal();
  int sum = 0;
  for (int step = 0; step < 3; ++step) {
    bumpGlobal();
    report(kind, first);
    sum += first;
    if (step == 1) {
      Element *another = new Element[n];
      delete[] another;
    }
  }
  delete[] unused;
  return sum;
}

struct Observer {
  int watch(int *values) {
    auto look = [values](int i) { return values[i]; };
    int sum = 0;
    for (int step = 0; step < 3; ++step) {
      BUMP(values);
      sum += look(step);
    }
    return sum;
  }
};

int main() {
  auto grid = std::make_unique<Grid>();
  grid->flags = 0;
  EXPECT(grid->run() == 7 * n + 4);
  std::vector<int> a(n), b(n), c(n);
  std::vector<float> d(n);
  EXPECT(chosen<true>(a.data()) == 18 && chosen<false>(d.data()) == -15);
  EXPECT(firsts(b.data(), c.data()) == 120);
  EXPECT(jumps(-1) == 0 && jumps(3) == 10);
  EXPECT(loops(n) == 12 * n + 12);
  std::vector<int> e(n), f(n);
  EXPECT(shared({e.data()}) == 832 && Observer().watch(f.data()) == 6);
  std::vector<int> g(n);
  EXPECT(sharedToo({0, g.data(), 1}, {g.data()}) == 4321);
  EXPECT(sharing(0.F) == 0 && sharing(0) == 27);
  return ok();
}
#endif
