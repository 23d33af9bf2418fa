// Stacks of what is no tensor: the handles of queues, or serialized sparse tensors.
#pragma once

#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {

// Whether input `i` is such a value, or such a stack.
bool IsObjectInput(OpContext& op, int i);

// For Pack and for Gather, along the first axis. The index must be a scalar.
absl::Status StackObjectInputs(OpContext& op);
absl::Status PickObject(OpContext& op, int64_t axis);

}  // namespace berth
