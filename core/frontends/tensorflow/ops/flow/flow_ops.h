#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddVariableOps(OpTable& ops);
void AddTensorArrayOps(OpTable& ops);
void AddTensorListOps(OpTable& ops);
void AddOptionalOps(OpTable& ops);

// Constants, control flow, calls, variables, and the containers that loops carry.
void AddFlowOps(OpTable& ops);

}  // namespace berth
