#include "core/ops/math/math_ops.h"

#include "core/ops/math/groups.h"

namespace berth {

void AddMathOps(OpTable& ops) {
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
}

}  // namespace berth
