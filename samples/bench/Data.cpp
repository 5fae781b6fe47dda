#include "samples/bench/Data.h"

#include "samples/bench/CheckCuda.h"
#include "samples/bench/Cores.h"
#include "samples/bench/helpers/Prefetch.h"

#include <memcuda/allocator.h>

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

int divideRoundingUp(int dividend, int divisor) { return (dividend + divisor - 1) / divisor; }

bool isClose(float value, float expected) {
  return std::abs(value - expected) <= 1e-4f * std::max(1.f, std::abs(expected));
}

bool isClose(int value, int expected) { return value == expected; }

bool isPoison(float value) { return std::isnan(value); }
bool isPoison(int value) { return value < 0; }

[[noreturn]] void fail(int index, const std::string &problem) {
  throw std::runtime_error("output element " + std::to_string(index) + " " + problem);
}

template <class Element> void requireWritten(const Element *elements, int begin, int end) {
  for (int i = begin; i < end; ++i)
    if (isPoison(elements[i]))
      fail(i, "was not written");
}

template <class Element> struct Comparison {
  const Element *elements;
  int checkEvery;
  std::shared_ptr<Element[]> expected;

  void operator()(int begin, int end) const {
    // Poison is close to nothing, so only elements that are not compared need this.
    if (checkEvery > 1)
      requireWritten(elements, begin, end);
    for (int i = divideRoundingUp(begin, checkEvery); i * checkEvery < end; ++i)
      if (Element value = elements[i * checkEvery]; !isClose(value, expected[i]))
        fail(i * checkEvery,
             "is " + std::to_string(value) + ", not " + std::to_string(expected[i]));
  }
};

/// Oversubscribed managed memory would thrash, and make that baseline look worse than it is.
void requireFreeOnGpu(size_t bytes) {
  size_t free = 0, total = 0;
  checkCuda(cudaMemGetInfo(&free, &total), "asking for the GPU's free memory");
  if (bytes > free)
    throw std::runtime_error("the arrays do not fit in the GPU's free memory; lower --scale");
}

} // namespace

void *Data::allocate(size_t size) {
  void *begin = nullptr;
  std::function<void(void *)> release;
  switch (memory) {
  case Memory::Pageable:
    begin = operator new(size);
    release = [](void *pointer) { operator delete(pointer); };
    break;
  case Memory::Managed:
    requireFreeOnGpu(bytes() + size);
    checkCuda(cudaMallocManaged(&begin, size), "allocating managed memory");
    release = [](void *pointer) { cudaFree(pointer); };
    break;
  case Memory::Pinned:
    checkCuda(cudaMallocHost(&begin, size), "allocating pinned memory");
    release = [](void *pointer) { cudaFreeHost(pointer); };
    break;
  case Memory::PinnedByMemcuda:
    begin = memcuda::allocator<char>().allocate(size);
    release = [size](void *pointer) {
      memcuda::allocator<char>().deallocate(static_cast<char *>(pointer), size);
    };
    break;
  }
  allocations.push_back({{begin, release}, size});
  return begin;
}

void Data::addInput(Pass fill) {
  inParallel(fill.count, fill.work);
  inputFills.push_back(std::move(fill));
}

template <class Element> Element *Data::allocateOutput(int count, Element initial) {
  auto *elements = static_cast<Element *>(allocate(count * sizeof(Element)));
  auto fill = [=](int begin, int end) { std::fill(elements + begin, elements + end, initial); };
  outputFills.push_back({count, fill});
  hasStartingValue = hasStartingValue || !isPoison(initial);
  return elements;
}

template <class Element>
Element *Data::addOutput(int count, const std::function<Element(int)> &reference, int checkEvery,
                         Element initial) {
  int checked = divideRoundingUp(count, checkEvery);
  auto expected = std::make_unique_for_overwrite<Element[]>(checked);
  inParallel(checked, [&](int begin, int end) {
    for (int i = begin; i < end; ++i)
      expected[i] = reference(i * checkEvery);
  });
  Element *elements = allocateOutput(count, initial);
  checks.push_back({count, Comparison<Element>{elements, checkEvery, std::move(expected)}});
  return elements;
}

float *Data::output(int count, const std::function<float(int)> &reference, int checkEvery,
                    float initial) {
  return addOutput(count, reference, checkEvery, initial);
}

int *Data::counts(int count, const std::function<int(int)> &reference, int checkEvery,
                  int initial) {
  return addOutput(count, reference, checkEvery, initial);
}

int *Data::judged(int count, const std::function<bool(const int *)> &isRight) {
  int *elements = allocateOutput(count, -1);
  auto judge = [=](int, int) {
    if (!isRight(elements))
      throw std::runtime_error("an output is wrong");
  };
  checks.push_back({count, std::bind_front(requireWritten<int>, elements)});
  checks.push_back({1, judge});
  return elements;
}

void Data::reset() {
  if (memory == Memory::Managed) {
    // The writes below would fault the pages back, but far more slowly.
    for (const Allocation &allocation : allocations)
      Prefetch::toHost(allocation.bytes, static_cast<char *>(allocation.begin.get()));
    checkCuda(cudaDeviceSynchronize(), "bringing managed memory back");
    for (const Pass &fill : inputFills)
      inParallel(fill.count, fill.work);
  }
  for (const Pass &fill : outputFills)
    inParallel(fill.count, fill.work);
}

void Data::check() const {
  for (const Pass &check : checks)
    inParallel(check.count, check.work);
}

size_t Data::bytes() const {
  size_t sum = 0;
  for (const Allocation &allocation : allocations)
    sum += allocation.bytes;
  return sum;
}

} // namespace bench
