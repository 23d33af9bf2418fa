#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/device/device.h"

namespace berth {

// One aspect of the contract in primitive.h and device.h.
struct ConformanceCase {
  std::string name;  // Letters only, as in "MapStrides".

  // Launches kernels and compares all that they write with the reference. An error describes the
  // first difference. It maps a few dozen MiB of the device's memory and gives them back.
  absl::Status (*run)(Device& device);
};

// The suite that every device must pass.
std::vector<ConformanceCase> ConformanceCases();

}  // namespace berth
