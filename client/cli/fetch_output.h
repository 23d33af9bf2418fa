// What `run` makes of its fetches.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/client.h"

namespace berth {

// "loss = 0.25" or "y = float32[2,3] 1 2 3 4 5 6", for each. One step of several is one line that
// starts with its number; otherwise each fetch has a line.
std::string StepAsText(const std::vector<std::string>& names, const StepOutput& step,
                       bool numbered);

// One line of JSON. Values are listed flat, and only for tensors of up to 100,000 elements.
std::string StepAsJson(const std::vector<std::string>& names, const StepOutput& step);

// Writes NAME.npy for each, with "_" for the characters that do not belong in a file's name.
absl::Status SaveFetches(const std::vector<std::string>& names,
                         const std::vector<HostTensor>& fetches, const std::string& directory);

}  // namespace berth
