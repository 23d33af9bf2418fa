#include "core/frontends/tensorflow/ops/sparse/entries.h"

#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {

SparseValue SparseValue::Taken(const Value& positions) const {
  return {Take(indices, positions), Take(values, positions), shape};
}

absl::StatusOr<Value> IndicesInput(OpContext& op, int i) {
  const Value indices = op.input(i);
  BERTH_REQUIRE(IsInteger(indices.dtype()) && indices.rank() == 2 && indices.dim(1) > 0 &&
                    indices.dim(1) <= kMaxRank,
                "Input indices should be a matrix of integers with 1 to ", kMaxRank,
                " columns, but input ", i, " is ", indices.Describe());
  return Cast(indices, DType::kInt64);
}

absl::StatusOr<SparseValue> SparseInput(OpContext& op, int first, int stride) {
  BERTH_ASSIGN_OR_RETURN(const Value indices, IndicesInput(op, first));
  const Value values = op.input(first + stride);
  const Value shape = op.input(first + 2 * stride);
  BERTH_REQUIRE(values.shape() == Shape({indices.dim(0)}), "the indices are ", indices.Describe(),
                ", so the values must be a vector of ", indices.dim(0), ", but are ",
                values.Describe());
  BERTH_REQUIRE(IsInteger(shape.dtype()) && shape.shape() == Shape({indices.dim(1)}),
                "the indices are ", indices.Describe(), ", so the shape must be a vector of ",
                indices.dim(1), " integers, but is ", shape.Describe());
  return SparseValue{indices, values, Cast(shape, DType::kInt64)};
}

SparseValue Chain(absl::Span<const SparseValue> parts, const Value& shape) {
  std::vector<Value> indices;
  std::vector<Value> values;
  for (const SparseValue& part : parts) {
    indices.push_back(part.indices);
    values.push_back(part.values);
  }
  return {Concat(indices, 0), Concat(values, 0), shape};
}

Value OrderKeys(const Value& indices) {
  Value keys = indices.builder().Zeros(DType::kInt64, {indices.dim(0)});
  if (indices.elements() == 0) return keys;
  const Value offsets = indices - ReduceOver(Combiner::kMin, indices, {0});
  const Value sizes = ReduceOver(Combiner::kMax, offsets, {0}) + 1;
  if (indices.dim(1) > 1) {
    RequireAll(ReduceOver(Combiner::kProduct, Cast(sizes, DType::kFloat64), {0}) < 0x1p63,
               "the indices of a sparse tensor may span at most 2^63 elements");
  }
  for (int64_t axis = 0; axis < indices.dim(1); ++axis) {
    keys = keys * Pick(sizes, 0, axis) + Pick(offsets, 1, axis);
  }
  return keys;
}

Value CheckedKeys(OpContext& op, const Value& indices, const Shape& shape) {
  Value keys = op.builder().Zeros(DType::kInt64, {indices.dim(0)});
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Value column = Pick(indices, 1, axis);
    keys = keys * shape[axis] + column;
    if (op.scope().ignore_bad_indices) {
      keys = Select((column >= 0) & (column < shape[axis]) & (keys >= 0), keys, -1);
      continue;
    }
    RequireInRange(column, 0, shape[axis], [axis, shape](int64_t entry, int64_t index) {
      return InvalidArgument("A sparse tensor has an invalid index: indices[", entry,
                             "] = ", PartialIndexString(std::ssize(shape), axis, index, ","),
                             " is out of bounds: need 0 <= index < ", ShapeString(shape));
    });
  }
  return keys;
}

Value OrderOf(const Value& keys) {
  return SortLastAxis(keys, /*descending=*/false, keys.dim(0)).positions;
}

Runs::Runs(const Value& keys) {
  const Sorted sorted = SortLastAxis(keys, /*descending=*/false, keys.dim(0));
  const Value place = Iota(keys.builder(), DType::kInt64, keys.shape());
  order = sorted.positions;
  starts = Equal(place, 0) | NotEqual(sorted.values, Take(sorted.values, place - 1));
  ids = Accumulate(Combiner::kSum, Cast(starts, DType::kInt64), 0) - 1;
}

Value Runs::Combined(Combiner combiner, const Value& ordered) const {
  return Take(CombineSegments(combiner, ordered, ids, ids.dim(0)), ids);
}

Value Locate(const Value& indices, const Value& wanted) {
  const int64_t count = indices.dim(0);
  const Value all = OrderKeys(Concat({indices, wanted}, 0));
  const Value keys = Narrow(all, 0, count, wanted.dim(0));
  const Sorted sorted = SortLastAxis(Narrow(all, 0, 0, count), /*descending=*/false, count);
  const Value place =
      Flatten(SearchSorted(ExpandDims(sorted.values, 0), ExpandDims(keys, 0), Side::kBeforeEqual));
  return Select((place < count) & Equal(Take(sorted.values, place), keys),
                Take(sorted.positions, place), -1);
}

}  // namespace berth
