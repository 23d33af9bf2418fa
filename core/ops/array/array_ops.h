#pragma once

#include "core/ops/op_table.h"

namespace berth {

// Adds the ops that describe, rearrange, index and update tensors.
void AddArrayOps(OpTable& ops);

}  // namespace berth
