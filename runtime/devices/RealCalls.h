// CUDA's own functions, for the calls whose wrappers would lead back into the runtime.
#pragma once

#include <cuda_runtime_api.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {
decltype(cudaSetDevice) __real_cudaSetDevice;
decltype(cudaFree) __real_cudaFree;
decltype(cudaLaunchKernel) __real_cudaLaunchKernel;
decltype(cudaMalloc) __real_cudaMalloc;
cudaError_t __real_cudaMallocManaged(void **, size_t, unsigned);
decltype(cudaMemcpyAsync) __real_cudaMemcpyAsync;
decltype(cudaMemcpy2DAsync) __real_cudaMemcpy2DAsync;
decltype(cudaMemcpyFromSymbolAsync) __real_cudaMemcpyFromSymbolAsync;
decltype(cudaMemsetAsync) __real_cudaMemsetAsync;
decltype(cudaStreamCreateWithPriority) __real_cudaStreamCreateWithPriority;
cudaError_t __real_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *, const void *, int,
                                                                          size_t, unsigned);
}
// NOLINTEND(bugprone-reserved-identifier)
