#pragma once

#include "core/ops/op_table.h"

// The parts of AddMathOps, one for each file.

namespace berth {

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

}  // namespace berth
