// Each target makes one input and gives it to Berth. Any error is fine; a crash, a hang or a
// sanitizer's report is a finding.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tests/fuzz/mutator.h"

namespace berth {

struct FuzzSetting {
  std::vector<std::string> seeds;  // The contents of the files to start from.
  std::string scratch;             // A directory.
  bool verbose = false;            // Prints each input.
};

// Gives what Berth said.
using FuzzTarget = std::function<absl::Status(Mutator&)>;

// `setting` must outlive the target.
FuzzTarget MakeGraphTarget(const FuzzSetting& setting);
FuzzTarget MakeTensorTarget(const FuzzSetting& setting);
FuzzTarget MakeCheckpointTarget(const FuzzSetting& setting);
FuzzTarget MakeArrayTarget(const FuzzSetting& setting);
FuzzTarget MakeRecordingTarget(const FuzzSetting& setting);
FuzzTarget MakeLogTarget(const FuzzSetting& setting);

}  // namespace berth
