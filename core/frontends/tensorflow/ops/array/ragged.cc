// Ops on ragged tensors. Row i of a level holds the items splits[i] to splits[i + 1] of the next
// level, and the last level's items are the values.

#include <algorithm>
#include <string>
#include <vector>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr DType kIndex = DType::kInt64;

Value Count(Builder& builder, int64_t end) { return Iota(builder, kIndex, {end}); }

int64_t RowCount(const Value& splits) { return splits.dim(0) - 1; }

Value LengthsOf(const Value& splits) {
  return Narrow(splits, 0, 1, RowCount(splits)) - Narrow(splits, 0, 0, RowCount(splits));
}

Value SplitsOf(const Value& lengths) {
  return Concat({lengths.builder().Zeros(kIndex, {1}), Accumulate(Combiner::kSum, lengths, 0)}, 0);
}

Value LongestRow(const Value& splits) {
  return Max(ReduceOver(Combiner::kMax, LengthsOf(splits), {0}), 0);
}

// How often each of 0 to `end` - 1 occurs.
Value Histogram(const Value& numbers, int64_t end) {
  Builder& builder = numbers.builder();
  return ScatterRows(builder.Zeros(kIndex, {end}), numbers, builder.Integer(kIndex, 1),
                     Combiner::kSum);
}

// For each of the `items`, its row.
Value RowOfEach(const Value& splits, int64_t items) {
  return Accumulate(Combiner::kSum, Histogram(Narrow(splits, 0, 1, RowCount(splits)), items), 0);
}

absl::StatusOr<int64_t> KnownSize(const Value& size) {
  BERTH_ASSIGN_OR_RETURN(const HostTensor known, size.builder().Known(size));
  BERTH_RETURN_IF_ERROR(ValidateShape({known.IntegerAt(0)}));
  return known.IntegerAt(0);
}

absl::StatusOr<Value> SplitsInput(OpContext& op, int i) {
  const Value splits = IntegerInput(op, i);
  BERTH_REQUIRE(splits.rank() == 1 && splits.dim(0) > 0,
                "Ragged splits must be a vector that is not empty, but input ", i, " is ",
                splits.Describe());
  return Cast(splits, kIndex);
}

void CheckSplits(const Value& splits, int64_t items) {
  RequireAll(LengthsOf(splits) >= 0, "Ragged splits must be sorted");
  RequireInRange(splits, 0, items + 1, [items](int64_t, int64_t split) {
    return InvalidArgument("Ragged splits must not point past values: ", split, " is not in [0, ",
                           items, "]");
  });
}

// A level whose rows have given lengths.
struct Level {
  Value splits;
  Value rows;     // For each item, its row,
  Value offsets;  // and its position in that row.
};

absl::StatusOr<Level> LevelOf(const Value& lengths) {
  const Value splits = SplitsOf(lengths);
  BERTH_ASSIGN_OR_RETURN(const int64_t items, KnownSize(Pick(splits, 0, RowCount(splits))));
  const Value rows = RowOfEach(splits, items);
  return Level{splits, rows, Count(lengths.builder(), items) - Take(splits, rows)};
}

absl::Status LowerRaggedRange(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const DType splits_type, IndexTypeAttribute(op, "Tsplits", kIndex));
  const Value steps = Flatten(Cast(op.input(1) - op.input(0), DType::kFloat64) /
                              Cast(op.input(2), DType::kFloat64));
  const Value starts = BroadcastTo(op.input(0), steps.shape());
  const Value deltas = BroadcastTo(op.input(2), steps.shape());
  const Value lengths = Cast(Unary(ScalarOp::kCeil, Min(steps, kMaxElements)), kIndex);
  BERTH_ASSIGN_OR_RETURN(const Level level, LevelOf(Select(Equal(deltas, 0), 0, Max(lengths, 0))));
  RequireAll(NotEqual(deltas, 0), "Requires delta != 0");
  return op.Return(
      {Cast(level.splits, splits_type),
       Take(starts, level.rows) + Cast(level.offsets, starts.dtype()) * Take(deltas, level.rows)});
}

absl::Status LowerRaggedGather(OpContext& op) {
  const int levels = op.input_count() - 2;
  BERTH_REQUIRE(levels >= 1 && levels <= kMaxRank, "params must have 1 to 32 ragged axes");
  const Value values = op.input(levels);
  const Value indices = IntegerInput(op, levels + 1);
  std::vector<Value> results;
  for (int axis = 1; axis < indices.rank(); ++axis) {
    const int64_t rows = NumElements(SizesBefore(indices.shape(), axis));
    results.push_back(Count(op.builder(), rows + 1) * indices.dim(axis));
  }
  Value rows = Cast(Flatten(indices), kIndex);
  for (int i = 0; i < levels; ++i) {
    BERTH_ASSIGN_OR_RETURN(const Value splits, SplitsInput(op, i));
    BERTH_ASSIGN_OR_RETURN(const Level level, LevelOf(Max(Take(LengthsOf(splits), rows), 0)));
    rows = Take(Take(splits, rows), level.rows) + level.offsets;
    results.push_back(level.splits);
  }
  op.CheckIndices(indices, RowCount(op.input(0)));
  for (int i = 0; i < levels; ++i) {
    CheckSplits(op.input(i), i + 1 < levels ? RowCount(op.input(i + 1)) : values.dim(0));
  }
  if (indices.rank() == 0) results.erase(results.begin());
  for (Value& splits : results) splits = Cast(splits, op.input(0).dtype());
  results.push_back(Take(values, rows));
  return op.Return(results);
}

