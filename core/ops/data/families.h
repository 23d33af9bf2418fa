#pragma once

#include "core/ops/op_table.h"

// The parts of AddDataOps, each in the file of its name.

namespace berth {

void AddIteratorOps(OpTable& ops);
void AddRaggedPackingOps(OpTable& ops);
void AddSourceOps(OpTable& ops);
void AddSparsePackingOps(OpTable& ops);
void AddStageOps(OpTable& ops);

}  // namespace berth
