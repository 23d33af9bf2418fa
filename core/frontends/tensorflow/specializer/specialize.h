#pragma once

#include "absl/status/statusor.h"
#include "core/base/cancellation.h"
#include "core/frontends/tensorflow/specializer/segment.h"
#include "core/ir/resource.h"

namespace berth {

struct SpecializeOptions {
  // Float32 matrix products and convolutions cast their operands to it, and their results back.
  DType product_dtype = DType::kFloat32;

  bool ignore_bad_indices = false;
  bool assume_initialized = false;  // For a forecast: the module is not to be run.
  bool fetches_objects = false;     // For a function's call: results need not be tensors.
  bool keeps_live_values = false;   // For a partial run: `next` is set at the end too.
};

// Lowers `schedule` from `from` on, for values like these. Changes no state but to create the
// resources that the step names. If the segment is certain to fail, the error has every diagnosis.
absl::StatusOr<Segment> Specialize(const Schedule& schedule, const Continuation& from,
                                   absl::Span<const Datum> values, ResourceStore& resources,
                                   const SpecializeOptions& options,
                                   const Cancellation& cancellation);

}  // namespace berth
