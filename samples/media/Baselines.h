// Three other ways to run a media program: plain CUDA, annotated launches on kept data, and an
// expert's streams.
#pragma once

#include "../bench/CheckCuda.h"
#include "Steps.h"

#include <memcuda/memcuda.h>

#include <atomic>
#include <memory>
#include <thread>

namespace media {

using bench::checkCuda;

class DeviceMemory {
public:
  template <class T> T *holding(const std::vector<T> &values) {
    T *array = nullptr;
    checkCuda(cudaMalloc(&array, values.size() * sizeof(T)), "allocating");
    arrays.emplace_back(array, cudaFree);
    checkCuda(cudaMemcpy(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice),
              "uploading");
    return array;
  }

private:
  std::vector<std::shared_ptr<void>> arrays;
};

/// What `data keep` around the loop would do.
class KeptMemory {
public:
  template <class T> T *holding(std::vector<T> values) {
    auto array = std::make_shared<std::vector<T>>(std::move(values));
    memcuda::map(array->data(), array->size());
    arrays.emplace_back(array->data(), [array](T *first) { memcuda::unmap(first, array->size()); });
    return array->data();
  }

private:
  std::vector<std::shared_ptr<void>> arrays;
};

struct PlainLaunch {
  template <class... Parameters, class... Arguments>
  void operator()(void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments... values) const {
    kernel<<<grid, block, 0, stream>>>(values...);
  }

  cudaStream_t stream = nullptr;
};

struct AnnotatedLaunch {
  template <class... Parameters, class... Arguments>
  void operator()(void (*kernel)(Parameters...), dim3 grid, dim3 block, Arguments... values) const {
#pragma memcuda launch
    kernel<<<grid, block>>>(values...);
  }
};

template <class Program, class Read, class Write>
void runPlainly(const Program &program, Read &read, Write &write) {
  std::vector<typename Program::In> in(program.inputs());
  std::vector<typename Program::Out> out(program.outputs());
  DeviceMemory memory;
  auto steps = stepsOf(program, memory);
  auto *inOnGpu = memory.holding(in);
  auto *outOnGpu = memory.holding(out);
  while (size_t got = read(in.data())) {
    cudaMemcpy(inOnGpu, in.data(), in.size() * sizeof in[0], cudaMemcpyHostToDevice);
    steps(PlainLaunch(), inOnGpu, outOnGpu);
    checkCuda(cudaMemcpy(out.data(), outOnGpu, out.size() * sizeof out[0], cudaMemcpyDeviceToHost),
              "running a frame");
    write(out.data(), got);
  }
}

template <class Program, class Read, class Write>
void runKept(const Program &program, Read &read, Write &write) {
  KeptMemory memory;
  auto steps = stepsOf(program, memory);
  auto *in = memory.holding(std::vector<typename Program::In>(program.inputs()));
  auto *out = memory.holding(std::vector<typename Program::Out>(program.outputs()));
  while (size_t got = read(in)) {
    memcuda::update_device(in, program.inputs());
    steps(AnnotatedLaunch(), in, out);
    memcuda::update_host(out, program.outputs());
    write(out, got);
  }
}

/// A ring of pinned frames, a stream for each direction and one for the kernels, and a thread that
/// writes the results.
template <class Program> class Expert {
public:
  explicit Expert(const Program &program) : program(program) {
    for (cudaStream_t &stream : streams)
      checkCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    for (Slot &slot : slots) {
      slot.in.resize(program.inputs());
      slot.out.resize(program.outputs());
      slot.inOnGpu = memory.holding(std::vector<In>(program.inputs()));
      slot.outOnGpu = memory.holding(std::vector<Out>(program.outputs()));
      for (cudaEvent_t &event : slot.events)
        checkCuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
    }
  }
  ~Expert() {
    std::for_each(streams.begin(), streams.end(), cudaStreamDestroy);
    for (Slot &slot : slots)
      std::for_each(slot.events.begin(), slot.events.end(), cudaEventDestroy);
  }
  Expert(const Expert &) = delete;
  Expert &operator=(const Expert &) = delete;

  template <class Read, class Write> void run(Read &read, Write &write) {
    auto steps = stepsOf(program, memory);
    checkCuda(cudaDeviceSynchronize(), "uploading");
    std::atomic<size_t> queued = 0, written = 0;
    std::atomic<bool> isOver = false;
    std::thread writer([&] {
      while (!isOver || written < queued) {
        Slot &slot = slots[written % slots.size()];
        if (written == queued)
          continue;
        cudaEventSynchronize(slot.events[Down]);
        write(slot.out.data(), slot.got);
        ++written;
      }
    });
    for (;; ++queued) {
      while (queued - written == slots.size()) {
      }
      Slot &slot = slots[queued % slots.size()];
      slot.got = read(slot.in.data());
      if (slot.got == 0)
        break;
      cudaMemcpyAsync(slot.inOnGpu, slot.in.data(), slot.in.size() * sizeof(In),
                      cudaMemcpyHostToDevice, streams[Up]);
      handOver(slot, Up, Kernels);
      steps(PlainLaunch{streams[Kernels]}, slot.inOnGpu, slot.outOnGpu);
      handOver(slot, Kernels, Down);
      cudaMemcpyAsync(slot.out.data(), slot.outOnGpu, slot.out.size() * sizeof(Out),
                      cudaMemcpyDeviceToHost, streams[Down]);
      cudaEventRecord(slot.events[Down], streams[Down]);
    }
    isOver = true;
    writer.join();
    checkCuda(cudaDeviceSynchronize(), "running the frames");
  }

private:
  using In = typename Program::In;
  using Out = typename Program::Out;
  enum Part { Up, Kernels, Down };

  struct Slot {
    memcuda::vector<In> in;
    memcuda::vector<Out> out;
    In *inOnGpu;
    Out *outOnGpu;
    size_t got;
    std::array<cudaEvent_t, 3> events;
  };

  void handOver(Slot &slot, Part from, Part to) {
    cudaEventRecord(slot.events[from], streams[from]);
    cudaStreamWaitEvent(streams[to], slot.events[from]);
  }

  const Program &program;
  DeviceMemory memory;
  std::array<cudaStream_t, 3> streams;
  std::array<Slot, 4> slots;
};

} // namespace media
