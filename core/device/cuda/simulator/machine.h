#pragma once

#include <cuda_runtime_api.h>

#include <deque>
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

// The simulated card. All streams share its one queue.
struct Machine {
  // An error that it returns kills the context.
  using Work = absl::AnyInvocable<cudaError_t()>;

  // Work that is recorded instead of queued. It may then run many times.
  struct Capture {
    std::vector<Work> work;
    int64_t launches = 0;
    bool is_broken = false;
  };

  // For a call that is illegal during a capture: breaks the capture, if there is one.
  cudaError_t ForbidCapture(std::string_view call) const;

  // The error that a call on `stream` meets before it does anything.
  cudaError_t Admit(cudaStream_t stream) const;

  void Enqueue(Work work);

  // Runs the queue until `count` pieces of work have been done since the start.
  cudaError_t RunUntil(int64_t count);

  int64_t enqueued() const { return done + static_cast<int64_t>(queue.size()); }

  Settings settings;
  Counters counters;
  std::vector<std::string> sources;
  AddressSpace memory;
  cudaError_t sticky_error = cudaSuccess;
  std::deque<Work> queue;
  int64_t done = 0;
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

// What every cudaStream_t points to.
cudaStream_t NonBlockingStream();

}  // namespace berth::cuda::simulator
