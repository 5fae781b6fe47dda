#include "runtime/devices/CudaReplay.h"

#include "runtime/devices/CudaDriver.h"
#include "runtime/devices/Injection.h"

namespace memcuda {
namespace {

/// A call as a graph's node takes it. It refers to the call's own bytes.
class Parameters {
public:
  Parameters(CUfunction function, const KernelCall &call) {
    for (const abi::Parameter &parameter : call.kernel->table->parameters)
      arguments.push_back(const_cast<std::byte *>(&call.arguments[parameter.offset]));
    const auto &[grid, block, sharedBytes] = call.shape;
    value = {function, grid[0], grid[1], grid[2], block[0], block[1], block[2]};
    value.sharedMemBytes = sharedBytes;
    value.kernelParams = arguments.data();
  }

  CUDA_KERNEL_NODE_PARAMS value;

private:
  std::vector<void *> arguments;
};

bool areAlike(const KernelCall &one, const KernelCall &other) {
  return one.shape == other.shape && one.arguments == other.arguments;
}

} // namespace

CudaReplay::CudaReplay(Functions &functions, std::span<const KernelCall> calls) {
  const char *doing = "making a graph";
  const CudaDriver &driver = cudaDriver();
  injection::throwIfFails(injection::Operation::Allocate);
  CUgraph made = nullptr;
  driver.check(driver.graphCreate(&made, 0), doing);
  graph.reset(made, driver.graphDestroy);
  for (const KernelCall &call : calls) {
    Node node = {nullptr, functions.originalOf(*call.kernel), call};
    Parameters parameters(node.function, call);
    driver.check(driver.graphAddKernelNode(&node.handle, made,
                                           nodes.empty() ? nullptr : &nodes.back().handle,
                                           nodes.empty() ? 0 : 1, &parameters.value),
                 doing);
    nodes.push_back(std::move(node));
  }
  CUgraphExec executable = nullptr;
  driver.check(driver.graphInstantiate(&executable, made, 0), doing);
  instance.reset(executable, driver.graphExecDestroy);
}

void CudaReplay::launch(std::span<const KernelCall> calls, CUstream stream) {
  const char *doing = "launching the kernel";
  const CudaDriver &driver = cudaDriver();
  injection::throwIfFails(injection::Operation::Run);
  for (size_t index = 0; index < nodes.size(); ++index) {
    Node &node = nodes[index];
    if (areAlike(node.call, calls[index]))
      continue;
    Parameters parameters(node.function, calls[index]);
    driver.check(driver.graphSetKernelNode(instance.get(), node.handle, &parameters.value), doing);
    node.call = calls[index];
  }
  driver.check(driver.graphLaunch(instance.get(), stream), doing);
}

} // namespace memcuda
