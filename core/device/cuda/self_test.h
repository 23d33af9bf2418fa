#pragma once

#include <memory>

#include "core/device/plugin.h"

namespace berth::cuda {

// OpenDevice(), after the self-test that `options` ask for. A pass is remembered on disk for the
// card, its driver, the libraries and BERTH_CUDA_DISABLE.
absl::StatusOr<std::unique_ptr<Device>> OpenTestedDevice(const CudaOptions& options);

}  // namespace berth::cuda
