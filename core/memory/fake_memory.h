#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/memory/device_memory.h"

namespace berth {

// A small device for tests of one heap. It fails the test if unmapped pages are touched or a copy
// overlaps itself, scrambles what it unmaps, and can be told to fail.
class FakeMemory : public DeviceMemory {
 public:
  explicit FakeMemory(int64_t page_bytes = 1024, int64_t capacity = int64_t{1} << 40)
      : page_bytes_(page_bytes), capacity_(capacity) {}

  // Makes the nth call of Map() or of a copy from now on fail, counting from 1.
  void FailCall(int64_t n) { calls_until_failure_ = n; }
  bool failure_pending() const { return calls_until_failure_ > 0; }
  int64_t mapped_bytes() const { return mapped_bytes_; }

  absl::StatusOr<Sizes> Capacity() const override;
  int64_t page_bytes() const override { return page_bytes_; }
  absl::StatusOr<std::byte*> Reserve(int64_t bytes) override;
  void Release(std::byte* address, int64_t bytes) override;
  absl::Status Map(std::byte* address, int64_t bytes) override;
  absl::Status Unmap(std::byte* address, int64_t bytes) override;
  std::byte* scratch() override { return scratch_.get(); }
  absl::Status CopyToDevice(void* destination, const void* source, int64_t bytes) override;
  absl::Status CopyToHost(void* destination, const void* source, int64_t bytes) override;
  absl::Status CopyOnDevice(void* destination, const void* source, int64_t bytes) override;
  absl::Status Zero(void* destination, int64_t bytes) override;

  // Fails the test unless all these bytes are mapped.
  void ExpectMapped(const void* address, int64_t bytes) const;

 private:
  absl::Status CountCall();
  void SetPages(std::byte* address, int64_t bytes, bool mapped);
  absl::Status Copy(void* destination, const void* source, int64_t bytes);

  const int64_t page_bytes_;
  const int64_t capacity_;
  std::vector<std::byte> memory_;
  std::unique_ptr<std::byte[]> scratch_ =
      std::make_unique_for_overwrite<std::byte[]>(kScratchBytes);
  std::vector<bool> mapped_;
  int64_t mapped_bytes_ = 0;
  int64_t calls_until_failure_ = 0;
};

}  // namespace berth
