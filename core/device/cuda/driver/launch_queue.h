#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/lru_cache.h"
#include "core/device/cuda/driver/fault_record.h"
#include "core/device/cuda/driver/stream.h"
#include "core/device/cuda/driver/use_history.h"
#include "core/device/device.h"

namespace berth::cuda {

// Collects launches into batches, and replays a batch that keeps coming back as one CUDA graph.
//
// A batch is known by its kernels, their addresses and the values that they take from the host. So
// it may span the iterations of a loop, and when a buffer moves its batches are simply new ones.
// Adopt() is for any thread, and the rest for one at a time.
class LaunchQueue {
 public:
  static constexpr size_t kLongestBatch = 256;
  static constexpr size_t kShortestGraph = 4;

  // Making a graph costs several plain runs of its batch, so one has to be seen this often first.
  static constexpr int kRunsBeforeCapture = 2;

  // Without `uses_graphs`, every launch goes straight to the stream. Either way, its operands are
  // noted in `uses`.
  LaunchQueue(const Stream& stream, FaultRecord& faults, UseHistory& uses, bool uses_graphs);

  // The same kernel, with launches that keep their order with those of the queue.
  std::unique_ptr<Kernel> Adopt(std::unique_ptr<Kernel> kernel, const KernelSpec& spec);

  // Hands all launches to the stream. Call it before anything else is queued there or waited for.
  absl::Status Flush();

 private:
  class QueuedKernel;
  struct Routine;
  using Routines = std::vector<std::shared_ptr<Routine>>;
  using Graph = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;

  struct Batch {
    int runs = 0;
    Routines routines;  // A graph needs their code to stay loaded.
    Graph graph;
  };

  absl::Status Launch(const std::shared_ptr<Routine>& routine, const LaunchArguments& arguments);
  absl::Status Submit();
  absl::Status LaunchEach();

  // Null if CUDA would not make one. Runs nothing.
  Graph Capture();

  const Stream& stream_;
  FaultRecord& faults_;
  UseHistory& uses_;
  const bool uses_graphs_;
  std::atomic<uint64_t> routines_made_ = 0;

  // For each launch: its routine's id, its workspace, then the address or value of each operand.
  std::vector<uint64_t> words_;
  Routines routines_;

  LruCache<std::string, Batch> batches_;
};

}  // namespace berth::cuda
