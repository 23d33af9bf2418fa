#pragma once

#include "core/ops/op_table.h"

// The parts of AddSparseOps, one for each file.

namespace berth {

void AddSparseDenseOps(OpTable& ops);
void AddSparseLayoutOps(OpTable& ops);
void AddSparseArithmeticOps(OpTable& ops);
void AddSparseSetOps(OpTable& ops);

}  // namespace berth
