// The places where residency directives may stand, and the code that their statements may hold.
// FLAGS: --extended-lambda -Xcompiler=-Wshadow
// SOURCES: parts/data_plain.cpp
#include "parts/data_plain.h"
#include "statistics.h"

#include <array>
#include <cstring>
#include <iterator>
#include <list>
#include <memory>
#include <sstream>

constexpr int n = 1 << 14;
constexpr long bytes = n * sizeof(int);
using Ints = std::vector<int>;

template <class Element> __global__ void increment(Element *values, int count) {
  if (int i = globalX(); i < count)
    values[i] += 1;
}
__global__ void gather(const int *from, const int *at, int *to) {
  to[globalX()] = from[at[globalX()]];
}
template <class Action> __global__ void forEach(Action action) { action(globalX()); }

template <class Element> void step(Element *values, int count) {
#pragma memcuda launch
  increment<<<blocks(count, 256), 256>>>(values, count);
}
template <class Values> void step(Values &values) { step(std::data(values), std::size(values)); }

template <class Values> bool allAre(const Values &values, int expected) {
  return matches(values, n, [&](int) { return expected; });
}

#define PRAGMA(words) _Pragma(#words)
#define FETCH(section) PRAGMA(memcuda update host(section))
#define KEEPING(section, statement) PRAGMA(memcuda data keep(section)) statement

static int leaveByReturn(Ints &values) {
#pragma memcuda data keep(values)
  return step(values), 1;
}

template <class Values> void twoSteps(Values &values) {
#pragma memcuda data keep(values)
  if constexpr (sizeof(Values) == 0)
    step(values);
  else
    for (int round = 0; round < 2; ++round)
      step(values);
}

static void placements() {
  Ints a(n), b(n);
  for (int round = 0;; ++round)
#pragma memcuda data keep(a)
  {
    step(a);
    if (round == 0)
      continue;
    break;
  }
  EXPECT(leaveByReturn(a) == 1 && allAre(a, 3));
  try {
#pragma memcuda data keep(a)
    throw(step(a), 1);
  } catch (int) {
    EXPECT(allAre(a, 4));
  }

  for (bool first : {true, false})
    if (first)
#pragma memcuda data keep(a)
#pragma memcuda data keep(b[0 : n / 2]), scratch(b[n / 2 : n / 2])
#pragma memcuda launch
      increment<<<n / 256, 256>>>(a.data(), n);
    else
      KEEPING(a, do step(a); while (false));
  EXPECT(allAre(a, 6));

  static int fixed[n];
  twoSteps(a);
  twoSteps(fixed);
  [&](auto &values) { KEEPING(values, step(values)); }(fixed);
  EXPECT(allAre(a, 8) && allAre(fixed, 3));

  int *pointer = a.data();
#pragma memcuda map keep(pointer)
  step(a);
  switch (a.size()) {
  default:
    break;
  case n:
    FETCH(pointer [1:1]);
    EXPECT(a[1] == 9);
    a[1] = 0;
#pragma memcuda update device(a[1 : 1])
  }
  step(a);
#pragma memcuda unmap(pointer)
  EXPECT(a[0] == 10 && a[1] == 1);

  EXPECT(finishInPlainFile(startInPlainFile(n), n, step<int>) == 12);
}

/// Nothing but the caller's region bounds `from`.
void permute(const int *from, const int *at, int *to) {
#pragma memcuda launch
  gather<<<n / 256, 256>>>(from, at, to);
}

static void keptBound() {
  int *from = fenced(n);
  Ints at = noise(n, n), to(n);
  std::string warnings = messagesOf([&] {
#pragma memcuda data keep(from[0 : n])
    permute(from, at.data(), to.data());
  });
  EXPECT(to == at && warnings.empty());
}

