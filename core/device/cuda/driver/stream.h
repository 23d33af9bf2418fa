#pragma once

#include <cstddef>
#include <cstdint>

#include "core/device/cuda/driver/errors.h"

namespace berth::cuda {

using Event = Owned<cudaEvent_t, cudaEventDestroy>;

// Host memory that copies run to and from asynchronously, and that kernels may write.
using PinnedBytes = Owned<std::byte*, cudaFreeHost>;

// Device memory outside the heap.
using DeviceBytes = Owned<std::byte*, cudaFree>;

// A queue of a card's work. It is not ordered with CUDA's default stream. Thread-safe.
class Stream {
 public:
  static absl::StatusOr<Stream> Create(int ordinal);

  int ordinal() const { return ordinal_; }
  cudaStream_t handle() const { return handle_.get(); }

  // CUDA's current card is a property of the thread. Call this before passing handle() on.
  absl::Status MakeCurrent() const;

  absl::Status Synchronize() const;

  // Each side is device memory or PinnedBytes, and the two do not overlap.
  absl::Status Copy(void* destination, const void* source, int64_t bytes,
                    cudaMemcpyKind kind) const;

  absl::Status Zero(void* destination, int64_t bytes) const;

  absl::StatusOr<DeviceBytes> Allocate(int64_t bytes) const;
  absl::StatusOr<PinnedBytes> AllocatePinned(int64_t bytes) const;

  absl::StatusOr<Event> CreateEvent() const;

  // Await() waits for the work that was queued before the event's last Record(), if any.
  absl::Status Record(const Event& event) const;
  absl::Status Await(const Event& event) const;

  // Makes this stream's later work wait for the same, while the host goes on.
  absl::Status QueueBehind(const Event& event) const;

 private:
  explicit Stream(int ordinal) : ordinal_(ordinal) {}

  int ordinal_;
  Owned<cudaStream_t, cudaStreamDestroy> handle_;
};

}  // namespace berth::cuda
