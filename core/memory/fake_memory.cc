#include "core/memory/fake_memory.h"

#include <cstdlib>
#include <cstring>

#include "core/base/status.h"
#include "gtest/gtest.h"

namespace berth {

absl::StatusOr<DeviceMemory::Sizes> FakeMemory::Capacity() const {
  return Sizes{capacity_, capacity_ - mapped_bytes_};
}

absl::StatusOr<std::byte*> FakeMemory::Reserve(int64_t bytes) {
  memory_.resize(bytes);
  mapped_.resize(bytes / page_bytes_);
  return memory_.data();
}

void FakeMemory::Release(std::byte* /*address*/, int64_t /*bytes*/) { EXPECT_EQ(mapped_bytes_, 0); }

absl::Status FakeMemory::Map(std::byte* address, int64_t bytes) {
  BERTH_RETURN_IF_ERROR(CountCall());
  if (mapped_bytes_ + bytes > capacity_) return ResourceExhausted("the fake device is full");
  SetPages(address, bytes, true);
  return absl::OkStatus();
}

absl::Status FakeMemory::Unmap(std::byte* address, int64_t bytes) {
  SetPages(address, bytes, false);
  std::memset(address, 0xdd, bytes);
  return absl::OkStatus();
}

absl::Status FakeMemory::CopyToDevice(void* destination, const void* source, int64_t bytes) {
  ExpectMapped(destination, bytes);
  return Copy(destination, source, bytes);
}

absl::Status FakeMemory::CopyToHost(void* destination, const void* source, int64_t bytes) {
  ExpectMapped(source, bytes);
  return Copy(destination, source, bytes);
}

absl::Status FakeMemory::CopyOnDevice(void* destination, const void* source, int64_t bytes) {
  EXPECT_GE(std::abs(static_cast<std::byte*>(destination) - static_cast<const std::byte*>(source)),
            bytes);
  ExpectMapped(source, bytes);
  return CopyToDevice(destination, source, bytes);
}

absl::Status FakeMemory::Zero(void* destination, int64_t bytes) {
  return CopyToDevice(destination, std::vector<std::byte>(bytes).data(), bytes);
}

void FakeMemory::ExpectMapped(const void* address, int64_t bytes) const {
  if (address == scratch_.get()) {
    EXPECT_LE(bytes, kScratchBytes);
    return;
  }
  const int64_t offset = static_cast<const std::byte*>(address) - memory_.data();
  for (int64_t page = offset / page_bytes_; page * page_bytes_ < offset + bytes; ++page) {
    ASSERT_TRUE(mapped_.at(page)) << "page " << page;
  }
}

absl::Status FakeMemory::CountCall() {
  return --calls_until_failure_ == 0 ? Internal("planted failure") : absl::OkStatus();
}

void FakeMemory::SetPages(std::byte* address, int64_t bytes, bool mapped) {
  const int64_t offset = address - memory_.data();
  ASSERT_EQ((offset | bytes) % page_bytes_, 0);
  for (int64_t page = offset / page_bytes_; page * page_bytes_ < offset + bytes; ++page) {
    ASSERT_NE(mapped_.at(page), mapped) << "page " << page;
    mapped_[page] = mapped;
  }
  mapped_bytes_ += mapped ? bytes : -bytes;
}

absl::Status FakeMemory::Copy(void* destination, const void* source, int64_t bytes) {
  BERTH_RETURN_IF_ERROR(CountCall());
  if (bytes > 0) std::memcpy(destination, source, bytes);
  return absl::OkStatus();
}

}  // namespace berth
