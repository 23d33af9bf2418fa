#pragma once

#include <vector>

#include "core/frontends/tensorflow/ops/host_op.h"

// Sparse tensors on the host, each as its indices, values and shape.

namespace berth {

// Fails unless the three fit together.
absl::Status CheckSparse(TensorSpan sparse);

// One sparse tensor for each position of the first axis. REQUIRES: CheckSparse has passed.
absl::StatusOr<std::vector<HostTensors>> SplitSparse(TensorSpan sparse);

// One sparse tensor whose first axes are `outer`, and whose others fit each of the `parts`.
// REQUIRES: as many parts as `outer` has elements.
absl::StatusOr<HostTensors> StackSparse(const std::vector<HostTensors>& parts, const Shape& outer,
                                        DType dtype);

}  // namespace berth
