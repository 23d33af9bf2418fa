#pragma once

#include <memory>

#include "core/memory/device_memory.h"

namespace berth {

// The host's own memory as a device: anonymous mappings, in huge pages where the kernel has them.
// Capacity() respects the limit of the process's control group.
class HostMemory : public DeviceMemory {
 public:
  absl::StatusOr<Sizes> Capacity() const override;
  int64_t page_bytes() const override;
  absl::StatusOr<std::byte*> Reserve(int64_t bytes) override;
  void Release(std::byte* address, int64_t bytes) override;
  absl::Status Map(std::byte* address, int64_t bytes) override;
  absl::Status Unmap(std::byte* address, int64_t bytes) override;
  void MarkFree(std::byte* address, int64_t bytes, bool is_free) override;
  std::byte* scratch() override { return scratch_.get(); }
  absl::Status CopyToDevice(void* destination, const void* source, int64_t bytes) override;
  absl::Status CopyToHost(void* destination, const void* source, int64_t bytes) override;
  absl::Status CopyOnDevice(void* destination, const void* source, int64_t bytes) override;
  absl::Status Zero(void* destination, int64_t bytes) override;

 private:
  std::unique_ptr<std::byte[]> scratch_ =
      std::make_unique_for_overwrite<std::byte[]>(kScratchBytes);
};

}  // namespace berth
