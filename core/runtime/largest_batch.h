#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/ir/datum.h"

namespace berth {

struct BatchSizes {
  int64_t fed = 0;
  int64_t fitting = 0;  // 0 if none was found.
};

// Searches, for a few seconds at most, for the most rows with which `fits` accepts the feeds. The
// batch is the first dimension of the largest feed, and of all others in which it is as long.
// Feeds may lack their elements, as those of a check do.
BatchSizes FindLargestBatch(absl::Span<const Datum> feeds,
                            absl::FunctionRef<bool(absl::Span<const Datum>)> fits);

}  // namespace berth
