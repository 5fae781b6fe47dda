// A gather whose reads nothing in the kernel bounds, from every kind of visible allocation.
#include "check.h"

#include <array>
#include <memory>
#include <string>

constexpr int size = 1000;

template <class Element>
__global__ void gather(const Element *source, const int *index, int *result, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    result[i] = static_cast<unsigned char>(source[index[i]]);
}

struct Table {
  const int *values;
  const int *index;
};

__global__ void gatherTable(Table table, int *result, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count)
    result[i] = table.values[table.index[i]];
}

namespace {

std::vector<int> order, result;
int everywhere[size];

template <class Element> void number(Element *values) {
  for (int i = 0; i < size; ++i)
    values[i] = static_cast<Element>(i % 100);
}

bool gathered() {
  bool right = true;
  for (int i = 0; i < size; ++i)
    right &= result[i] == order[i] % 100;
  result.assign(size, -1);
  return right;
}

#define GATHER_WITH(directive, source)                                                             \
  do {                                                                                             \
    number(source);                                                                                \
    _Pragma(directive)                                                                             \
        gather<<<blocks(size, 64), 64>>>(source, order.data(), result.data(), size);               \
    EXPECT(gathered());                                                                            \
  } while (0)
#define GATHER(source) GATHER_WITH("memcuda launch", source)

void fromOwners(int length) {
  std::vector<int> vector(size + 3);
  std::array<int, size> array;
  std::string text(size, ' ');
  int grid[2][size];
  int variable[length]; // NOLINT(clang-diagnostic-vla-cxx-extension): nvcc accepts these.
  std::vector<std::vector<int>> rows(2, std::vector<int>(size));
  int *inside = &vector[3];
  GATHER(inside);
  GATHER(array.data());
  GATHER(&text[0]);
  GATHER(grid[1]);
  GATHER(&variable[0]);
  GATHER(everywhere);
  for (size_t row = 0; row < rows.size(); ++row)
    GATHER(rows[row].data());
  GATHER_WITH("memcuda launch in(inside)", inside);
  GATHER_WITH("memcuda launch in(variable)", &variable[0]);

  Table table{inside, nullptr};
  table.index = order.data();
#pragma memcuda launch
  gatherTable<<<blocks(size, 64), 64>>>(table, result.data(), size);
  EXPECT(gathered());
}

int *allocate(size_t count) { return static_cast<int *>(std::malloc(count * sizeof(int))); }
void allocateInto(int **block) { *block = new int[size](); }

void fromHeap() {
  int evaluated = 0;
  int *plain = allocate(size), *zeroed = static_cast<int *>(std::calloc(size + evaluated++, 4));
  int *aligned = nullptr, *pinned = nullptr, *returned = nullptr, *grown = nullptr;
  EXPECT(posix_memalign(reinterpret_cast<void **>(&aligned), 64, size * sizeof(int)) == 0);
  EXPECT(cudaMallocHost(&pinned, size * sizeof(int)) == cudaSuccess);
  allocateInto(&returned);
  for (int count : {1, size}) {
    void *block = std::realloc(grown, count * sizeof(int));
    EXPECT(block);
    grown = static_cast<int *>(block);
  }
  auto owned = std::make_unique<int[]>(size + evaluated++);
  EXPECT(evaluated == 2);
  std::swap(plain, zeroed);
  GATHER(plain);
  GATHER(zeroed);
  GATHER(aligned);
  GATHER(pinned);
  GATHER(returned);
  GATHER(grown);
  GATHER(owned.get());
  GATHER_WITH("memcuda launch in(grown)", grown);
  for (int *block : {plain, zeroed, aligned, grown})
    std::free(block);
  delete[] returned;
  EXPECT(cudaFreeHost(pinned) == cudaSuccess);
}

class Solver {
public:
  Solver() : field(size), raw(new int[size]) {}
  ~Solver() { delete[] raw; }

  void run() {
    GATHER(field.data());
    GATHER(raw);
    [this] { GATHER(fixed); }();
  }

private:
  std::vector<int> field;
  int *raw;
  int fixed[size] = {};
};

} // namespace

void callee(int *source) { GATHER(source); }
void calleeWithClause(int *source) { GATHER_WITH("memcuda launch in(source)", source); }
template <class... Arguments> void forward(Arguments... arguments) { callee(arguments...); }

void fromCallers() {
  std::vector<int> vector(size);
  int *block = new int[size];
  callee(vector.data());
  callee(block);
  forward(&vector[0]);
  calleeWithClause(vector.data());
  calleeWithClause(block);
  delete[] block;
}

int main() {
  order = noise(size, size);
  result.resize(size);
  fromOwners(size);
  fromHeap();
  Solver().run();
  fromCallers();
  return ok();
}
