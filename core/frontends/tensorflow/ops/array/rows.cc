#include "core/frontends/tensorflow/ops/array/rows.h"

#include <vector>

#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

Value MergeFirstAxes(const Value& x, int axes) {
  if (axes > x.rank()) return x.builder().Invalid();  // Only after an error.
  const int64_t rows = NumElements(SizesBefore(x.shape(), axes));
  return Reshape(x, JoinShapes({{rows}, SizesFrom(x.shape(), axes)}));
}

void CheckCoordinate(const Value& coordinate, int axis, int64_t depth, const Shape& shape,
                     IndexUse use) {
  const auto explain = [=, positions = coordinate.shape()](int64_t position, int64_t value) {
    return InvalidArgument("indices", PositionString(position, positions), " = ",
                           PartialIndexString(depth, axis, value, ", "), " does not index into ",
                           use == IndexUse::kToRead ? "param " : "", "shape ", ShapeString(shape));
  };
  RequireInRange(coordinate, 0, shape[axis], explain);
}

}  // namespace

Shape JoinShapes(std::initializer_list<absl::Span<const int64_t>> parts) {
  Shape shape;
  for (const absl::Span<const int64_t> part : parts) {
    shape.insert(shape.end(), part.begin(), part.end());
  }
  return shape;
}

Shape SizesBefore(const Shape& shape, int64_t axis) {
  return {shape.begin(), shape.begin() + axis};
}

Shape SizesFrom(const Shape& shape, int64_t axis) { return {shape.begin() + axis, shape.end()}; }

Rows RowsAt(absl::Span<const Value> coordinates, const Shape& shape) {
  Value numbers = coordinates[0];
  for (size_t axis = 1; axis < coordinates.size(); ++axis) {
    numbers = numbers * shape[axis] + coordinates[axis];
  }
  return {numbers, static_cast<int>(coordinates.size())};
}

absl::StatusOr<Rows> RowsAtIndices(OpContext& op, const Value& indices, const Shape& shape,
                                   IndexUse use) {
  BERTH_REQUIRE(IsInteger(indices.dtype()) && indices.rank() >= 1,
                "indices must be at least a vector of integers, but are ", indices.Describe());
  const int64_t depth = indices.dim(-1);
  BERTH_REQUIRE(depth <= std::ssize(shape),
                "index innermost dimension length must be <= params rank; saw: ", depth, " vs. ",
                shape.size());
  Builder& builder = op.builder();
  const int last = indices.rank() - 1;
  if (depth == 0) return Rows{builder.Zeros(DType::kInt64, SizesBefore(indices.shape(), last)), 0};

  const bool ignore =
      op.scope().ignore_bad_indices || op.String("bad_indices_policy", "") == "IGNORE";
  BERTH_REQUIRE(ignore || indices.elements() == 0 || NumElements(SizesBefore(shape, depth)) > 0,
                use == IndexUse::kToRead ? "Requested more than 0 entries, but params is empty. "
                                         : "Indices and updates specified for empty output. ",
                "Its shape is ", ShapeString(shape));
  std::vector<Value> coordinates;
  Value inside = builder.Integer(DType::kBool, 1);
  for (int axis = 0; axis < depth; ++axis) {
    const Value coordinate = Cast(Pick(indices, last, axis), DType::kInt64);
    if (!ignore) CheckCoordinate(coordinate, axis, depth, shape, use);
    inside = inside & (coordinate >= 0) & (coordinate < shape[axis]);
    coordinates.push_back(coordinate);
  }
  Rows rows = RowsAt(coordinates, shape);
  rows.numbers = Select(inside, rows.numbers, -1);
  return rows;
}

Shape ShapeOfRows(const Rows& rows, const Shape& shape) {
  return JoinShapes({rows.numbers.shape(), SizesFrom(shape, rows.axes)});
}

Value ReadRows(const Value& x, const Rows& rows) {
  return Take(MergeFirstAxes(x, rows.axes), rows.numbers);
}

Value CombineRows(const Value& base, const Rows& rows, const Value& updates, Combiner combiner) {
  return Reshape(ScatterRows(MergeFirstAxes(base, rows.axes), rows.numbers, updates, combiner),
                 base.shape());
}

}  // namespace berth
