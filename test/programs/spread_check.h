// Work for the tests of several GPUs and of ranks.
#pragma once
#include "launch_check.h"

inline __host__ __device__ int relaxed(const int *cells, int x, int y, int side) {
  int i = y * side + x;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1)
    return cells[i];
  return (cells[i - 1] + 2 * cells[i + 1] + 3 * cells[i - side] + cells[i + side] + cells[i]) %
         9973;
}

static __global__ void relax(const int *now, int *next, int side) {
  int x = globalX(), y = globalY();
  if (x < side && y < side)
    next[y * side + x] = relaxed(now, x, y, side);
}

/// A stencil of five points.
struct Plate {
  static constexpr int side = 256, cells = side * side;
  /// What two neighbouring parts give each other in a step. The stencil reads no corner.
  static constexpr long haloBytes = 2 * side * sizeof(int);

  Plate() : now(cells), next(cells) { std::iota(now.begin(), now.end(), 0); }

  void advance(int steps) {
    int *from = now.data(), *to = next.data();
    for (int step = 0; step < steps; ++step) {
#pragma memcuda launch
      relax<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(from, to, side);
      std::swap(from, to);
    }
    if (steps % 2 == 1)
      now.swap(next);
  }

  void advanceOnHost(int steps) {
    for (int step = 0; step < steps; ++step, now.swap(next))
      for (int i = 0; i < cells; ++i)
        next[i] = relaxed(now.data(), i % side, i / side, side);
  }

  std::vector<int> now, next;
};

inline void relaxKept(int steps) {
  Plate plate, expected;
#pragma memcuda data keep(plate.now, plate.next)
  plate.advance(steps);
  expected.advanceOnHost(steps);
  EXPECT(plate.now == expected.now);
}

inline __host__ __device__ unsigned stirred(unsigned value, int rounds) {
  for (int round = 0; round < rounds; ++round)
    value = (value ^ value >> 7) * 1664525u + 1;
  return value;
}

static __global__ void stir(const unsigned *in, unsigned *out, int count, int rounds) {
  int i = globalX();
  if (i < count)
    out[i] = stirred(in[i], rounds);
}

static __global__ void accumulate(const unsigned *in, unsigned *sums, int count) {
  int i = globalX();
  if (i < count)
    sums[i] = 3 * sums[i] + in[i];
}

/// Independent chains of two tasks.
inline void stirChains(int chains, int count, int rounds) {
  std::vector<unsigned> in(chains * count), middle(in.size()), out(in.size());
  std::iota(in.begin(), in.end(), 0);
#pragma memcuda tasks
  for (int at = 0; at < chains * count; at += count) {
#pragma memcuda launch
    stir<<<blocks(count, 128), 128>>>(&in[at], &middle[at], count, rounds);
#pragma memcuda launch
    stir<<<blocks(count, 128), 128>>>(&middle[at], &out[at], count, rounds);
  }
  for (size_t i = 0; i < in.size(); i += 97)
    EXPECT(out[i] == stirred(i, 2 * rounds));
}

/// A stateless actor, and then one with state. The sink throws in the frame `failing`.
inline void stirFrames(int frames, int count, int rounds, int failing = -1) {
  std::vector<unsigned> raw(count), mixed(count), sums(count);
  int seen = 0;
  bool hasThrown = false;
  try {
#pragma memcuda pipeline buffer(raw, mixed)
    for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(raw)
      std::iota(raw.begin(), raw.end(), frame);
#pragma memcuda launch
      stir<<<blocks(count, 128), 128>>>(raw.data(), mixed.data(), count, rounds);
#pragma memcuda stage in(mixed)
      {
        if (frame == failing)
          throw frame;
        EXPECT(frame == seen++ && mixed[count - 1] == stirred(count - 1 + frame, rounds));
      }
#pragma memcuda launch
      accumulate<<<blocks(count, 128), 128>>>(mixed.data(), sums.data(), count);
    }
  } catch (int frame) {
    hasThrown = frame == failing;
  }
  EXPECT(hasThrown == (failing >= 0) && seen == (hasThrown ? failing : frames));
  // The launch does not depend on the stage, and so may have run further.
  unsigned sum = 0;
  bool isReached = false;
  for (int frame = 0; frame < frames; ++frame) {
    sum = 3 * sum + stirred(5 + frame, rounds);
    isReached = isReached || (frame + 1 >= seen && sums[5] == sum);
  }
  EXPECT(isReached);
}
