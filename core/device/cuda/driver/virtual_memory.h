#pragma once

#include <memory>

#include "core/device/cuda/driver/transfers.h"
#include "core/memory/device_memory.h"

namespace berth::cuda {

// The card's memory through CUDA's virtual memory calls, one allocation a page.
//
// Kernels and library plans take memory of their own as they load, and fail where there is none. So
// the last part of the card is headroom: Capacity() leaves it out. Map() leaves half of it, so
// that a limit which was taken from Capacity() can still be reached after kernels have loaded.
absl::StatusOr<std::unique_ptr<DeviceMemory>> CreateVirtualMemory(const Stream& stream,
                                                                  Transfers& transfers);

}  // namespace berth::cuda
