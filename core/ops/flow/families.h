#pragma once

#include "core/ops/op_table.h"

namespace berth {

void AddVariableOps(OpTable& ops);
void AddTensorArrayOps(OpTable& ops);
void AddTensorListOps(OpTable& ops);
void AddOptionalOps(OpTable& ops);

}  // namespace berth
