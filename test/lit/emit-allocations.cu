// Which allocations a launch is told about, and which it must not be.
// RUN: %memcuda --memcuda-emit %s -o %t.cu
// RUN: grep -v '^ *//' %t.cu | FileCheck %s
// RUN: %memcuda -c %t.cu -o %t.o -Xcompiler -Wall,-Wextra,-Wconversion,-Werror

#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

struct Pair {
  const int *first;
  const int *second;
};
__global__ void k(const void *) {}
__global__ void pair(Pair) {}
#define K(pointer) _Pragma("memcuda launch") k<<<1, 1>>>(pointer)

int *elsewhere();
void change(int **);
namespace data {
int table[8];
}

// CHECK-LABEL: void owners(
void owners(bool choice, std::vector<std::vector<int>> &rows, size_t row) {
  std::vector<int> a(4), b(4);
  std::vector<std::array<int, 4>> tiles(2);
  int grid[2][2] = {}, flag = 0;
  // CHECK: "k"}).allocation(0, a).allocation(0, b).stream()
  K(choice ? a.data() + 1 : &b[2]);
  // CHECK: "k"}).allocation(0, grid).stream()
  K(grid[1]);
  // CHECK: "k"}).allocation(0, tiles).stream()
  K(tiles[0].data());
  // CHECK: "k"}).allocation(0, flag).stream()
  K((char *)&flag);
  // CHECK: "k"}).allocation(0, ::data::table).stream()
  K(data::table + 1);
  // CHECK: "k"}).allocation(0, rows[row + 1]).stream()
  K(rows[row + 1].data());

  int *front = a.data(), *back = b.data();
  Pair both = {front, nullptr};
  both.second = grid[0];
  std::swap(front, back);
  // CHECK: "pair"}).allocation(0, a).allocation(0, b).allocation(0, grid).stream()
#pragma memcuda launch
  pair<<<1, 1>>>(both);
}

// CHECK-LABEL: void unnameable(
void unnameable(bool choice, std::vector<std::vector<int>> &rows, size_t row) {
  std::vector<int> a(4);
  int *p = a.data();
  // CHECK: "k"}).stream()>>>(rows[row++].data())
  K(rows[row++].data());
  // CHECK: "k"}).stream()>>>(choice ?
  K(choice ? rows[row].data() : nullptr);
  {
    int a = 0;
    // CHECK: "k"}).stream()>>>(p + a)
    K(p + a);
  }
  // CHECK: "k"}).stream()>>>(p); }();
  [=] { K(p); }();
  // CHECK: "k"}).allocation(0, a).stream()>>>(p); }();
  [&] { a[0] = 1; K(p); }();
  int *later = nullptr;
  // CHECK: "k"}).stream()>>>(later);
  K(later);
  int declaredAfter[2] = {};
  later = declaredAfter;
}

// CHECK-LABEL: void heap(
void heap(size_t n) {
  // CHECK: int *needed = (int *)::memcuda::abi::noting(malloc)(n), *unused = (int *)malloc(n);
  int *needed = (int *)malloc(n), *unused = (int *)malloc(n);
  // CHECK: needed = ::memcuda::abi::notedArray(new int[::memcuda::abi::counted(n)]);
  needed = new int[n];
  // CHECK: "k"}).heap(0).stream()
  K(needed);

  // CHECK: int *mixed = (int *)calloc(n, 4), *escaped = new int[n];
  int *mixed = (int *)calloc(n, 4), *escaped = new int[n];
  mixed = elsewhere();
  change(&escaped);
  // CHECK: "k"}).stream()>>>(mixed)
  K(mixed);
  // CHECK: "k"}).stream()>>>(escaped)
  K(escaped);

  int *device = nullptr;
  cudaMalloc(&device, n);
  // CHECK: "k"}).stream()>>>(device)
  K(device);
  free(unused);
}

// CHECK-LABEL: void callee(
// CHECK: "k"}).loaned(0).stream()
void callee(const int *p) { K(p); }
// CHECK: void middle(const int *p) { callee(p + 1); }
void middle(const int *p) { callee(p + 1); }
void caller(size_t n) {
  std::vector<int> a(n);
  // CHECK: middle(((void)::memcuda::abi::Loan(::memcuda::abi::ownerOf(a)), a.data()));
  middle(a.data());
  // CHECK: callee(::memcuda::abi::lendHeap(::memcuda::abi::notedArray(new int[
  callee(new int[n]);
  // CHECK: callee(elsewhere());
  callee(elsewhere());
}

// One text serves both instantiations, so it may name a member only if both have it.
struct Left {
  std::vector<int> left;
  const int *get() const { return left.data(); }
};
struct Right {
  std::vector<int> right;
  const int *get() const { return right.data(); }
};
// CHECK: void either({{.*}} "k"}).stream()
template <class Side> void either(const Side &side) { K(side.get()); }
void both(const Left &left, const Right &right) {
  either(left);
  either(right);
  // CHECK: "k"}).allocation(0, left.left).stream()
  K(left.get());
}
