#pragma once

// Makes the calls that recording.py wrote down, and compares the answers with those of that time.

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace berth {

struct ReplayOptions {
  std::string address;
  std::string path;
  std::string folder;     // For the recording's files. Its name is as long as their first folder's.
  std::string precision;  // What sessions ask for: "float32", "tf32", "float16" or "bfloat16".
  std::string token;      // Empty if the server has no users.
  double slack = 1;       // Multiplies every tolerance.
  double seconds_for_a_call = 0;
};

// A line for each answer that differs. An error if the replay cannot go on: DeadlineExceeded or
// Unavailable if the server hangs or dies.
absl::StatusOr<std::vector<std::string>> Replay(const ReplayOptions& options);

// Replays up to the call that is marked for timing, and gives the median of its milliseconds.
absl::StatusOr<double> TimeReplay(const ReplayOptions& options);

}  // namespace berth
