// What `berth doctor` looks at. Each function is defined in the file of its name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/device/device.h"

namespace berth {

struct Finding {
  enum class Level { kOk, kWarning, kError };

  Level level = Level::kOk;
  std::string subject;
  std::string text;
  std::string fix = {};  // Empty only for kOk.
};

using Findings = std::vector<Finding>;

// Memory and the limits of this process.
Findings HostFindings();

struct GpuReport {
  // Whether the machine has an NVIDIA card at all, be it unusable.
  bool has_card = false;
  Findings findings;
};

// The driver, the cards, the plug-in and its libraries, for a server on card `ordinal`.
GpuReport GpuFindings(int ordinal);

// Runs a small step that uses each of the device's libraries, and checks its result. Each fallback
// that it takes is a finding too.
Findings TrialStep(absl::StatusOr<std::unique_ptr<Device>> device);

}  // namespace berth
