// Enlarges an image with the GPU's texture filter. The texture is bound to kept data, whose device
// address comes from `use_device`.
#include <memcuda/memcuda.h>

#include <cmath>
#include <cstdio>

__global__ void enlarge(cudaTextureObject_t image, float *large, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x < width)
    large[y * width + x] = tex2D<float>(image, 0.5f * x + 0.5f, 0.5f * y + 0.5f);
}

static cudaTextureObject_t bindTexture(const float *pixels, int width, int height, int pitch) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {const_cast<float *>(pixels), cudaCreateChannelDesc<float>(),
                          size_t(width), size_t(height), pitch * sizeof(float)};
  cudaTextureDesc sampling = {};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
  sampling.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t texture = 0;
  if (cudaError_t error = cudaCreateTextureObject(&texture, &resource, &sampling, nullptr))
    throw std::runtime_error(cudaGetErrorString(error));
  return texture;
}

int main() {
  // A texture needs aligned rows. A memcuda::vector starts at a multiple of 512 bytes, and so does
  // its copy on the GPU.
  const int width = 500, height = 300, pitch = 512;
  const int largeWidth = 2 * width - 1, largeHeight = 2 * height - 1;
  memcuda::vector<float> image(pitch * height), large(largeWidth * largeHeight);
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x)
      image[y * pitch + x] = 2 * x + 6 * y;
  const float *pixels = image.data();

#pragma memcuda data keep(image)
#pragma memcuda use_device in(pixels)
  {
    cudaTextureObject_t texture = bindTexture(pixels, width, height, pitch);
#pragma memcuda launch
    enlarge<<<dim3((largeWidth + 255) / 256, largeHeight), 256>>>(texture, large.data(),
                                                                  largeWidth);
    // The launch is over, since what it writes is not kept.
    cudaDestroyTextureObject(texture);
  }

  // A ramp stays a ramp.
  int wrong = 0;
  for (int y = 0; y < largeHeight; ++y)
    for (int x = 0; x < largeWidth; ++x)
      wrong += !(std::abs(large[y * largeWidth + x] - (x + 3 * y)) < 0.01f);
  std::printf("Enlarged an image to %d by %d pixels: %d wrong.\n", largeWidth, largeHeight, wrong);
  return wrong != 0;
}
