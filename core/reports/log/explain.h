#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {

// Turns the log of a program that ran out of memory, or any part of it, into a report with a
// verdict. It minds neither quoting, timestamps nor lost line ends. InvalidArgument if the text
// shows no such failure.
absl::StatusOr<v1::MemoryReport> ExplainAllocatorLog(std::string_view text);

}  // namespace berth
