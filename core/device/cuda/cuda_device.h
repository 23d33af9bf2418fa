#pragma once

#include <memory>

#include "core/device/plugin.h"

namespace berth::cuda {

// A GPU as a Device, with no self-test.
absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const CudaOptions& options);

}  // namespace berth::cuda
