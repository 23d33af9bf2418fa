#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddUnaryOps(OpTable& ops);
void AddBinaryOps(OpTable& ops);
void AddComparisonOps(OpTable& ops);
void AddSpecialFunctionOps(OpTable& ops);
void AddReductionOps(OpTable& ops);
void AddRunningOps(OpTable& ops);
void AddSegmentOps(OpTable& ops);
void AddHistogramOps(OpTable& ops);
void AddOrderingOps(OpTable& ops);
void AddProductOps(OpTable& ops);
void AddEinsumOp(OpTable& ops);
void AddFourierOps(OpTable& ops);

// Elementwise functions, reductions, segments, ordering and matrix products.
inline void AddMathOps(OpTable& ops) {
  AddUnaryOps(ops);
  AddBinaryOps(ops);
  AddComparisonOps(ops);
  AddSpecialFunctionOps(ops);
  AddReductionOps(ops);
  AddRunningOps(ops);
  AddSegmentOps(ops);
  AddHistogramOps(ops);
  AddOrderingOps(ops);
  AddProductOps(ops);
  AddEinsumOp(ops);
  AddFourierOps(ops);
}

}  // namespace berth
