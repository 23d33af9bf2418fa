// Ops that make a tensor out of one or two values.

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/flow/objects.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

absl::Status LowerFill(OpContext& op) {
  const Value value = ElementInput(op, 1);
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(0));
  return op.Return(BroadcastTo(value, shape));
}

absl::Status LowerZerosLike(OpContext& op) {
  const Value x = op.any_input(0);
  if (x.valid() && !x.is_tensor()) return op.Return(ZerosLikeObject(x));
  return op.Return(op.builder().Zeros(x.dtype(), x.shape()));
}

absl::Status LowerOnesLike(OpContext& op) {
  const Value x = op.input(0);
  BERTH_REQUIRE(IsPlainData(x.dtype()), "there is no 1 of type ", x.dtype());
  return op.Return(BroadcastTo(op.builder().Integer(x.dtype(), 1), x.shape()));
}

// Zeros even without `init`, so that nobody sees what the memory held before.
absl::Status LowerEmpty(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(0));
  return op.Return(op.builder().Zeros(op.TypeAttribute("dtype"), shape));
}

absl::Status LowerOneHot(OpContext& op) {
  const Value indices = IntegerInput(op, 0);
  const Value on = ElementInput(op, 2);
  const Value off = ElementInput(op, 3);
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, NormalizeAxis(op.Int("axis", -1), indices.rank() + 1));
  BERTH_ASSIGN_OR_RETURN(const int64_t depth, op.KnownInteger(1));
  BERTH_REQUIRE(depth >= 0, "depth must be non-negative, got: ", depth);
  Shape along(indices.rank() + 1, 1);
  along[axis] = depth;
  const Value classes = Iota(op.builder(), DType::kInt64, along, axis);
  return op.Return(Select(Equal(ExpandDims(Cast(indices, DType::kInt64), axis), classes), on, off));
}

}  // namespace

void AddFillOps(OpTable& ops) {
  ops.Add("Fill", 2, LowerFill);
  ops.Add("ZerosLike", 1, LowerZerosLike);
  ops.Add("OnesLike", 1, LowerOnesLike);
  ops.Add("Empty", 1, LowerEmpty);
  ops.Add("OneHot", 4, LowerOneHot);
}

}  // namespace berth
