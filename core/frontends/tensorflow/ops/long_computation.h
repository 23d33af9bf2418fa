#pragma once

#include <vector>

#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {

// As Builder::Compute, for work that grows faster than its arguments do. It is never folded, and
// ends when the step is cancelled. With large arguments it may run beside others of its kind.
std::vector<Value> ComputeUntilStopped(OpContext& op, absl::Span<const Value> arguments,
                                       absl::Span<const Type> results, LongFunction function);

}  // namespace berth
