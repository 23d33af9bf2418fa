#pragma once

#include <memory>
#include <optional>

#include "core/device/cpu/cpu_device.h"

namespace berth {

// The CPU device, except that one request for pages or one copy can be made to fail.
class FailingDevice : public Device, private DeviceMemory {
 public:
  // Counts from 1. 0 makes none fail.
  void FailCall(int64_t n) { calls_until_failure_ = n; }
  bool failure_pending() const { return calls_until_failure_ > 0; }

  DeviceDescription description() const override { return real_->description(); }
  DeviceMemory& memory() override { return *this; }
  absl::StatusOr<std::unique_ptr<Kernel>> Prepare(const KernelSpec& spec) override {
    return real_->Prepare(spec);
  }
  absl::StatusOr<std::optional<Fault>> Synchronize() override { return real_->Synchronize(); }

 private:
  bool Fails() {
    if (calls_until_failure_ <= 0) return false;
    return --calls_until_failure_ == 0;
  }
  static absl::Status Planted() { return absl::InternalError("a planted failure"); }

  absl::StatusOr<Sizes> Capacity() const override { return memory_.Capacity(); }
  int64_t page_bytes() const override { return memory_.page_bytes(); }
  absl::StatusOr<std::byte*> Reserve(int64_t bytes) override { return memory_.Reserve(bytes); }
  void Release(std::byte* address, int64_t bytes) override { memory_.Release(address, bytes); }
  std::byte* scratch() override { return memory_.scratch(); }
  absl::Status Unmap(std::byte* address, int64_t bytes) override {
    return memory_.Unmap(address, bytes);
  }
  absl::Status Map(std::byte* address, int64_t bytes) override {
    return Fails() ? Planted() : memory_.Map(address, bytes);
  }
  absl::Status CopyToDevice(void* to, const void* from, int64_t bytes) override {
    return Fails() ? Planted() : memory_.CopyToDevice(to, from, bytes);
  }
  absl::Status CopyToHost(void* to, const void* from, int64_t bytes) override {
    return Fails() ? Planted() : memory_.CopyToHost(to, from, bytes);
  }
  absl::Status CopyOnDevice(void* to, const void* from, int64_t bytes) override {
    return Fails() ? Planted() : memory_.CopyOnDevice(to, from, bytes);
  }
  absl::Status Zero(void* to, int64_t bytes) override {
    return Fails() ? Planted() : memory_.Zero(to, bytes);
  }

  const std::unique_ptr<Device> real_ = *CreateCpuDevice(1);
  DeviceMemory& memory_ = real_->memory();
  int64_t calls_until_failure_ = 0;
};

}  // namespace berth
