#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace berth {

// What the heap needs of a device: an address range, pages beneath it, and copies.
//
// The host must never dereference a device address. Copies and Zero() take effect in the order of
// the device's one stream, after the kernels launched before them. Capacity() may be called from
// any thread; the rest from one thread at a time.
class DeviceMemory {
 public:
  struct Sizes {
    int64_t total_bytes = 0;
    int64_t free_bytes = 0;  // Not taken by this process or by any other.
  };

  static constexpr int64_t kScratchBytes = 1 << 20;

  virtual ~DeviceMemory() = default;

  virtual absl::StatusOr<Sizes> Capacity() const = 0;

  // A power of two. Ranges given to the next four functions are made of whole pages.
  virtual int64_t page_bytes() const = 0;

  // Reserves addresses with no memory behind them. The range may be larger than the device.
  virtual absl::StatusOr<std::byte*> Reserve(int64_t bytes) = 0;

  // Gives back a whole reserved range. REQUIRES: none of its pages is mapped.
  virtual void Release(std::byte* address, int64_t bytes) = 0;

  // Puts memory of unspecified contents behind pages that have none. Maps all of them or none, and
  // returns ResourceExhausted if the device has no more.
  virtual absl::Status Map(std::byte* address, int64_t bytes) = 0;

  // Waits for the stream, then gives mapped pages back to the system. The range need not match one
  // call of Map().
  virtual absl::Status Unmap(std::byte* address, int64_t bytes) = 0;

  // Tells a sanitizer which mapped bytes belong to no buffer. For any thread.
  virtual void MarkFree(std::byte* /*address*/, int64_t /*bytes*/, bool /*is_free*/) {}

  // kScratchBytes of device memory outside every range, for a move that overlaps itself.
  virtual std::byte* scratch() = 0;

  // `source` may be reused as soon as this returns.
  virtual absl::Status CopyToDevice(void* destination, const void* source, int64_t bytes) = 0;

  // `destination` is complete when this returns.
  virtual absl::Status CopyToHost(void* destination, const void* source, int64_t bytes) = 0;

  // REQUIRES: the two ranges do not overlap.
  virtual absl::Status CopyOnDevice(void* destination, const void* source, int64_t bytes) = 0;

  virtual absl::Status Zero(void* destination, int64_t bytes) = 0;
};

}  // namespace berth
