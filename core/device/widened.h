#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "core/device/device.h"

namespace berth {

// A kernel for two dense half-precision inputs and one such output, that works on float32 copies in
// its workspace. `prepare` makes the kernels that it consists of.
absl::StatusOr<std::unique_ptr<Kernel>> PrepareWidened(
    const KernelSpec& spec,
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Kernel>>(const KernelSpec&)> prepare);

}  // namespace berth
