#pragma once

#include <memory>

#include "core/device/cuda/driver/transfers.h"
#include "core/memory/device_memory.h"

namespace berth::cuda {

// The card's memory, but for how pages come to be mapped.
//
// Kernels and library plans take memory of their own as they load, and fail where there is none. So
// the last part of the card is headroom: Capacity() leaves it out. Mapping leaves half of it, so
// that a limit which was taken from Capacity() can still be reached after kernels have loaded.
class CardMemory : public DeviceMemory {
 public:
  struct Parts {
    const Stream& stream;
    LaunchQueue& launches;
    Transfers& transfers;
    DeviceBytes scratch;
  };

  // Uses CUDA's virtual memory calls, or notes why not and allocates each reservation at once.
  static absl::StatusOr<std::unique_ptr<DeviceMemory>> Create(const Stream& stream,
                                                              LaunchQueue& launches,
                                                              Transfers& transfers,
                                                              Fallbacks& fallbacks);

  explicit CardMemory(Parts parts) : parts_(std::move(parts)) {}

  absl::StatusOr<Sizes> Capacity() const override { return CapacityWithout(1); }
  std::byte* scratch() override { return parts_.scratch.get(); }
  absl::Status CopyToDevice(void* destination, const void* source, int64_t bytes) override;
  absl::Status CopyToHost(void* destination, const void* source, int64_t bytes) override;
  absl::Status CopyOnDevice(void* destination, const void* source, int64_t bytes) override;
  absl::Status Zero(void* destination, int64_t bytes) override;

 protected:
  static constexpr int64_t kLeastPageBytes = 2 * kMiB;

  const Stream& stream() const { return parts_.stream; }
  absl::Status Finish() { return parts_.transfers.Finish(); }

  // How much more may be mapped.
  absl::StatusOr<int64_t> SpareBytes() const;

 private:
  absl::StatusOr<Sizes> CapacityWithout(double share_of_headroom) const;

  Parts parts_;
};

}  // namespace berth::cuda
