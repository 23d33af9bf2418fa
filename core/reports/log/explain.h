#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {

// Turns TensorFlow's out-of-memory log into a report with a verdict. See ParseAllocatorLog() for
// the text that it takes. InvalidArgument if there is no such log in it.
absl::StatusOr<v1::MemoryReport> ExplainAllocatorLog(std::string_view text);

}  // namespace berth
