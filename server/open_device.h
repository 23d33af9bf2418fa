#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/device/device.h"
#include "server/log.h"

namespace berth {

// The number of the card that a value of --device would try, or nothing for "cpu".
absl::StatusOr<std::optional<int>> CardOf(std::string_view choice);

// Opens "cpu", "cuda" or "cuda:N". "auto" takes the first GPU, or else the CPU and logs why.
absl::StatusOr<std::unique_ptr<Device>> OpenDevice(std::string_view choice, bool allow_tf32,
                                                   const Log& log);

}  // namespace berth
