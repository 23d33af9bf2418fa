#pragma once

#include <memory>

#include "core/device/cuda/driver/card_memory.h"

namespace berth::cuda {

// Whether the card and its driver have CUDA's virtual memory calls.
absl::Status CheckVirtualMemory(const Stream& stream);

// The card's memory through those calls, one allocation a page.
absl::StatusOr<std::unique_ptr<DeviceMemory>> CreateVirtualMemory(CardMemory::Parts parts);

}  // namespace berth::cuda
