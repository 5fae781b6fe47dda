// Residency directives and `pinned` that are malformed, misplaced, or cannot be honoured.
// RUN: not %memcuda --memcuda-emit --extended-lambda %s 2>&1 | FileCheck %s --implicit-check-not=error:

#include <cstdlib>
#include <memory>
#include <vector>

int global[4];
int *fromElsewhere();
void use(const void *);

namespace outer::inner {
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda map' must stand inside a function, where a statement can begin
#pragma memcuda map keep(global)
} // namespace outer::inner

void syntax(int *p) {
// CHECK: :[[@LINE+1]]:21: error: expected 'keep(...)' or 'scratch(...)' after 'data'
#pragma memcuda data
  use(p);
// CHECK: :[[@LINE+1]]:23: error: expected 'host(...)' or 'device(...)' after 'update'
#pragma memcuda update(global)
// CHECK: :[[@LINE+1]]:22: error: expected '(...)' or 'discard(...)' after 'unmap'
#pragma memcuda unmap
// CHECK: :[[@LINE+1]]:21: error: unknown clause 'kep'; did you mean 'keep'?
#pragma memcuda map kep(global)
// CHECK: :[[@LINE+1]]:44: error: 'global' is in conflicting clauses
#pragma memcuda update host(global) device(global)
// CHECK: :[[@LINE+1]]:35: error: use of undeclared identifier 'missing'
#pragma memcuda update host(p[0 : missing])
// CHECK: :[[@LINE+1]]:24: error: 'pinned' takes no clauses
#pragma memcuda pinned fast
  p = new int[1];
}

void placement(int *p) {
  if (p)
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda update' cannot be the whole body of a statement
#pragma memcuda update host(global)
    use(p);
  else
#pragma memcuda data keep(global)
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda unmap' cannot be the whole body
#pragma memcuda unmap(global)
    use(p);
  use(
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda update' must stand inside a function, where
#pragma memcuda update host(global)
      p);
// CHECK: :[[@LINE+2]]:17: error: '#pragma memcuda data' must be followed by a statement
// CHECK: :[[@LINE+2]]:1: error: expected statement
#pragma memcuda data keep(global)
}

// The errors below need the syntax tree, and come in the order of its checks.
void statements(int *p, int n) {
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda data' cannot apply to a declaration
#pragma memcuda data keep(global)
  int declared = 0;
// CHECK: :[[@LINE+1]]:3: error: a 'goto' cannot jump into the statement of '#pragma memcuda data'
  goto inside;
#pragma memcuda data keep(global)
  {
  inside:
    goto inside;
  }
  switch (n) {
#pragma memcuda use_device(global)
// CHECK: :[[@LINE+1]]:3: error: a 'switch' cannot jump into the statement of '#pragma memcuda use_device'
  case 1:
    use(p);
  }
  while (n)
  again:
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda update' cannot be the whole body
#pragma memcuda update host(global)
// CHECK: :[[@LINE+1]]:42: error: 'blockIdx' has no value in a section of 'update'
#pragma memcuda update host(p[0 : sizeof blockIdx.x])
// CHECK: :[[@LINE+1]]:26: error: this container is a temporary
#pragma memcuda map keep(std::vector<int>(n))
}

__device__ void onDevice(int *p) {
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda update' cannot be used in device code
#pragma memcuda update host(p[0 : 1])
}

void barePointers() {
  int *foreign = fromElsewhere();
// CHECK: :[[@LINE+1]]:26: error: the allocation that 'foreign' points into cannot be seen here
#pragma memcuda map keep(foreign)
#pragma memcuda unmap(foreign)
}

struct Matrix {
  int *values;
  int rows;
  int *data() const { return values; }
  int height() const { return rows; }
};
void multiply(const Matrix &);
void reset(int *&);
void take(const std::vector<int> &);

void deviceAddresses(int *p, std::vector<int> &v, Matrix m, int **rows, int i) {
#pragma memcuda use_device(p, v, m.values, rows[i])
  {
    // CHECK: :[[@LINE+1]]:5: error: 'p' is named in 'use_device', and cannot be changed here
    p = nullptr;
    // CHECK: :[[@LINE+1]]:11: error: 'p' is named in 'use_device', and cannot be changed here
    reset(p);
    // CHECK: :[[@LINE+1]]:5: error: 'v' {{.*}} the host can only take the addresses of its elements
    v[0] = m.height();
    // CHECK: :[[@LINE+1]]:10: error: 'v' {{.*}} cannot be given its device address in this use
    take(v);
    // CHECK: :[[@LINE+1]]:6: error: 'v' {{.*}} this lambda would use a copy of it
    [v] { use(v.data()); }();
    // CHECK: :[[@LINE+1]]:5: error: 'm.values' {{.*}} and get the host's address
    multiply(m);
    // CHECK: :[[@LINE+1]]:9: error: 'm.values' {{.*}} and get the host's address
    use(m.data());
    // CHECK: :[[@LINE+1]]:7: error: 'rows[i]' {{.*}} depends on 'i'
    ++i;
  }
}

void copiedRows(std::vector<std::vector<int>> rows) {
#pragma memcuda use_device(rows[1])
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'rows[1]' {{.*}} this lambda would use a copy of it
  [=] { use(rows[1].data()); }();
}

struct Pooled {
  static void *operator new[](std::size_t);
};

void pinned(int *p, void *place) {
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda pinned' must be followed by a declaration or an assignment {{.*}} 'memcuda::vector'
#pragma memcuda pinned
  std::vector<int> container(4);
// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda pinned' must be followed
#pragma memcuda pinned
  if (!p) p = new int[4];
#pragma memcuda pinned
  // CHECK: :[[@LINE+3]]:14: error: '#pragma memcuda pinned' cannot apply to 'new' of a single object
  // CHECK: :[[@LINE+2]]:33: error: {{.*}} a 'new' with placement arguments
  // CHECK: :[[@LINE+1]]:70: error: {{.*}} 'realloc'
  int *one = new int, *placed = new (place) int[4], *larger = (int *)realloc(p, 8);
#pragma memcuda pinned
  // CHECK: :[[@LINE+1]]:18: error: {{.*}} a class with its own 'operator new[]'
  Pooled *pool = new Pooled[4];
}

// CHECK: :[[@LINE+1]]:17: error: '#pragma memcuda pinned' must be followed
#pragma memcuda pinned
void function() { global[0] = *new int[1]; };