absl::Status LowerRaggedTensorToSparse(OpContext& op) {
  Builder& builder = op.builder();
  const int levels = op.input_count() - 1;
  const Value values = op.input(levels);
  BERTH_REQUIRE(levels >= 1 && levels <= kMaxRank && values.rank() >= 1,
                "a ragged tensor has 1 to 32 ragged axes, and values that are at least a vector");
  // Both lists grow from the last axis to the first.
  std::vector<Value> coordinates;
  std::vector<Value> sizes;
  Value position = Count(builder, values.elements());
  for (int axis = values.rank() - 1; axis > 0; --axis) {
    coordinates.push_back(position % values.dim(axis));
    sizes.push_back(builder.Integer(kIndex, values.dim(axis)));
    position = position / values.dim(axis);
  }
  int64_t items = values.dim(0);
  for (int i = levels - 1; i >= 0; --i) {
    BERTH_ASSIGN_OR_RETURN(const Value splits, SplitsInput(op, i));
    CheckSplits(splits, items);
    RequireAll(Equal(Pick(splits, 0, 0), 0) & Equal(Pick(splits, 0, RowCount(splits)), items),
               "Ragged splits must start with 0, and end with the number of values");
    const Value row = Take(RowOfEach(splits, items), position);
    coordinates.push_back(position - Take(splits, row));
    sizes.push_back(LongestRow(splits));
    position = row;
    items = RowCount(splits);
  }
  coordinates.push_back(position);
  sizes.push_back(builder.Integer(kIndex, items));
  return op.Return(
      {Reverse(Stack(coordinates, 1), 1), Flatten(values), Reverse(Stack(sizes, 0), 0)});
}

// The splits of each level of RaggedTensorToTensor, whose inputs may also give each item's row.
absl::StatusOr<std::vector<Value>> PartitionInputs(OpContext& op) {
  std::vector<Value> levels;
  std::optional<int64_t> rows;
  int i = 3;
  for (const std::string& kind : op.Strings("row_partition_types")) {
    const Value partition = IntegerInput(op, i);
    if (kind == "FIRST_DIM_SIZE") {
      BERTH_ASSIGN_OR_RETURN(rows, op.KnownInteger(i));
    } else if (kind == "VALUE_ROWIDS" && rows) {
      levels.push_back(SplitsOf(Histogram(partition, *rows)));
      rows = partition.elements();
    } else {
      BERTH_REQUIRE(kind == "ROW_SPLITS", "cannot use a partition of type \"", kind, "\" here");
      BERTH_ASSIGN_OR_RETURN(levels.emplace_back(), SplitsInput(op, i));
      rows.reset();
    }
    ++i;
  }
  BERTH_REQUIRE(!levels.empty() && levels.size() < kMaxRank, "there must be 1 to 31 partitions");
  return levels;
}

absl::Status LowerRaggedTensorToTensor(OpContext& op) {
  const Value values = op.input(1);
  const Value fill = op.input(2);
  BERTH_ASSIGN_OR_RETURN(const std::vector<Value> levels, PartitionInputs(op));
  BERTH_ASSIGN_OR_RETURN(Shape shape, op.KnownIntegers(0));
  const int64_t outer_axes = std::ssize(levels) + 1;
  if (op.input(0).rank() == 0) shape.assign(outer_axes + values.rank() - 1, -1);
  BERTH_REQUIRE(values.rank() > 0 && std::ssize(shape) > std::ssize(levels) &&
                    PartialShape{SizesFrom(shape, outer_axes)}.Admits(SizesFrom(values.shape(), 1)),
                "shape ", ShapeString(shape), " does not suit ", levels.size(),
                " ragged axes over ", values.Describe());

  // The item that each cell of the result shows, or -1.
  Value items = Count(op.builder(), shape[0] < 0 ? RowCount(levels[0]) : shape[0]);
  for (int64_t axis = 1; axis < outer_axes; ++axis) {
    const Value& splits = levels[axis - 1];
    if (shape[axis] < 0) {
      BERTH_ASSIGN_OR_RETURN(shape[axis], KnownSize(LongestRow(splits)));
    }
    const Value rows = ExpandDims(items, axis);
    const Value offsets = Count(op.builder(), shape[axis]);
    items = Select(offsets < Take(LengthsOf(splits), rows), Take(splits, rows) + offsets, -1);
  }
  const Value present =
      Reshape(items >= 0, JoinShapes({items.shape(), Shape(values.rank() - 1, 1)}));
  return op.Return(Select(present, Take(values, items), fill));
}

}  // namespace

void AddRaggedOps(OpTable& ops) {
  ops.Add("RaggedRange", 3, LowerRaggedRange).Outputs("rt_nested_splits rt_dense_values");
  ops.Add("RaggedGather", kVariadic, LowerRaggedGather)
      .Outputs("output_nested_splits*OUTPUT_RAGGED_RANK output_dense_values");
  ops.Add("RaggedTensorToSparse", kVariadic, LowerRaggedTensorToSparse)
      .Outputs("sparse_indices sparse_values sparse_dense_shape");
  ops.Add("RaggedTensorToTensor", kVariadic, LowerRaggedTensorToTensor);
}

}  // namespace berth
