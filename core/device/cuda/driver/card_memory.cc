#include "core/device/cuda/driver/card_memory.h"

#include <algorithm>
#include <map>

#include "core/device/cuda/driver/virtual_memory.h"

namespace berth::cuda {
namespace {

int64_t HeadroomBytes(int64_t total_bytes) {
  return std::clamp(total_bytes / 32, 384 * kMiB, 2 * kGiB);
}

// Takes as much of a reservation as the card can spare, and keeps it until it is released.
class PlainMemory final : public CardMemory {
 public:
  using CardMemory::CardMemory;

  int64_t page_bytes() const override { return kLeastPageBytes; }

  absl::StatusOr<std::byte*> Reserve(int64_t bytes) override {
    BERTH_ASSIGN_OR_RETURN(const int64_t spare, SpareBytes());
    Allocation allocation = {
        .bytes = std::max(std::min(bytes, spare & -kLeastPageBytes), kLeastPageBytes)};
    BERTH_ASSIGN_OR_RETURN(allocation.memory, stream().Allocate(allocation.bytes));
    std::byte* const address = allocation.memory.get();
    allocations_[address] = std::move(allocation);
    return address;
  }

  void Release(std::byte* address, int64_t /*bytes*/) override { allocations_.erase(address); }

  absl::Status Map(std::byte* address, int64_t bytes) override {
    const auto& [first, allocation] = *std::prev(allocations_.upper_bound(address));
    if (address + bytes <= first + allocation.bytes) return absl::OkStatus();
    return ResourceExhausted("the GPU had only ", FormatBytes(allocation.bytes), " to spare");
  }

  absl::Status Unmap(std::byte* /*address*/, int64_t /*bytes*/) override { return Finish(); }

 private:
  struct Allocation {
    int64_t bytes = 0;
    DeviceBytes memory = nullptr;
  };

  std::map<std::byte*, Allocation> allocations_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DeviceMemory>> CardMemory::Create(const Stream& stream,
                                                                 LaunchQueue& launches,
                                                                 Transfers& transfers,
                                                                 Fallbacks& fallbacks) {
  BERTH_ASSIGN_OR_RETURN(DeviceBytes scratch, stream.Allocate(kScratchBytes));
  Parts parts = {stream, launches, transfers, std::move(scratch)};
  if (fallbacks.IsDisabled(Facility::kVirtualMemory)) {
    fallbacks.Note(Facility::kVirtualMemory, Cause::kDisabled, "the heap");
  } else if (const absl::Status support = CheckVirtualMemory(stream); !support.ok()) {
    fallbacks.Note(Facility::kVirtualMemory, Cause::kRefused, support.message());
  } else {
    return CreateVirtualMemory(std::move(parts));
  }
  return std::make_unique<PlainMemory>(std::move(parts));
}

absl::Status CardMemory::CopyToDevice(void* destination, const void* source, int64_t bytes) {
  return parts_.transfers.Upload(static_cast<std::byte*>(destination),
                                 static_cast<const std::byte*>(source), bytes);
}

absl::Status CardMemory::CopyToHost(void* destination, const void* source, int64_t bytes) {
  return parts_.transfers.Download(static_cast<std::byte*>(destination),
                                   static_cast<const std::byte*>(source), bytes);
}

absl::Status CardMemory::CopyOnDevice(void* destination, const void* source, int64_t bytes) {
  return parts_.launches.Copy(static_cast<std::byte*>(destination),
                              static_cast<const std::byte*>(source), bytes);
}

absl::Status CardMemory::Zero(void* destination, int64_t bytes) {
  return parts_.launches.Zero(static_cast<std::byte*>(destination), bytes);
}

absl::StatusOr<int64_t> CardMemory::SpareBytes() const {
  BERTH_ASSIGN_OR_RETURN(const Sizes sizes, CapacityWithout(0.5));
  return sizes.free_bytes;
}

absl::StatusOr<DeviceMemory::Sizes> CardMemory::CapacityWithout(double share_of_headroom) const {
  BERTH_RETURN_IF_ERROR(stream().MakeCurrent());
  size_t free = 0;
  size_t total = 0;
  BERTH_RETURN_IF_ERROR(Check(cudaMemGetInfo(&free, &total), "measure the GPU's memory"));
  const auto total_bytes = static_cast<int64_t>(total);
  const auto free_bytes =
      static_cast<int64_t>(free - share_of_headroom * HeadroomBytes(total_bytes));
  return Sizes{.total_bytes = total_bytes, .free_bytes = std::max<int64_t>(free_bytes, 0)};
}

}  // namespace berth::cuda
