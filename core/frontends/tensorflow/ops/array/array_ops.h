#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddBlockOps(OpTable& ops);
void AddDiagonalOps(OpTable& ops);
void AddFakeQuantizationOps(OpTable& ops);
void AddFillOps(OpTable& ops);
void AddGatherOps(OpTable& ops);
void AddJoiningOps(OpTable& ops);
void AddPaddingOps(OpTable& ops);
void AddPartitionOps(OpTable& ops);
void AddPermutationOps(OpTable& ops);
void AddQuantizationOps(OpTable& ops);
void AddRaggedOps(OpTable& ops);
void AddScatterOps(OpTable& ops);
void AddShapeOps(OpTable& ops);
void AddSliceOps(OpTable& ops);
void AddUniqueOps(OpTable& ops);

// Adds the ops that describe, rearrange, index and update tensors.
inline void AddArrayOps(OpTable& ops) {
  AddBlockOps(ops);
  AddDiagonalOps(ops);
  AddFakeQuantizationOps(ops);
  AddFillOps(ops);
  AddGatherOps(ops);
  AddJoiningOps(ops);
  AddPaddingOps(ops);
  AddPartitionOps(ops);
  AddPermutationOps(ops);
  AddQuantizationOps(ops);
  AddRaggedOps(ops);
  AddScatterOps(ops);
  AddShapeOps(ops);
  AddSliceOps(ops);
  AddUniqueOps(ops);
}

}  // namespace berth
