#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <vector>

namespace bench {

/// Random bits that depend only on the seed and the index, so that any thread can make any of them.
inline uint32_t noise(uint32_t seed, uint32_t index) {
  uint32_t bits = (index + seed * 0x9e3779b9U) * 0x85ebca6bU;
  return ((bits ^ (bits >> 15)) * 0xc2b2ae35U) >> 8;
}

/// Random numbers from `low` up to `high`.
struct Uniform {
  uint32_t seed;
  float low, high;

  float operator()(int index) const {
    return low + (high - low) * 0x1p-24f * int(noise(seed, index));
  }
};

enum class Memory { Pageable, Managed, Pinned, PinnedByMemcuda };

/// A problem's host arrays, all in one kind of memory, and the right answer.
class Data {
public:
  explicit Data(Memory memory) : memory(memory) {}

  /// An array whose element `i` is `generate(i)`.
  template <class Generator> const auto *input(int count, const Generator &generate) {
    using Element = decltype(generate(0));
    auto *elements = static_cast<Element *>(allocate(count * sizeof(Element)));
    auto fill = [=](int begin, int end) {
      for (int i = begin; i < end; ++i)
        elements[i] = generate(i);
    };
    addInput({count, fill});
    bytesOfInputs += count * sizeof(Element);
    return elements;
  }

  /// An array whose element `i` must be close to `reference(i)` when a run ends. Where that is
  /// costly, only one element in `checkEvery` is compared; the others must still be written.
  float *output(int count, const std::function<float(int)> &reference, int checkEvery = 1,
                float initial = std::numeric_limits<float>::quiet_NaN());

  /// The same for numbers that are exact, and never negative.
  int *counts(int count, const std::function<int(int)> &reference, int checkEvery = 1,
              int initial = -1);

  /// Numbers that must all be written, are never negative, and are right or wrong as a whole.
  int *judged(int count, const std::function<bool(const int *)> &isRight);

  /// An array that is all zero bits when a run starts. Another output's check must cover it.
  template <class Element> Element *blank(int count) {
    auto *elements = static_cast<Element *>(allocate(count * sizeof(Element)));
    auto fill = [=](int begin, int end) { std::fill(elements + begin, elements + end, Element{}); };
    outputFills.push_back({count, fill});
    return elements;
  }

  /// Gives the outputs their initial values, which poison them unless the kernel reads them. All
  /// arrays are then on the host.
  void reset();

  /// Throws if an output is wrong.
  void check() const;

  /// Whether a run needs a reset before it, because an output starts from a value and no poison.
  bool addsUp() const { return hasStartingValue; }

  size_t bytes() const;
  size_t inputBytes() const { return bytesOfInputs; }

private:
  struct Allocation {
    std::unique_ptr<void, std::function<void(void *)>> begin;
    size_t bytes;
  };
  /// Work on an array's elements, which threads can share.
  struct Pass {
    int count;
    std::function<void(int begin, int end)> work;
  };

  void *allocate(size_t size);
  void addInput(Pass fill);
  template <class Element> Element *allocateOutput(int count, Element initial);
  template <class Element>
  Element *addOutput(int count, const std::function<Element(int)> &reference, int checkEvery,
                     Element initial);

  Memory memory;
  std::vector<Allocation> allocations;
  size_t bytesOfInputs = 0;
  bool hasStartingValue = false;
  std::vector<Pass> inputFills;
  std::vector<Pass> outputFills;
  std::vector<Pass> checks;
};

} // namespace bench
