#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "core/device/cuda/simulator/address_space.h"
#include "core/device/cuda/simulator/simulator.h"

namespace berth::cuda::simulator {

// Explains a broken contract on stderr, and returns `code`.
void Complain(std::string_view what);
template <typename Code>
Code Refuse(Code code, std::string_view what) {
  Complain(what);
  return code;
}

// An error that it returns kills the context.
using Work = absl::AnyInvocable<cudaError_t()>;

// What a cudaStream_t points to.
struct Queue {
  int64_t enqueued() const { return done + static_cast<int64_t>(work.size()); }

  std::deque<Work> work;
  int64_t done = 0;
  int64_t kernels_end = 0;  // The count of work up to its last kernel.

  // For a stream that waits for another: which, and for how much of its work.
  const Queue* awaited = nullptr;
  int64_t awaited_count = 0;
};

// The simulated card.
struct Machine {
  // Work that is recorded instead of queued. It may then run many times.
  struct Capture {
    std::vector<Work> work;
    int64_t launches = 0;
    bool is_broken = false;
  };

  // For a call that is illegal during a capture: breaks the capture, if there is one.
  cudaError_t ForbidCapture(std::string_view call) const;

  // The error that any call meets before it does anything.
  cudaError_t Admit() const;

  // The same for a call on `stream`, which becomes the current one. Counts the call.
  cudaError_t Admit(cudaStream_t stream);

  // On the current stream: a kernel, or other work.
  void Enqueue(Work kernel);
  void EnqueueOther(Work work);

  // Runs a stream until `count` pieces of its work have been done since its start.
  cudaError_t RunUntil(Queue& queue, int64_t count);
  cudaError_t RunAll();

  void ExportCounters() const;

  Settings settings;
  Counters counters;
  std::vector<std::string> sources;
  AddressSpace memory;
  cudaError_t sticky_error = cudaSuccess;
  std::list<Queue> queues;  // Never shrinks, since events point into it.
  Queue* current = nullptr;
  int64_t work_run = 0;
  std::shared_ptr<Capture> capture;
};

// Holds the one machine for the calling thread.
class MachineLock {
 public:
  MachineLock();

  Machine* operator->() const { return machine_; }
  Machine& operator*() const { return *machine_; }

 private:
  std::lock_guard<std::mutex> lock_;
  Machine* machine_;
};

// Whether this thread has called cudaSetDevice.
bool& ThreadHasChosenCard();

}  // namespace berth::cuda::simulator
