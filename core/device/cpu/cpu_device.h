#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "core/device/device.h"

namespace berth {

// The host's cores as a device. A launch has finished when it returns. It runs on `threads`
// threads, the caller's included; 0 means one for each core that the process may use.
absl::StatusOr<std::unique_ptr<Device>> CreateCpuDevice(int threads = 0);

}  // namespace berth
