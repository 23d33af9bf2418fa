#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/lru_cache.h"
#include "core/device/cuda/driver/fallbacks.h"
#include "core/device/cuda/driver/fault_record.h"
#include "core/device/cuda/driver/staging.h"
#include "core/device/cuda/driver/use_history.h"
#include "core/device/device.h"

namespace berth::cuda {

// Collects the stream's work into batches, and replays a batch that keeps coming back as one CUDA
// graph.
//
// A batch is known by its kernels, its copies and their addresses. So it may span the iterations
// of a loop, and when a buffer moves its batches are simply new ones. What it takes from the host
// (scalars, Philox counters, small uploads) is no part of that: it goes in one copy to the
// parameter block on the device, where the batch reads it.
//
// Adopt() is for any thread, and the rest for one at a time.
class LaunchQueue {
 public:
  // An idle card waits for the host to collect a batch, so the first one is short.
  static constexpr size_t kLongestFirstBatch = 512;
  static constexpr size_t kLongestBatch = 4096;
  static constexpr size_t kShortestGraph = 4;

  // Making a graph costs several plain runs of its batch, so one has to be seen this often first.
  static constexpr int kRunsBeforeCapture = 2;

  static constexpr int64_t kParameterBytes = 256 * kKiB;

  // The arguments must outlive it. The addresses of all work are noted in `uses`.
  static absl::StatusOr<std::unique_ptr<LaunchQueue>> Create(const Stream& stream,
                                                             FaultRecord& faults, UseHistory& uses,
                                                             Fallbacks& fallbacks);

  // A kernel whose launches join the queue. `kernel` gets device addresses for its host inputs.
  std::unique_ptr<Kernel> Adopt(std::unique_ptr<Kernel> kernel, const KernelSpec& spec);

  // `source` may be reused on return. REQUIRES: it fits the parameter block.
  absl::Status Upload(std::byte* destination, const std::byte* source, int64_t bytes);
  absl::Status Copy(std::byte* destination, const std::byte* source, int64_t bytes);
  absl::Status Zero(std::byte* destination, int64_t bytes);

  // Hands all work to the stream. Call it before anything else is queued there or waited for.
  absl::Status Flush();

  // Work that has not been handed to the stream yet.
  size_t pending() const { return routines_.size(); }

  // Whether the stream has been handed nothing since the last NoteIdle().
  bool is_idle() const { return batches_since_idle_ == 0; }

  // Call when the stream has done all its work.
  void NoteIdle();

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

  LaunchQueue(const Stream& stream, FaultRecord& faults, UseHistory& uses, Fallbacks& fallbacks,
              Staging staging);

  absl::Status Launch(const std::shared_ptr<Routine>& routine, const LaunchArguments& arguments);
  absl::Status FlushUnlessRoomFor(int64_t parameter_bytes);
  absl::Status FlushIfFull();

  // Gives the address on the device at which the batch will find these bytes.
  std::byte* AddParameter(const void* value, int64_t bytes);

  absl::Status Submit();
  absl::Status LaunchEach();

  // Runs nothing.
  absl::StatusOr<Graph> Capture();

  const Stream& stream_;
  FaultRecord& faults_;
  UseHistory& uses_;
  Fallbacks& fallbacks_;
  Staging staging_;
  DeviceBytes block_;
  Event last_full_batch_;
  std::atomic<uint64_t> routines_made_ = 0;

  // For a launch: its routine's id, its workspace, its tag, and the address of each operand. For a
  // copy, which has a null routine: 0, its destination, its source (0 for zeros), and its length.
  std::vector<uint64_t> words_;
  Routines routines_;
  std::vector<std::byte> parameters_;
  bool has_check_ = false;

  int64_t batches_since_idle_ = 0;
  int64_t full_batches_since_idle_ = 0;
  LruCache<std::string, Batch> batches_;
};

}  // namespace berth::cuda
