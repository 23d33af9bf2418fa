#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

template <ScalarOp kComparison>
absl::Status Equality(OpContext& op) {
  const Value x = op.input(0);
  const Value y = op.input(1);
  if (!op.Bool("incompatible_shape_error", true) && !BroadcastShapes(x.shape(), y.shape())) {
    return op.Return(op.builder().Integer(DType::kBool, kComparison == ScalarOp::kNotEqual));
  }
  return op.Return(Binary(kComparison, x, y));
}

// The first version does not broadcast, but a vector chooses whole rows.
absl::Status SelectRows(OpContext& op) {
  const Value condition = op.input(0);
  const Value x = op.input(1);
  const Value y = op.input(2);
  BERTH_REQUIRE(x.shape() == y.shape(),
                "'then' and 'else' must have the same size, but received: ", ShapeString(x.shape()),
                " vs. ", ShapeString(y.shape()));
  const bool by_rows = condition.rank() == 1 && x.rank() > 1 && condition.dim(0) == x.dim(0);
  BERTH_REQUIRE(condition.rank() == 0 || by_rows || condition.shape() == x.shape(),
                "the condition must be a scalar, a vector with an element for each row of 'then', "
                "or of its shape, but received: ",
                ShapeString(condition.shape()), " vs. ", ShapeString(x.shape()));
  return op.Return(Select(PadRank(condition, x.rank()), x, y));
}

absl::Status ClipByValue(OpContext& op) {
  const Value x = op.input(0);
  const Value low = op.input(1);
  const Value high = op.input(2);
  for (const Value& bound : {low, high}) {
    BERTH_REQUIRE(bound.rank() == 0 || bound.shape() == x.shape(),
                  "clip_value_min and clip_value_max must be scalars or have the input's shape ",
                  ShapeString(x.shape()), ", but one is ", bound.Describe());
  }
  return op.Return(Max(Min(x, high), low));
}

// Eight comparisons a byte, the first in its highest bit.
absl::Status CompareAndBitpack(OpContext& op) {
  const Value x = op.input(0);
  BERTH_REQUIRE(op.input(1).rank() == 0, "Compare must be a scalar, but is ",
                op.input(1).Describe());
  BERTH_REQUIRE(x.rank() > 0, "Input should be at least a vector, but saw a scalar.");
  BERTH_REQUIRE(x.dim(-1) % 8 == 0, "Inner dimension of input should be divisible by 8, but saw ",
                x.Describe());
  Shape shape = x.shape();
  shape.back() /= 8;
  shape.push_back(8);
  const Value bits = Reshape(x.dtype() == DType::kBool ? x : x > op.input(1), shape);
  const Value weights =
      op.builder().Constant(HostTensor::Of<int32_t>({8}, {128, 64, 32, 16, 8, 4, 2, 1}));
  return op.Return(Cast(Sum(Select(bits, weights, 0), {x.rank()}), DType::kUint8));
}

}  // namespace

void AddComparisonOps(OpTable& ops) {
  ops.Add("Equal", 2, Equality<ScalarOp::kEqual>);
  ops.Add("NotEqual", 2, Equality<ScalarOp::kNotEqual>);
  ops.Add("Less", 2, [](OpContext& op) { return op.Return(op.input(0) < op.input(1)); });
  ops.Add("LessEqual", 2, [](OpContext& op) { return op.Return(op.input(0) <= op.input(1)); });
  ops.Add("Greater", 2, [](OpContext& op) { return op.Return(op.input(0) > op.input(1)); });
  ops.Add("GreaterEqual", 2, [](OpContext& op) { return op.Return(op.input(0) >= op.input(1)); });
  ops.Add("ApproximateEqual", 2, [](OpContext& op) {
    return op.Return(Abs(op.input(0) - op.input(1)) < op.Float("tolerance", 1e-5F));
  });
  ops.Add("CompareAndBitpack", 2, CompareAndBitpack);
  ops.Add("Select", 3, SelectRows);
  ops.Add("SelectV2", 3,
          [](OpContext& op) { return op.Return(Select(op.input(0), op.input(1), op.input(2))); });
  ops.Add("ClipByValue", 3, ClipByValue);
}

}  // namespace berth
