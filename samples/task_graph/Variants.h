// The same jobs in plain CUDA, with streams, and with memcuda.
#pragma once

#include "../bench/CheckCuda.h"
#include "Jobs.h"

/// What the hand-written variants have made before their clock starts.
class DeviceSide {
public:
  explicit DeviceSide(const std::vector<Job> &jobs)
      : count(elementsOf(jobs)), streams(jobs.size()) {
    bench::checkCuda(cudaMalloc(&memory, 5 * count * sizeof(float)), "allocating");
    for (cudaStream_t &stream : streams)
      bench::checkCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making streams");
  }
  ~DeviceSide() {
    for (cudaStream_t stream : streams)
      cudaStreamDestroy(stream);
    cudaFree(memory);
  }
  DeviceSide(const DeviceSide &) = delete;
  DeviceSide &operator=(const DeviceSide &) = delete;

  void runInOrder(const std::vector<Job> &jobs, const Pools &host) {
    for (const Job &job : jobs) {
      start(job, host, nullptr);
      fetch(job, host, nullptr);
    }
    bench::checkCuda(cudaDeviceSynchronize(), "running in order");
  }

  /// A copy to pageable memory returns only when it is done, so those come last.
  void runInStreams(const std::vector<Job> &jobs, const Pools &host, bool isPinned) {
    for (size_t number = 0; number < jobs.size(); ++number) {
      start(jobs[number], host, streams[number]);
      if (isPinned)
        fetch(jobs[number], host, streams[number]);
    }
    for (size_t number = 0; number < jobs.size() && !isPinned; ++number)
      fetch(jobs[number], host, streams[number]);
    bench::checkCuda(cudaDeviceSynchronize(), "running in streams");
  }

private:
  float *pool(int number) const { return memory + number * count; }

  static void copy(const Job &job, float *to, const float *from, cudaStream_t stream) {
    bench::checkCuda(cudaMemcpyAsync(to + job.offset, from + job.offset, job.count * sizeof(float),
                                     cudaMemcpyDefault, stream),
                     "copying");
  }

  void start(const Job &job, const Pools &host, cudaStream_t stream) {
    copy(job, pool(0), host.first, stream);
    if (job.inputs() == 2)
      copy(job, pool(1), host.second, stream);
    runJob(job, {pool(0), pool(1), pool(2), pool(3), pool(4)},
           [stream](auto kernel, dim3 grid, dim3 block, auto... arguments) {
             kernel<<<grid, block, 0, stream>>>(arguments...);
           });
  }

  void fetch(const Job &job, const Pools &host, cudaStream_t stream) {
    copy(job, host.result, pool(4), stream);
  }

  size_t count;
  float *memory = nullptr;
  std::vector<cudaStream_t> streams;
};

inline void runKept(const std::vector<Job> &jobs, const Pools &pools) {
  size_t n = elementsOf(jobs);
#pragma memcuda data keep(pools.first[0 : n], pools.second[0 : n], pools.result[0 : n])            \
    scratch(pools.ping[0 : n], pools.pong[0 : n])
  for (const Job &job : jobs)
    runJob(job, pools, Annotated());
}

inline void runAsTasks(const std::vector<Job> &jobs, const Pools &pools) {
  size_t n = elementsOf(jobs);
#pragma memcuda data scratch(pools.ping[0 : n], pools.pong[0 : n])
#pragma memcuda tasks
  for (const Job &job : jobs)
    runJob(job, pools, Annotated());
}
