// Kernels for the fit whose time goes to memory, or to threads that work together.
#pragma once

__device__ inline int threadNumber() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void fill(float *out, float value, int n) {
  if (int i = threadNumber(); i < n)
    out[i] = value;
}

template <class T> __global__ void rescale(const T *in, T *out, T factor, int n) {
  if (int i = threadNumber(); i < n)
    out[i] = factor * in[i];
}

__global__ void blend(const float *a, const float *b, const float *c, const float *weight,
                      float *out, int n) {
  if (int i = threadNumber(); i < n)
    out[i] = weight[i] * (a[i] - b[i]) + c[i];
}

__global__ void negateInRounds(float *values, int n) {
  for (int i = threadNumber(); i < n; i += gridDim.x * blockDim.x)
    values[i] = -values[i];
}

__global__ void moveParticles(const float4 *velocity, float4 *place, float time, int n) {
  if (int i = threadNumber(); i < n) {
    float4 v = velocity[i], p = place[i];
    place[i] = {p.x + time * v.x, p.y + time * v.y, p.z + time * v.z, p.w + time};
  }
}

__global__ void toGrey(const unsigned char *colours, unsigned char *grey, int n) {
  if (int i = threadNumber(); i < n)
    grey[i] = (77 * colours[3 * i] + 150 * colours[3 * i + 1] + 29 * colours[3 * i + 2]) >> 8;
}

__global__ void transpose(const float *in, float *out, int side) {
  int x = threadNumber(), y = blockIdx.y * blockDim.y + threadIdx.y;
  out[x * side + y] = in[y * side + x];
}

__global__ void transposeInTiles(const float *in, float *out, int side) {
  __shared__ float tile[32][33];
  int left = blockIdx.x * 32, top = blockIdx.y * 32, x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += blockDim.y)
    tile[y][x] = in[(top + y) * side + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += blockDim.y)
    out[(left + y) * side + top + x] = tile[x][y];
}

__global__ void gather(const float *table, const int *from, float *out, int n) {
  if (int i = threadNumber(); i < n)
    out[i] = table[from[i]];
}

__global__ void scatter(const float *in, const int *to, float *out, int n) {
  if (int i = threadNumber(); i < n)
    out[to[i]] = in[i];
}

__global__ void sumRows(const float *matrix, float *sums, int rows, int columns) {
  if (int row = threadNumber(); row < rows) {
    float sum = 0;
    for (int column = 0; column < columns; ++column)
      sum += matrix[row * columns + column];
    sums[row] = sum;
  }
}

__global__ void sumColumns(const float *matrix, float *sums, int rows, int columns) {
  if (int column = threadNumber(); column < columns) {
    float sum = 0;
    for (int row = 0; row < rows; ++row)
      sum += matrix[row * columns + column];
    sums[column] = sum;
  }
}

__global__ void correlate(const float *signal, const float *taps, float *out, int length, int n) {
  if (int i = threadNumber(); i < n) {
    float sum = 0;
    for (int tap = 0; tap < length; ++tap)
      sum += taps[tap] * signal[i + tap];
    out[i] = sum;
  }
}

__global__ void correlateInShared(const float *signal, const float *taps, float *out, int length) {
  __shared__ float window[512], weights[256];
  int i = threadNumber();
  window[threadIdx.x] = signal[i];
  window[threadIdx.x + 256] = signal[i + 256];
  weights[threadIdx.x] = taps[threadIdx.x];
  __syncthreads();
  float sum = 0;
  for (int tap = 0; tap < length; ++tap)
    sum += weights[tap] * window[threadIdx.x + tap];
  out[i] = sum;
}

/// `in` has a plane more at either end.
__global__ void relaxCube(const double *in, double *out, int side) {
  int x = threadNumber(), y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side)
    return;
  int plane = side * side, i = blockIdx.z * plane + y * side + x;
  const double *at = in + plane + i;
  out[i] = 0.125 * (2 * at[0] + at[-1] + at[1] + at[-side] + at[side] + at[-plane] + at[plane]);
}

__global__ void findLeast(const float *in, float *least) {
  __shared__ float values[256];
  values[threadIdx.x] = in[threadNumber()];
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < unsigned(half))
      values[threadIdx.x] = fminf(values[threadIdx.x], values[threadIdx.x + half]);
  }
  if (threadIdx.x == 0)
    least[blockIdx.x] = values[0];
}

__global__ void scanWarps(const float *in, float *out, int rounds) {
  float value = in[threadNumber()];
  for (int round = 0; round < rounds; ++round) {
    for (int distance = 1; distance < 32; distance *= 2) {
      float before = __shfl_up_sync(0xffffffff, value, distance);
      value += threadIdx.x % 32 >= unsigned(distance) ? before : 0;
    }
    value *= 0.0625f;
  }
  out[threadNumber()] = value;
}

__global__ void smoothRing(const float *in, float *out, int rounds) {
  __shared__ float ring[257];
  float value = in[threadNumber()];
  for (int round = 0; round < rounds; ++round) {
    ring[threadIdx.x] = value;
    if (threadIdx.x == 0)
      ring[256] = value;
    __syncthreads();
    value = 0.5f * (value + ring[threadIdx.x + 1]);
    __syncthreads();
  }
  out[threadNumber()] = value;
}

/// Its table leaves room for few blocks on a multiprocessor.
__global__ void substitute(const int *in, int *out, int rounds, int n) {
  constexpr int entries = 8192;
  __shared__ int table[entries];
  for (int entry = threadIdx.x; entry < entries; entry += blockDim.x)
    table[entry] = (entry * 4093 + 71) % entries;
  __syncthreads();
  if (int i = threadNumber(); i < n) {
    int value = in[i];
    for (int round = 0; round < rounds; ++round)
      value = table[value];
    out[i] = value;
  }
}

__global__ void deposit(const int *cells, const float *charges, float *grid, int n) {
  if (int i = threadNumber(); i < n)
    atomicAdd(&grid[cells[i]], charges[i]);
}

__global__ void countAbove(const float *in, float limit, int *count, int n) {
  if (int i = threadNumber(); i < n && in[i] > limit)
    atomicAdd(count, 1);
}

__global__ void markSeen(const int *keys, int *seen, int rounds) {
  __shared__ int marks[256];
  marks[threadIdx.x] = 0;
  __syncthreads();
  unsigned key = keys[threadNumber()];
  for (int round = 0; round < rounds; ++round) {
    key = key * 1664525 + 1013904223;
    atomicOr(&marks[key >> 24], 1 << round % 31);
  }
  __syncthreads();
  seen[threadNumber()] = marks[threadIdx.x];
}

__global__ void findPlaces(const int *sorted, int count, const int *keys, int *places, int n) {
  if (int i = threadNumber(); i < n) {
    int low = 0, high = count;
    while (low < high) {
      int middle = (low + high) / 2;
      if (sorted[middle] < keys[i])
        low = middle + 1;
      else
        high = middle;
    }
    places[i] = low;
  }
}
