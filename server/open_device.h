#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/device/plugin.h"

namespace berth {

// The number of the card that a value of --device would try, or nothing for "cpu".
absl::StatusOr<std::optional<int>> CardOf(std::string_view choice);

// Opens "cpu", "cuda" or "cuda:N", which overrides the ordinal in `options`. "auto" takes the first
// GPU, or else the CPU and logs why. A GPU that fails its self-test is an error in any case.
absl::StatusOr<std::unique_ptr<Device>> OpenDevice(std::string_view choice, CudaOptions options);

}  // namespace berth
