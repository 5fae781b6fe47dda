// Random task graphs against the same work done in order by plain loops. The argument is a number
// of seeds.
// SHARES: auto
// VARIANTS: MEMCUDA_THREADS=1
// GPUS: 3
// RANKS: 3
#include "launch_check.h"

#include <random>
#include <thread>

using Value = unsigned;

__constant__ Value factor;

__global__ void mix(const Value *a, const Value *b, Value *out, int n, Value salt) {
  if (int i = globalX(); i < n)
    out[i] = a[i] * 3 + b[i] + salt;
}

__global__ void scale(Value *values, int n) {
  if (int i = globalX(); i < n)
    values[i] = values[i] * factor + 1;
}

__global__ void copyOdd(const Value *from, Value *to, int n) {
  if (int i = globalX(); i < n && from[i] % 2 == 1)
    to[i] = from[i] / 2;
}

/// No footprint can tell that it only reads the first `n` of `table`.
__global__ void lookUp(const Value *table, const Value *keys, Value *out, int n) {
  if (int i = globalX(); i < n)
    out[i] = table[keys[i] % n];
}

__global__ void countKeys(const Value *keys, Value *counts, int n, int bins) {
  if (int i = globalX(); i < n)
    atomicAdd(&counts[keys[i] % bins], 1);
}

__global__ void bumpEveryThird(Value *values, int n) {
  if (int i = globalX() * 3; i < n)
    ++values[i];
}

