#pragma once

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/compile/segment.h"
#include "core/graph/schedule.h"
#include "core/resources/resource.h"

namespace berth {

struct CompileOptions {
  bool optimize = true;
  bool ignore_bad_indices = false;
  bool assume_initialized = false;  // For a forecast: the program is not to be run.
  bool fetches_objects = false;     // For a function's call: results need not be tensors.
  bool keeps_live_values = false;   // For a partial run: `next` is set at the end too.
};

// Compiles `schedule` from `from` on, for values like these. Changes no state but to create the
// resources that the step names. If the segment is certain to fail, the error has every diagnosis.
absl::StatusOr<Segment> CompileSegment(const Schedule& schedule, const Continuation& from,
                                       absl::Span<const Datum> values, ResourceStore& resources,
                                       const CompileOptions& options,
                                       const Cancellation& cancellation);

}  // namespace berth
