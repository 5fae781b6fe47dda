// Captures and graph launches, which residency must know of. They need a real GPU.
#include "runtime/calls/Wrap.h"
#include "runtime/residency/Residency.h"
#include "runtime/support/Failure.h"

namespace memcuda::standin {
namespace {

template <typename... Parameters> cudaError_t unsupported(Parameters...) {
  return cudaErrorNotSupported;
}

cudaError_t endCapture(cudaStream_t, cudaGraph_t *) { return cudaErrorIllegalState; }

template <typename... Parameters>
cudaError_t beginWatchedCapture(cudaError_t (*real)(Parameters...),
                                std::type_identity_t<Parameters>... arguments) {
  if (failureOf(residency::beginCapture))
    return fail(cudaErrorLaunchFailure);
  constexpr decltype(real) standIn = unsupported;
  cudaError_t error = answer<standIn>(real, arguments...);
  if (error != cudaSuccess)
    residency::endCapture();
  return error;
}

cudaError_t endWatchedCapture(decltype(&cudaStreamEndCapture) real, cudaStream_t stream,
                              cudaGraph_t *graph) {
  // The count must cover the whole capture, since other threads go by it.
  cudaError_t error = answer<endCapture>(real, stream, graph);
  residency::endCapture();
  return error;
}

template <bool isPerThread>
cudaError_t launchWatchedGraph(decltype(&cudaGraphLaunch) real, cudaGraphExec_t graph,
                               cudaStream_t stream) {
  if (!hooks::usesCuda())
    return fail(cudaErrorNotSupported);
  if (!stream)
    stream = isPerThread ? cudaStreamPerThread : cudaStreamLegacy;
  cudaError_t error = cudaSuccess;
  if (failureOf([&] { residency::runGraph(stream, [&] { error = real(graph, stream); }); }))
    return fail(error == cudaSuccess ? cudaErrorLaunchFailure : error);
  return error;
}

} // namespace

MEMCUDA_WRAP_PTSZ(cudaStreamBeginCapture, 2, beginWatchedCapture)
MEMCUDA_WRAP_PTSZ(cudaStreamBeginCaptureToGraph, 6, beginWatchedCapture)
MEMCUDA_WRAP_PTSZ(cudaStreamEndCapture, 2, endWatchedCapture)
MEMCUDA_WRAP(cudaGraphLaunch, 2, launchWatchedGraph<false>)
MEMCUDA_WRAP_SYMBOL(cudaGraphLaunch, _ptsz, 2, launchWatchedGraph<true>)

} // namespace memcuda::standin