template <class Storage> class Model {
public:
  explicit Model(unsigned seed) : random(seed), length(64 << below(12)) {
    hasOtherMemory = below(3) == 0;
    for (int number = 0; number < arrayCount; ++number) {
      Array &array = arrays[number];
      array.expected.resize(length);
      std::generate(array.expected.begin(), array.expected.end(), std::ref(random));
      array.storage.assign(array.expected.begin(), array.expected.end());
      array.isBusy.assign(length, false);
    }
    EXPECT_SUCCESS(cudaMallocManaged(&managed, length * sizeof(Value)));
    setFactor();
  }
  ~Model() { cudaFree(managed); }
  Model(const Model &) = delete;
  Model &operator=(const Model &) = delete;

  void run() {
    int steps = below(8) == 0 && length < 4096 ? 3000 : 60;
    Storage &kept = arrays[0].storage;
    if (below(3) == 0) {
      arrays[0].isKept = true;
#pragma memcuda data keep(kept)
      for (int turn = 0; turn < 3; ++turn)
        region(steps / 3);
    } else {
      region(steps);
    }
    for (const Array &array : arrays)
      EXPECT(matches(array.storage, length, [&](int i) { return array.expected[i]; }));
  }

private:
  static constexpr int arrayCount = 6, block = 64;

  struct Array {
    Storage storage;
    std::vector<Value> expected;
    /// Whether a task has used it since the host last waited for it.
    std::vector<bool> isBusy;
    bool isKept = false;
  };

  struct Part {
    Array &array;
    int first;

    Value *expected() const { return &array.expected[first]; }
  };

  int below(int limit) { return static_cast<int>(random() % limit); }
  int someLength() { return 1 + below(below(2) == 0 ? length : length / 8); }

  Part partOf(int number, int n) { return {arrays[number % arrayCount], below(length - n + 1)}; }

  static void use(const Part &part, int n) {
    std::fill_n(part.array.isBusy.begin() + part.first, n, true);
  }

  void region(int steps) {
#pragma memcuda tasks
    for (int step = 0; step < steps; ++step)
      act();
    for (Array &array : arrays)
      array.isBusy.assign(length, false);
  }

  void act() {
    int choice = below(100);
    if (choice < 72)
      launchSomething();
    else if (choice < 86)
      writeIdleElements();
    else if (choice < 92)
      inspect();
    else if (choice < 95)
      std::this_thread::sleep_for(std::chrono::microseconds(below(600)));
    else if (choice < 97)
      inInnerStatement();
    else if (choice < 99)
      clear();
    else
      setFactor();
  }

  void launchSomething() {
    int n = someLength(), grid = blocks(n, block), number = below(arrayCount);
    Part a = partOf(number + 1 + below(arrayCount - 1), n);
    Part b = partOf(number + 1 + below(arrayCount - 1), n);
    Part out = partOf(number, n);
    Storage &as = a.array.storage, &bs = b.array.storage, &outs = out.array.storage;
    Value salt = random();
    use(a, n);
    auto expectMix = [&](auto isDone) {
      use(b, n);
      use(out, n);
      for (int i = 0; i < n; ++i)
        if (isDone(i))
          out.expected()[i] = a.expected()[i] * 3 + b.expected()[i] + salt;
    };
    auto always = [](int) { return true; };

    switch (below(hasOtherMemory ? 12 : 11)) {
    case 0: // NOLINT(bugprone-branch-clone): the branches differ in their directives
    case 1:
#pragma memcuda launch
      mix<<<grid, block>>>(&as[a.first], &bs[b.first], &outs[out.first], n, salt);
      return expectMix(always);
    case 2:
#pragma memcuda launch device(cpu)
      mix<<<grid, block>>>(&as[a.first], &bs[b.first], &outs[out.first], n, salt);
      return expectMix(always);
    case 3:
#pragma memcuda launch device(gpu)
      mix<<<grid, block>>>(&as[a.first], &bs[b.first], &outs[out.first], n, salt);
      return expectMix(always);
    case 4:
#pragma memcuda launch filter(blockIdx.x % 3 == salt % 3)
      mix<<<grid, block>>>(&as[a.first], &bs[b.first], &outs[out.first], n, salt);
      return expectMix([&](int i) { return i / block % 3U == salt % 3; });
    case 5:
#pragma memcuda launch
      scale<<<grid, block>>>(&as[a.first], n);
      for (int i = 0; i < n; ++i)
        a.expected()[i] = a.expected()[i] * hostFactor + 1;
      return;
    case 6:
#pragma memcuda launch
      copyOdd<<<grid, block>>>(&as[a.first], &outs[out.first], n);
      for (int i = 0; i < n; ++i) {
        if (a.expected()[i] % 2 == 1) {
          out.expected()[i] = a.expected()[i] / 2;
          out.array.isBusy[out.first + i] = true;
        }
      }
      return;
    case 7:
#pragma memcuda launch
      lookUp<<<grid, block>>>(&as[a.first], &bs[b.first], &outs[out.first], n);
      use(b, n);
      use(out, n);
      for (int i = 0; i < n; ++i)
        out.expected()[i] = a.expected()[b.expected()[i] % n];
      return;
    case 8: {
      int bins = 1 + below(std::min(n, 100));
#pragma memcuda launch
      countKeys<<<grid, block>>>(&as[a.first], &outs[out.first], n, bins);
      use(out, bins);
      for (int i = 0; i < n; ++i)
        ++out.expected()[a.expected()[i] % bins];
      return;
    }
    case 9:
#pragma memcuda launch
      bumpEveryThird<<<blocks(n, 3 * block), block>>>(&outs[out.first], n);
      for (int i = 0; i < n; i += 3) {
        ++out.expected()[i];
        out.array.isBusy[out.first + i] = true;
      }
      return;
    case 10: {
      Value *to = &outs[out.first];
#pragma memcuda launch out(to[blockIdx.x * block : std::min<int>(block, n - blockIdx.x * block)])
      mix<<<grid, block>>>(&as[a.first], &bs[b.first], to, n, salt);
      return expectMix(always);
    }
    default: {
      Value *between = managed + below(length - n + 1);
#pragma memcuda launch
      mix<<<grid, block>>>(&as[a.first], &bs[b.first], between, n, salt);
#pragma memcuda launch
      mix<<<grid, block>>>(between, between, &outs[out.first], n, 0);
      expectMix(always);
      for (int i = 0; i < n; ++i)
        out.expected()[i] *= 4;
    }
    }
  }

  /// The host needs no directive for what no task has really touched.
  void writeIdleElements() {
    int n = someLength();
    Part part = partOf(below(arrayCount), n);
    for (int i = part.first; i < part.first + n && !part.array.isKept; ++i)
      if (!part.array.isBusy[i])
        part.array.storage[i] = part.array.expected[i] = random();
  }

  void inspect() {
    int n = someLength();
    Part part = partOf(below(arrayCount), n);
    Value *values = &part.array.storage[part.first];
#pragma memcuda update host(values[0 : n])
    EXPECT(matches(values, n, [&](int i) { return part.expected()[i]; }));
    std::fill_n(part.array.isBusy.begin() + part.first, n, false);
    if (part.array.isKept) {
      values[0] = part.expected()[0] = random();
#pragma memcuda update device(values[0 : 1])
    }
  }

  void inInnerStatement() {
    Array &array = arrays[1 + below(arrayCount - 1)];
    Storage &values = array.storage;
    if (below(2) == 0) {
#pragma memcuda tasks
      for (int step = 0; step < 4; ++step)
        launchSomething();
    } else {
#pragma memcuda data keep(values)
      for (int step = 0; step < 4; ++step)
        launchSomething();
    }
    EXPECT(matches(values, length, [&](int i) { return array.expected[i]; }));
  }

  void clear() {
    int n = someLength();
    Part part = partOf(below(arrayCount), n);
    EXPECT_SUCCESS(cudaMemset(&part.array.storage[part.first], 0, n * sizeof(Value)));
    std::fill_n(part.expected(), n, 0);
    use(part, n);
  }

  void setFactor() {
    hostFactor = random() | 1;
    EXPECT_SUCCESS(cudaMemcpyToSymbol(factor, &hostFactor, sizeof hostFactor));
  }

  std::mt19937 random;
  const int length;
  Array arrays[arrayCount];
  bool hasOtherMemory = false;
  Value *managed = nullptr;
  Value hostFactor = 0;
};

int main(int argumentCount, char **arguments) {
  unsigned seeds = argumentCount > 1 ? std::stoul(arguments[1]) : 40;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    std::printf("seed %u\n", seed);
    if (seed % 3 == 0)
      Model<memcuda::vector<Value>>(seed).run();
    else
      Model<std::vector<Value>>(seed).run();
  }
  if (argumentCount > 1)
    return 0;
  if (hasGpu()) {
    EXPECT(rerun("15", {"MEMCUDA_GPU_MEMORY=" + std::string(gpuMode() == "cuda" ? "4M" : "256K")}));
    EXPECT(rerun("8", {"MEMCUDA_CPU_SHARE=0.4"}));
  }
  EXPECT(rerun("4", {"MEMCUDA_CHECK=1"}));
  return ok();
}
