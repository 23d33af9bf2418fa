// Capturing a stream into a graph, and launching that.

#include <memory>
#include <utility>

#include "core/device/cuda/simulator/machine.h"

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names for them.
struct CUgraph_st {
  std::shared_ptr<berth::cuda::simulator::Machine::Capture> capture;
};
struct CUgraphExec_st : CUgraph_st {};
// NOLINTEND(bugprone-reserved-identifier)

namespace berth::cuda::simulator {

extern "C" {

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  const MachineLock machine;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  if (machine->capture != nullptr || mode != cudaStreamCaptureModeThreadLocal) {
    return Refuse(cudaErrorIllegalState, "a capture is nested, or binds other threads");
  }
  machine->capture = std::make_shared<Machine::Capture>();
  machine->capture->launches = -machine->counters.launches;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/, cudaGraph_t* graph) {
  const MachineLock machine;
  *graph = nullptr;
  auto capture = std::exchange(machine->capture, nullptr);
  if (capture == nullptr) return Refuse(cudaErrorIllegalState, "no capture has begun");
  capture->launches += machine->counters.launches;
  machine->counters.launches -= capture->launches;
  if (capture->is_broken) return cudaErrorStreamCaptureInvalidated;
  *graph = new CUgraph_st{std::move(capture)};
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  if (!MachineLock()->settings.has_room_for_graphs) return cudaErrorMemoryAllocation;
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const MachineLock machine;
  if (const cudaError_t error = machine->Admit(stream)) return error;
  ++machine->counters.graph_launches;
  machine->counters.launches += executable->capture->launches;
  machine->counters.launches_in_graphs += executable->capture->launches;
  for (size_t i = 0; i < executable->capture->work.size(); ++i) {
    machine->Enqueue([capture = executable->capture, i] { return capture->work[i](); });
  }
  return cudaSuccess;
}

}  // extern "C"

}  // namespace berth::cuda::simulator
