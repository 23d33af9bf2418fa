#pragma once

#include <optional>

#include "core/device/cuda/driver/stream.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/device/device.h"

namespace berth::cuda {

// The earliest failed CheckRange since the last Take(). A check raises a flag on the device, which
// later kernels read before they write, and leaves the details in pinned memory, where the host
// finds them without a copy. For one thread at a time.
class FaultRecord {
 public:
  static absl::StatusOr<FaultRecord> Create(const Stream& stream);

  // What a check writes to. Call NoteCheck() behind it.
  int* flag() const { return reinterpret_cast<int*>(flag_.get()); }
  FaultReport* report() const { return reinterpret_cast<FaultReport*>(report_.get()); }
  void NoteCheck() { may_be_raised_ = true; }

  // For kernels that must write nothing after a fault: the flag, or null if it cannot be raised.
  const int* guard() const { return may_be_raised_ ? flag() : nullptr; }

  // Returns and clears the fault. REQUIRES: the stream has just been synchronized.
  absl::StatusOr<std::optional<Fault>> Take();

 private:
  explicit FaultRecord(const Stream& stream) : stream_(&stream) {}

  const Stream* stream_;
  DeviceBytes flag_;
  PinnedBytes report_;
  bool may_be_raised_ = false;
};

}  // namespace berth::cuda
