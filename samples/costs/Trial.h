// A kernel with data to run on, at any size.
#pragma once

#include <vector_types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace costs {

/// Evenly spread, and the same on every machine.
inline uint32_t scrambled(size_t index) {
  uint64_t bits = (index + 1) * 0x9e3779b97f4a7c15;
  return (bits ^ bits >> 32) * 0xd6e8feb86659fd93 >> 32;
}

/// A launch's memory.
class Arrays {
public:
  struct Array {
    std::unique_ptr<std::byte[]> memory;
    size_t bytes;
    bool isInput;
  };

  /// A launch that is only predicted needs no contents.
  explicit Arrays(bool hasContents) : hasContents(hasContents) {}

  /// Its pages are fresh, as a program's often are.
  template <class T> T *output(size_t count) {
    all.push_back(
        {std::unique_ptr<std::byte[]>(new std::byte[count * sizeof(T)]), count * sizeof(T), false});
    return reinterpret_cast<T *>(all.back().memory.get());
  }

  template <class T, class Value> T *input(size_t count, Value valueAt) {
    T *array = output<T>(count);
    all.back().isInput = true;
    for (size_t index = 0; hasContents && index < count; ++index)
      array[index] = valueAt(index);
    return array;
  }

  template <class T> T *copyOf(const std::vector<T> &values) {
    return input<T>(values.size(), [&](size_t index) { return values[index]; });
  }
  template <class T> T *zeros(size_t count) {
    return input<T>(count, [](size_t) { return T(); });
  }
  /// Between 0 and 1.
  template <class T = float> T *fractions(size_t count) {
    size_t seed = all.size() << 32;
    return input<T>(
        count, [=](size_t index) { return T((scrambled(seed + index) >> 1) + 1) / 0x1.1p31F; });
  }
  /// From 0 to below `limit`.
  int *indices(size_t count, uint64_t limit) {
    return input<int>(count, [=](size_t index) { return scrambled(index) * limit >> 32; });
  }

  std::vector<Array> all;

private:
  bool hasContents;
};

struct Launch {
  template <class... Parameters, class... Values>
  Launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, Values... values)
      : kernel(reinterpret_cast<const void *>(kernel)), grid(grid), block(block),
        arguments{bytesOf<Parameters>(values)...} {}

  const void *kernel;
  dim3 grid;
  dim3 block;
  std::vector<std::vector<std::byte>> arguments;

private:
  template <class T> static std::vector<std::byte> bytesOf(const T &value) {
    const auto *first = reinterpret_cast<const std::byte *>(std::addressof(value));
    return {first, first + sizeof(T)};
  }
};

inline unsigned blocksFor(int count, int perBlock) { return (count + perBlock - 1) / perBlock; }

/// A thread for each of `count` elements.
template <class Kernel, class... Values> Launch over(int count, Kernel kernel, Values... values) {
  return {kernel, blocksFor(count, 256), 256, values...};
}

/// The largest power of two whose square, or cube, is at most `count`.
inline int sideOf(int count, int dimensions = 2) {
  int side = 1;
  while (count >>= dimensions)
    side *= 2;
  return side;
}

struct Trial {
  std::string name;
  /// `size` is a power of two from 1024 on. A heavy kernel takes fewer elements than that.
  std::function<Launch(Arrays &arrays, int size)> prepare;
};

std::vector<Trial> fittingTrials();
/// The other samples' kernels, which the fit never sees.
std::vector<Trial> heldOutTrials();

} // namespace costs
