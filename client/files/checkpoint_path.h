#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace berth {

// The absolute prefix of a checkpoint that is named by its prefix, by one of its files, or by a
// directory whose "checkpoint" file says which is the latest.
absl::StatusOr<std::string> CheckpointPrefix(const std::string& path);

}  // namespace berth
