#pragma once

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/compile/options.h"
#include "core/compile/segment.h"
#include "core/graph/schedule.h"
#include "core/resources/resource.h"

namespace berth {

// Compiles `schedule` from `from` on, for values like these. Changes no state but to create the
// resources that the step names. If the segment is certain to fail, the error has every diagnosis.
absl::StatusOr<Segment> CompileSegment(const Schedule& schedule, const Continuation& from,
                                       absl::Span<const Datum> values, ResourceStore& resources,
                                       const CompileOptions& options,
                                       const Cancellation& cancellation);

}  // namespace berth
