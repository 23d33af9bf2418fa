// Ops that look up slices by index, or convert between indices and positions.

#include <algorithm>
#include <vector>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/object_stacks.h"
#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"
#include "core/ir/builder/padding.h"

namespace berth {
namespace {

// Each position of the first `batch_axes` axes has indices of its own.
Value TakeInBatches(const Value& params, const Value& indices, int64_t axis, int64_t batch_axes) {
  const Shape outer = SizesBefore(params.shape(), axis);
  const Shape own = SizesFrom(indices.shape(), batch_axes);
  const Value index =
      Reshape(Cast(indices, DType::kInt64),
              JoinShapes({SizesBefore(outer, batch_axes), Shape(axis - batch_axes, 1), own}));
  const Value block = Reshape(Iota(params.builder(), DType::kInt64, {NumElements(outer)}),
                              JoinShapes({outer, Shape(own.size(), 1)}));
  const int64_t size = params.dim(axis);
  const Value numbers = Select((index >= 0) & (index < size), block * size + index, -1);
  return ReadRows(params, {numbers, static_cast<int>(axis) + 1});
}

// Without an `axis`, the one after the batch axes is indexed.
absl::Status ReturnGathered(OpContext& op, const Value& params, std::optional<int64_t> axis) {
  const Value indices = IntegerInput(op, 1);
  BERTH_REQUIRE(params.rank() >= 1, "params must be at least 1 dimensional");
  int64_t batch_axes = op.Int("batch_dims", 0);
  BERTH_REQUIRE(batch_axes >= -indices.rank() && batch_axes <= indices.rank(),
                "Expected batch_dims in the range [", -indices.rank(), ", ", indices.rank(),
                "], but got ", batch_axes);
  if (batch_axes < 0) batch_axes += indices.rank();
  BERTH_ASSIGN_OR_RETURN(const int64_t along,
                         NormalizeAxis(axis.value_or(batch_axes), params.rank()));
  BERTH_REQUIRE(batch_axes <= along, "batch_dims (", batch_axes,
                ") must be less than or equal to axis (", along, ")");
  BERTH_REQUIRE(SizesBefore(params.shape(), batch_axes) == SizesBefore(indices.shape(), batch_axes),
                "params ", ShapeString(params.shape()), " and indices ",
                ShapeString(indices.shape()), " must agree in their first ", batch_axes, " sizes");
  op.CheckIndices(indices, params.dim(along));
  return op.Return(batch_axes == 0 ? Take(params, indices, along)
                                   : TakeInBatches(params, indices, along, batch_axes));
}

absl::Status LowerGatherV2(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, op.KnownInteger(2));
  return IsObjectInput(op, 0) ? PickObject(op, axis) : ReturnGathered(op, op.input(0), axis);
}

absl::Status ReturnGatheredNd(OpContext& op, const Value& params) {
  BERTH_ASSIGN_OR_RETURN(const Rows rows,
                         RowsAtIndices(op, op.input(1), params.shape(), IndexUse::kToRead));
  return op.Return(ReadRows(params, rows));
}

// The coordinates, in a tensor of `shape`, of row-major `positions`. They get a new last axis.
Value Unravel(const Value& positions, const Shape& shape) {
  Builder& builder = positions.builder();
  const Value strides = builder.Integers(DType::kInt64, Layout::Dense(DType::kBool, shape).strides);
  return ExpandDims(Cast(positions, DType::kInt64), positions.rank()) / strides %
         builder.Integers(DType::kInt64, shape);
}

absl::Status LowerWhere(OpContext& op) {
  const Value x = op.input(0);
  if (IsWorthPadding(x.dtype(), {x.elements(), x.rank()}) && !op.builder().ConstantOf(x)) {
    const Value positions = PaddedTruePositions(x);
    if (!positions.valid()) return op.builder().status();
    return op.Return(Unravel(positions, x.shape()).WithRows(*positions.rows()));
  }
  BERTH_ASSIGN_OR_RETURN(const Value positions, TruePositions(Cast(x, DType::kBool)));
  return op.Return(Unravel(positions, x.shape()));
}

absl::Status LowerUnravelIndex(OpContext& op) {
  const Value positions = IntegerInput(op, 0);
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(1));
  op.CheckIndices(positions, NumElements(shape));
  const Value coordinates = MoveAxis(Unravel(positions, shape), positions.rank(), 0);
  return op.Return(Cast(coordinates, positions.dtype()));
}

}  // namespace

void AddGatherOps(OpTable& ops) {
  ops.Add("Gather", 2, [](OpContext& op) {
    return IsObjectInput(op, 0) ? PickObject(op, 0) : ReturnGathered(op, op.input(0), 0);
  });
  ops.Add("GatherV2", 3, LowerGatherV2);
  ops.Add("ResourceGather", 2,
          [](OpContext& op) { return ReturnGathered(op, op.variable(0).Read(), std::nullopt); });
  ops.Add("GatherNd", 2, [](OpContext& op) { return ReturnGatheredNd(op, op.input(0)); });
  ops.Add("ResourceGatherNd", 2,
          [](OpContext& op) { return ReturnGatheredNd(op, op.variable(0).Read()); });
  ops.Add("Where", 1, LowerWhere);
  ops.Add("UnravelIndex", 2, LowerUnravelIndex);
}

}  // namespace berth