static void libraryCalls() {
  Ints a(n), b(n), appended;
  std::vector<double> wide(n);
  std::list<int> list = {7, 8};
  std::istringstream words("4 5 6");
#pragma memcuda data keep(a, b, wide)
  {
    EXPECT(std::fill_n(a.begin(), n, 2.9) == a.end());
    step(a);
    EXPECT(std::copy(a.cbegin(), a.cend(), b.data()) == b.data() + n);
    step(b);
    EXPECT(memset(a.data(), 0, bytes / 2) == a.data());
    step(a);
    __builtin_memmove(&a[1], &a[0], bytes - sizeof(int));
    int middle[2];
    std::memcpy(middle, &a[n / 2], sizeof middle);
    EXPECT(middle[0] == 1 && middle[1] == 4);

    // These run on the host, between updates.
    step(wide);
    std::copy(b.begin(), b.end() - 1, wide.begin());
    step(wide);
    std::copy(a.rbegin(), a.rend(), std::back_inserter(appended));
    step(b);
    std::copy(list.begin(), list.end(), b.rbegin());
    std::copy_n(&b[n - 3], 2, list.rbegin());
    std::copy_n(std::istream_iterator<int>(words), 2, b.begin());
    std::fill(a.begin(), a.begin() + 2, b[2]);
    step(b);
  }
  int unread = 0;
  EXPECT(words >> unread && unread == 6 && list == std::list<int>({8, 5}));
  EXPECT(a[1] == 5 && a[2] == 1 && wide[0] == 5 && wide[n - 1] == 2);
  EXPECT(appended.size() == n && appended.front() == 4 && appended.back() == 1);
  EXPECT(b[0] == 5 && b[1] == 6 && b[2] == 6 && b[n - 2] == 9 && b[n - 1] == 8);
}

static void redundantUpdates() {
  Ints a(64 * n), b(64 * n, 7);
#pragma memcuda data keep(a, b)
  {
    step(a);
    step(b);
    std::fill(a.begin(), a.end(), 3);
    std::copy_n(b.begin(), b.size() / 2, a.begin());
    a[1] = 0;
#pragma memcuda update device(a)
    step(a);
    memset(b.data(), 0, b.size() * sizeof(int));
    memcuda::update_device(b.data(), b.size());
  }
  EXPECT(a[0] == 9 && a[1] == 1 && a.back() == 4 && b.back() == 0);
}

