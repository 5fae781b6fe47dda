// A call of the cudaMemcpy or cudaMemset families. Every form is described as a 3-D one.
#pragma once

#include "runtime/footprint/ByteSet.h"

#include <cuda_runtime_api.h>

#include <functional>
#include <optional>

namespace memcuda {

/// One side of a transfer: pitched memory, and the corner at which the transfer starts.
struct CopySide {
  static CopySide plane(const void *pointer, size_t pitch, size_t height) {
    return {{const_cast<void *>(pointer), pitch, pitch, height}};
  }
  /// A variable or a CUDA array.
  static CopySide opaque() { return {.isOpaque = true}; }

  /// Saturates at `SIZE_MAX`, which no allocation holds.
  size_t offsetOfRow(size_t y, size_t z) const;
  /// From the pointer to the end of the last row, likewise.
  size_t reach(cudaExtent extent) const;
  std::byte *row(size_t y, size_t z) const {
    return static_cast<std::byte *>(memory.ptr) + offsetOfRow(y, z);
  }
  bool rowsOverlap(cudaExtent extent) const {
    return (extent.height > 1 || extent.depth > 1) && extent.width > memory.pitch;
  }
  ByteSet bytes(cudaExtent extent) const;

  cudaPitchedPtr memory = {};
  cudaPos corner = {};
  bool isOpaque = false;
};

struct CopyRequest {
  bool isEmpty() const { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }
  /// What CUDA would say of its shape and direction.
  cudaError_t check() const;
  /// Does it with the CPU. Neither side is opaque.
  void runOnHost() const;

  CopySide to;
  /// Nothing for a fill.
  std::optional<CopySide> from;
  cudaExtent extent = {};
  cudaMemcpyKind kind = cudaMemcpyDeviceToDevice;
  int value = 0;
};

/// Makes the program's call, with each side moved by that much and in whichever direction that is.
using CopyCall = std::function<cudaError_t(int64_t toDistance, int64_t fromDistance)>;

/// Carries out a request on kept data, or on host memory where CUDA wants device memory, as a
/// half-ported program has it. Nothing for any other request, which is the caller's to pass on.
std::optional<cudaError_t> copyWhereDataIs(const CopyRequest &request, cudaStream_t stream,
                                           const CopyCall &call);

} // namespace memcuda
