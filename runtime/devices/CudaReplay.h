// A chain of kernels as a CUDA graph, which one call puts into a stream.
#pragma once

#include "runtime/devices/CudaQueue.h"

namespace memcuda {

class CudaReplay : public Replay {
public:
  /// Throws if CUDA cannot make the graph.
  CudaReplay(Functions &functions, std::span<const KernelCall> calls);
  ~CudaReplay() override = default;

  /// The calls have the kernels that it was made with. Their shapes and arguments may be new.
  void launch(std::span<const KernelCall> calls, CUstream stream);

private:
  struct Node {
    CUgraphNode handle;
    CUfunction function;
    KernelCall call;
  };

  std::shared_ptr<CUgraph_st> graph;
  std::shared_ptr<CUgraphExec_st> instance;
  std::vector<Node> nodes;
};

} // namespace memcuda
