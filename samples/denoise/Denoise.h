// Non-local means: each pixel becomes an average of those near it whose surroundings look alike.
// It takes some thousand operations for each byte, so a film is worth sending to other machines.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

constexpr int searchRadius = 5;
constexpr int patchRadius = 1;
constexpr int border = searchRadius + patchRadius;

/// `padded` has a border around the picture, and `pitch` pixels in a row.
inline __host__ __device__ float denoised(const float *padded, int pitch, int x, int y) {
  constexpr float tolerance = 4000;
  const float *centre = padded + (y + border) * pitch + x + border;
  float sum = 0, weights = 0;
  for (int down = -searchRadius; down <= searchRadius; ++down) {
    for (int across = -searchRadius; across <= searchRadius; ++across) {
      const float *other = centre + down * pitch + across;
      float distance = 0;
      for (int row = -patchRadius; row <= patchRadius; ++row) {
        for (int column = -patchRadius; column <= patchRadius; ++column) {
          float difference = centre[row * pitch + column] - other[row * pitch + column];
          distance += difference * difference;
        }
      }
      float weight = expf(-fminf(distance / tolerance, 20));
      sum += weight * *other;
      weights += weight;
    }
  }
  return sum / weights;
}

inline __host__ __device__ int clamped(int index, int count) {
  int positive = index < 0 ? 0 : index;
  return positive < count ? positive : count - 1;
}

inline __host__ __device__ float paddedPixel(const uint8_t *picture, int width, int height, int x,
                                             int y) {
  return picture[clamped(y - border, height) * width + clamped(x - border, width)];
}

__global__ void pad(const uint8_t *picture, float *padded, int width, int height) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, pitch = width + 2 * border;
  if (x < pitch)
    padded[y * pitch + x] = paddedPixel(picture, width, height, x, y);
}

__global__ void denoise(const float *padded, uint8_t *clean, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x < width)
    clean[y * width + x] = static_cast<uint8_t>(rintf(denoised(padded, width + 2 * border, x, y)));
}

/// Nothing here says where it runs.
template <class Read, class Write>
void denoiseFilm(int width, int height, int frames, Read &read, Write &write) {
  const int pitch = width + 2 * border;
  std::vector<uint8_t> picture(width * height), clean(width * height);
  std::vector<float> padded(pitch * (height + 2 * border));
  const dim3 wider((pitch + 127) / 128, height + 2 * border), rows((width + 127) / 128, height);
#pragma memcuda pipeline buffer(picture, padded, clean)
  for (int frame = 0; frame < frames; ++frame) {
#pragma memcuda stage out(picture)
    read(frame, picture.data());
#pragma memcuda launch
    pad<<<wider, 128>>>(picture.data(), padded.data(), width, height);
#pragma memcuda launch
    denoise<<<rows, 128>>>(padded.data(), clean.data(), width);
#pragma memcuda stage in(clean)
    write(frame, clean.data());
  }
}
