#pragma once

#include <functional>
#include <vector>

#include "core/base/stop.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {

using LongFunction =
    std::function<absl::StatusOr<HostTensors>(absl::Span<const HostTensor>, const Stop&)>;

// As Builder::Compute, for work that grows faster than its arguments do. It is never folded, and
// ends when the step is cancelled.
std::vector<Value> ComputeUntilStopped(OpContext& op, absl::Span<const Value> arguments,
                                       absl::Span<const Type> results, LongFunction function);

}  // namespace berth