/// The element at a device address. A host address would be known as kept.
static int onDevice(const int *address) {
  cudaPointerAttributes attributes = {};
  EXPECT_SUCCESS(cudaPointerGetAttributes(&attributes, address));
  auto useAsKept = [&] {
#pragma memcuda use_device in(address[0 : 1])
    {
    }
  };
  EXPECT(attributes.type == cudaMemoryTypeDevice || mentions(errorOf(useAsKept), {"not kept"}));
  int value = 0;
  EXPECT_SUCCESS(cudaMemcpy(&value, address, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

struct Matrix {
  Ints values = Ints(n, 1);
  std::unique_ptr<int[]> owned;
  int *raw = nullptr;

  Matrix() {
#pragma memcuda pinned
    owned.reset(new int[n]()); // NOLINT(modernize-make-unique): the directive needs `new`.
    raw = owned.get();
  }
  int size() const { return static_cast<int>(values.size()); }
  int sumOnDevice() {
#pragma memcuda data keep(values, raw[0 : n])
#pragma memcuda use_device in(this->values, raw)
    return onDevice(values.data()) + onDevice(this->raw + size() - 1) +
           [this] { return onDevice(&values.back()); }();
  }
};

static int shared[2] = {6, 7}, *sharedPointer = shared;

/// Clang gives all instantiations the same nodes for code that depends on no parameter.
template <int> int independent() {
#pragma memcuda data keep(sharedPointer)
#pragma memcuda use_device in(sharedPointer)
  return onDevice(sharedPointer + 1);
}

static void deviceAddresses() {
  Ints a(n);
  std::iota(a.begin(), a.end(), 0);
  int *p = a.data(), table[4][8] = {{}, {0, 5}};
  std::array<int, 3> small = {1, 2, 3};
  Matrix matrix, *indirect = &matrix;
  EXPECT(matrix.sumOnDevice() == 2 && independent<1>() + independent<2>() == 14);
#pragma memcuda data keep(a, table, small, matrix.values, matrix.raw[0 : n])
  {
#pragma memcuda use_device(a, table, small, indirect->values, matrix.owned.get()[0 : n]) in(a)
    {
      EXPECT(onDevice(&a[3]) == 3 && onDevice(std::data(a) + a.size() - 1) == n - 1);
      EXPECT(onDevice(&*(a.begin() + 2)) == 2 && onDevice(std::end(small) - 1) == 3);
      EXPECT(onDevice(table[1] + 1) == 5 && sizeof table == 32 * sizeof(int));
      EXPECT(onDevice((*indirect).values.data()) == 1 && onDevice(&matrix.owned[1]) == 0);
      EXPECT_SUCCESS(cudaMemset(table, 0, sizeof table));
    }
#pragma memcuda use_device(p)
    {
      EXPECT([p] { return onDevice(p + 1); }() == 1 && [&] { return onDevice(&p[2]); }() == 2);
#pragma memcuda use_device in(p[4 : 1])
      EXPECT(onDevice(p + 4) == 4);
      constexpr int amount = 2;
#pragma memcuda launch
      forEach<<<n / 256, 256>>>([=] __device__(int i) { p[i] += amount; });
    }
#pragma memcuda use_device(p[0 : n])
#pragma memcuda launch
    increment<<<n / 256, 256>>>(p, n);
  }
  EXPECT(matches(a, n, [](int i) { return i + 3; }) && table[1][1] == 0);
}

struct alignas(256) Wide {
  int value = 1;
};

#pragma memcuda pinned
static int *const atFileScope = static_cast<int *>(std::calloc(n, sizeof(int)));

template <class Element> Element *allocate() {
#pragma memcuda pinned
  auto *elements = new Element[n];
  return elements;
}

static void pinnedForms() {
#pragma memcuda pinned
  int *from = (int *)aligned_alloc(4096, bytes), *to = ::new (std::nothrow) int[n];
#pragma memcuda pinned
  std::unique_ptr<Wide[]> wide(new Wide[n]);
  int *generic = allocate<int>();
  Matrix matrix;
  Ints at = noise(n, n);
  std::iota(from, from + n, 0);
  // Only the visible allocations bound `from` and `generic`.
  std::string warnings = messagesOf([&] {
#pragma memcuda launch
    gather<<<n / 256, 256>>>(from, at.data(), generic);
#pragma memcuda launch
    gather<<<n / 256, 256>>>(generic, from, to);
  });
  EXPECT(warnings.empty() && std::equal(at.begin(), at.end(), to) && allAre(atFileScope, 0));
  EXPECT(reinterpret_cast<size_t>(wide.get()) % alignof(Wide) == 0 && wide[n - 1].value == 1);
  free(from);
  delete[] generic;
  delete[] to;
}

static void inRegion(Ints &values) {
#pragma memcuda data keep(values)
  step(values);
}

/// Of these, only the first upload of `a` and the last download of both move any bytes.
static void scenario() {
  Ints a(n), b(n);
#pragma memcuda data keep(a, b)
  for (int round = 0; round < 3; ++round) {
    inRegion(a);
    std::fill(b.begin(), b.end(), round);
    std::copy_n(a.begin(), n / 2, b.begin());
    step(b);
  }
  EXPECT(allAre(a, 3) && b.front() == 4 && b.back() == 3);
}

int main(int argumentCount, char **) {
  if (argumentCount > 1)
    return scenario(), 0;
  placements();
  keptBound();
  libraryCalls();
  redundantUpdates();
  pinnedForms();
  if (hasGpu()) {
    deviceAddresses();
    Statistics run({});
    // The first fill finds `b` on the host, and the copy replaces only half of it.
    EXPECT(run.total("bytes_to_gpu") == bytes + bytes / 2);
    EXPECT(run.total("bytes_from_gpu") == 2 * bytes);
  }
  return ok();
}
