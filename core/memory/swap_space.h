#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "core/memory/buffer.h"
#include "core/memory/device_memory.h"

namespace berth {

// The contents of evicted buffers, in host memory that goes back to the system with them.
class SwapSpace {
 public:
  struct Release {
    int64_t bytes;
    void operator()(void* data) const;
  };
  using Copies = absl::flat_hash_map<const Buffer*, std::unique_ptr<void, Release>>;

  explicit SwapSpace(DeviceMemory& device) : device_(device) {}

  // Both copy between the host and the buffer's address, and change nothing if they fail.
  absl::Status Store(const Buffer& buffer);
  absl::Status Load(const Buffer& buffer, bool keeps_spare);

  void Discard(const Buffer& buffer) { copies_.erase(&buffer); }

  // A spare is the copy of a buffer that is resident again and has not been written. Reusing it
  // stands for Store, and is false if there is none.
  bool ReuseSpare(const Buffer& buffer);
  void DropSpare(const Buffer& buffer);
  void DropSpares();
  int64_t spare_bytes() const { return spare_bytes_; }

  const Copies& copies() const { return copies_; }

  // The time that storing and loading have taken.
  int64_t nanoseconds() const { return nanoseconds_; }

 private:
  DeviceMemory& device_;
  Copies copies_;
  Copies spares_;
  int64_t spare_bytes_ = 0;
  int64_t nanoseconds_ = 0;
};

}  // namespace berth
