#pragma once

#include "core/ops/op_table.h"

namespace berth {

// Constants, control flow, calls, variables, and the containers that loops carry.
void AddFlowOps(OpTable& ops);

}  // namespace berth
