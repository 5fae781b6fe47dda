// Blurs an image with a 5x5 filter. Neighbouring blocks read the same pixels, and the borders are
// clamped; the compiler derives both.
#include "Convolution.h"

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  const int width = 1000, height = 601, pixels = width * height;
  std::vector<float> in(pixels), out(pixels);
  for (int i = 0; i < pixels; ++i)
    in[i] = (i % 997) * 0.001f;
  Filter filter = motionBlur();

#pragma memcuda launch
  convolve<<<tiles(width, height), dim3(32, 8)>>>(in.data(), out.data(), width, height, filter);

  int right = 0;
  for (int i = 0; i < pixels; ++i) {
    float expected = expectedPixel(in.data(), width, height, filter, i % width, i / width);
    right += std::abs(out[i] - expected) < 1e-5f;
  }
  std::printf("Blurred %d by %d pixels: %d wrong.\n", width, height, pixels - right);
  return right != pixels;
}
