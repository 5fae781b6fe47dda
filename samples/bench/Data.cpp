#include "samples/bench/Data.h"

#include "samples/bench/CheckCuda.h"
#include "samples/bench/Cores.h"
#include "samples/bench/helpers/Prefetch.h"

#include <memcuda/allocator.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace bench {
namespace {

int divideRoundingUp(int dividend, int divisor) { return (dividend + divisor - 1) / divisor; }

bool isClose(float value, float expected) {
  return std::abs(value - expected) <= 1e-4f * std::max(1.f, std::abs(expected));
}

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

void Data::addInput(Input input) {
  inParallel(input.count, input.fill);
  inputs.push_back(std::move(input));
}

float *Data::output(int count, const std::function<float(int)> &reference, int checkEvery) {
  int checked = divideRoundingUp(count, checkEvery);
  auto expected = std::make_unique_for_overwrite<float[]>(checked);
  inParallel(checked, [&](int begin, int end) {
    for (int i = begin; i < end; ++i)
      expected[i] = reference(i * checkEvery);
  });
  auto *elements = static_cast<float *>(allocate(count * sizeof(float)));
  outputs.push_back({elements, count, checkEvery, std::move(expected)});
  return elements;
}

void Data::reset() {
  if (memory == Memory::Managed) {
    // The writes below would fault the pages back, but far more slowly.
    for (const Allocation &allocation : allocations)
      Prefetch::toHost(allocation.bytes, static_cast<char *>(allocation.begin.get()));
    checkCuda(cudaDeviceSynchronize(), "bringing managed memory back");
  }
  for (const Input &input : inputs)
    inParallel(input.count, input.fill);
  for (const Output &output : outputs)
    inParallel(output.count, [&](int begin, int end) {
      std::fill(output.elements + begin, output.elements + end,
                std::numeric_limits<float>::quiet_NaN());
    });
}

void Data::Output::check(int begin, int end) const {
  auto fail = [](ptrdiff_t index, const std::string &problem) {
    throw std::runtime_error("output element " + std::to_string(index) + " " + problem);
  };
  const float *poisoned =
      std::find_if(elements + begin, elements + end, [](float value) { return std::isnan(value); });
  if (poisoned != elements + end)
    fail(poisoned - elements, "was not written");
  for (int i = divideRoundingUp(begin, checkEvery); i * checkEvery < end; ++i) {
    float value = elements[i * checkEvery];
    if (!isClose(value, expected[i]))
      fail(i * checkEvery, "is " + std::to_string(value) + ", not " + std::to_string(expected[i]));
  }
}

void Data::check() const {
  for (const Output &output : outputs)
    inParallel(output.count, [&](int begin, int end) { output.check(begin, end); });
}

size_t Data::bytes() const {
  size_t sum = 0;
  for (const Allocation &allocation : allocations)
    sum += allocation.bytes;
  return sum;
}

} // namespace bench
