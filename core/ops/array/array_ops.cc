#include "core/ops/array/array_ops.h"

#include "core/ops/array/families.h"

namespace berth {

void AddArrayOps(OpTable& ops) {
  AddBlockOps(ops);
  AddDiagonalOps(ops);
  AddFakeQuantizationOps(ops);
  AddFillOps(ops);
  AddGatherOps(ops);
  AddJoiningOps(ops);
  AddPaddingOps(ops);
  AddPartitionOps(ops);
  AddPermutationOps(ops);
  AddRaggedOps(ops);
  AddScatterOps(ops);
  AddShapeOps(ops);
  AddSliceOps(ops);
  AddUniqueOps(ops);
}

}  // namespace berth
