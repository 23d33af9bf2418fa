#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/device/device.h"
#include "server/log.h"

namespace berth {

// Opens "cpu", "cuda" or "cuda:N". "auto" takes the first GPU, or else the CPU and logs why.
absl::StatusOr<std::unique_ptr<Device>> OpenDevice(std::string_view choice, bool allow_tf32,
                                                   const Log& log);

}  // namespace berth
