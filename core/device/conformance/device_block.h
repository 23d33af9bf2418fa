#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/memory/device_memory.h"

namespace berth::conformance {

// Calls `use` with at least `bytes` of device memory that starts on a page, then gives it back.
absl::Status WithDeviceBlock(DeviceMemory& memory, int64_t bytes,
                             absl::FunctionRef<absl::Status(std::byte*)> use);

}  // namespace berth::conformance
