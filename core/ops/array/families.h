#pragma once

#include "core/ops/op_table.h"

// Each source file of this folder that defines ops has one of these.

namespace berth {

void AddBlockOps(OpTable& ops);
void AddDiagonalOps(OpTable& ops);
void AddFakeQuantizationOps(OpTable& ops);
void AddFillOps(OpTable& ops);
void AddGatherOps(OpTable& ops);
void AddJoiningOps(OpTable& ops);
void AddPaddingOps(OpTable& ops);
void AddPartitionOps(OpTable& ops);
void AddPermutationOps(OpTable& ops);
void AddRaggedOps(OpTable& ops);
void AddScatterOps(OpTable& ops);
void AddShapeOps(OpTable& ops);
void AddSliceOps(OpTable& ops);
void AddUniqueOps(OpTable& ops);

}  // namespace berth
