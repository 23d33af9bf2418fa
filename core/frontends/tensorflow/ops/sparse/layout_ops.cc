// Ops that move the entries of sparse tensors.

#include <vector>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/sparse/entries.h"
#include "core/frontends/tensorflow/ops/sparse/sparse_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

SparseValue Reordered(const SparseValue& x) { return x.Taken(OrderOf(OrderKeys(x.indices))); }

Value Product(const Value& sizes) { return ReduceOver(Combiner::kProduct, sizes, {0}); }

Value StridesOf(const Value& shape) {
  return Reverse(Accumulate(Combiner::kProduct, Reverse(shape, 0), 0), 0) / shape;
}

// A vector with an element for each axis of `x`, true at `axis`.
Value IsAxis(const SparseValue& x, int64_t axis) {
  return Equal(Iota(x.shape.builder(), DType::kInt64, {x.rank()}), axis);
}

absl::Status Reorder(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue x, SparseInput(op, 0));
  const SparseValue ordered = Reordered(x);
  return op.Return({ordered.indices, ordered.values});
}

absl::Status ReshapeEntries(OpContext& op) {
  const Value indices = op.input(0);
  const Value old_shape = op.input(1);
  const Value wanted = op.input(2);
  BERTH_RETURN_IF_ERROR(RequireRank(indices, 2, "input_indices"));
  BERTH_RETURN_IF_ERROR(RequireRank(wanted, 1, "new_shape"));
  BERTH_REQUIRE(old_shape.shape() == Shape({indices.dim(1)}), "input_shape is ",
                old_shape.Describe(), ", but must have an element for each column of ",
                indices.Describe());
  const Value open = Equal(wanted, -1);
  const Value shape = Select(open, Product(old_shape) / Product(Abs(wanted)), wanted);
  RequireAll((wanted >= -1) & (Sum(Cast(open, DType::kInt32), {0}) <= 1),
             "only one output dimension may be -1, and no other may be negative");
  const Value count = Product(old_shape);
  RequireInRange(Select(Equal(Product(shape), count), -1, Abs(count)), INT64_MIN, 0,
                 [](int64_t, int64_t values) {
                   return InvalidArgument(
                       "Input to reshape is a tensor with ", values,
                       " dense values, but the requested shape has another number of them");
                 });
  const Value keys = Sum(indices * StridesOf(old_shape), {1}, /*keep_dims=*/true);
  return op.Return({keys / StridesOf(shape) % shape, shape});
}

absl::Status ConcatEntries(OpContext& op) {
  const int count = op.input_count() / 3;
  BERTH_ASSIGN_OR_RETURN(const SparseValue first, SparseInput(op, 0, count));
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, NormalizeAxis(op.Int("concat_dim"), first.rank()));
  const Value along = IsAxis(first, axis);
  std::vector<SparseValue> parts = {first};
  Value shape = first.shape;
  for (int i = 1; i < count; ++i) {
    BERTH_ASSIGN_OR_RETURN(SparseValue part, SparseInput(op, i, count));
    BERTH_REQUIRE(part.rank() == first.rank(), "Ranks of all input tensors must match: expected ",
                  first.rank(), " but got ", part.rank(), " at position ", i);
    RequireAll(along | Equal(part.shape, shape),
               absl::StrCat("Input shapes must match outside axis ", axis, ", but input ", i,
                            " differs from input 0"));
    part.indices = part.indices + Select(along, shape, 0);
    shape = shape + Select(along, part.shape, 0);
    parts.push_back(part);
  }
  return op.Return(Reordered(Chain(parts, shape)).Parts());
}

absl::Status SliceEntries(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue x, SparseInput(op, 0));
  const Value start = op.input(3);
  const Value size = op.input(4);
  BERTH_REQUIRE(start.shape() == x.shape.shape() && size.shape() == x.shape.shape(),
                "start and size must be vectors of ", x.rank(), ", but are ", start.Describe(),
                " and ", size.Describe());
  const SparseValue moved{x.indices - start, x.values, Max(Min(size, x.shape - start), 0)};
  const Value inside = (moved.indices >= 0) & (moved.indices < size);
  BERTH_ASSIGN_OR_RETURN(const Value kept, TruePositions(ReduceOver(Combiner::kMin, inside, {1})));
  return op.Return(moved.Taken(kept).Parts());
}

absl::Status SliceGradient(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value input_indices, IndicesInput(op, 1));
  BERTH_ASSIGN_OR_RETURN(const Value output_indices, IndicesInput(op, 3));
  return op.Return(Take(op.input(0), Locate(output_indices, input_indices - op.input(2))));
}

// The first `size % parts` parts are one longer than the others.
absl::Status SplitEntries(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue x, SparseInput(op, 1));
  BERTH_ASSIGN_OR_RETURN(int64_t axis, op.KnownInteger(0));
  BERTH_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
  const int64_t parts = op.output_count() / 3;
  BERTH_REQUIRE(parts > 0, "num_split must be positive");
  const Value size = Pick(x.shape, 0, axis);
  const Value part = Iota(op.builder(), DType::kInt64, {parts + 1});
  const Value starts = part * (size / parts) + Min(part, size % parts);
  const Value places = ExpandDims(Pick(x.indices, 1, axis), 0);
  const Value owner = Flatten(SearchSorted(ExpandDims(starts, 0), places, Side::kAfterEqual)) - 1;
  BERTH_ASSIGN_OR_RETURN(const HostTensor counts, op.builder().Known(SegmentSizes(owner, parts)));
  RequireAll(size >= parts, "Input num_split should be between 1 and the splitting dimension size");
  RequireAll((owner >= 0) & (owner < parts), "an index lies outside the axis that is split");
  const SparseValue grouped = x.Taken(OrderOf(owner));
  const Value along = IsAxis(x, axis);
  std::vector<Value> outputs(3 * parts);
  for (int64_t i = 0, first = 0; i < parts; first += counts.IntegerAt(i++)) {
    const Value start = Pick(starts, 0, i);
    outputs[i] = Narrow(grouped.indices, 0, first, counts.IntegerAt(i)) - Select(along, start, 0);
    outputs[parts + i] = Narrow(grouped.values, 0, first, counts.IntegerAt(i));
    outputs[2 * parts + i] = Select(along, Pick(starts, 0, i + 1) - start, x.shape);
  }
  return op.Return(outputs);
}

// The indices and values of `x` with input 3 in its empty rows, which rows those are, and the new
// places of the old entries.
absl::StatusOr<std::vector<Value>> WithRowsFilled(OpContext& op, const SparseValue& x) {
  const Value fill = op.input(3);
  BERTH_RETURN_IF_ERROR(RequireRank(fill, 0, "default_value"));
  BERTH_ASSIGN_OR_RETURN(const HostTensor rows, op.builder().Known(Narrow(x.shape, 0, 0, 1)));
  BERTH_RETURN_IF_ERROR(ValidateShape(rows.ToIntegers()));
  const Value empty = Equal(SegmentSizes(Pick(x.indices, 1, 0), rows.IntegerAt(0)), 0);
  BERTH_ASSIGN_OR_RETURN(const Value gaps, TruePositions(empty));
  op.CheckIndices(Pick(x.indices, 1, 0), rows.IntegerAt(0));
  const SparseValue added{Select(IsAxis(x, 0), ExpandDims(gaps, 1), 0),
                          BroadcastTo(fill, gaps.shape()), x.shape};
  const SparseValue all = Chain({x, added}, x.shape);
  const Value order = OrderOf(Pick(all.indices, 1, 0));
  const Value places = ScatterRows(order, order, Iota(op.builder(), DType::kInt64, order.shape()),
                                   Combiner::kReplace);
  const SparseValue filled = all.Taken(order);
  return std::vector{filled.indices, filled.values, empty, Narrow(places, 0, 0, x.count())};
}

absl::Status FillEmptyRows(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue x, SparseInput(op, 0));
  BERTH_ASSIGN_OR_RETURN(std::vector<Value> outputs, WithRowsFilled(op, x));
  return op.Return(std::move(outputs));
}

absl::Status FillEmptyRaggedRows(OpContext& op) {
  const Value rows = op.input(0);
  const Value values = op.input(1);
  const Value count = op.input(2);
  BERTH_REQUIRE(rows.dtype() == DType::kInt64 && rows.rank() == 1 && values.shape() == rows.shape(),
                "value_rowids must be an int64 vector as long as values, but they are ",
                rows.Describe(), " and ", values.Describe());
  BERTH_REQUIRE(count.dtype() == DType::kInt64 && count.rank() == 0,
                "nrows must be an int64 scalar, but is ", count.Describe());
  BERTH_ASSIGN_OR_RETURN(std::vector<Value> outputs,
                         WithRowsFilled(op, {ExpandDims(rows, 1), values, Flatten(count)}));
  outputs[0] = Flatten(outputs[0]);
  return op.Return(std::move(outputs));
}

absl::Status FillEmptyRowsGradient(OpContext& op) {
  const Value places = op.input(0);
  const Value gradient = op.input(1);
  BERTH_RETURN_IF_ERROR(RequireRank(places, 1, "reverse_index_map"));
  BERTH_RETURN_IF_ERROR(RequireRank(gradient, 1, "grad_values"));
  op.CheckIndices(places, gradient.dim(0));
  const Value added = Equal(SegmentSizes(places, gradient.dim(0)), 0);
  return op.Return({Take(gradient, places), Sum(Select(added, gradient, 0), {0})});
}

}  // namespace

void AddSparseLayoutOps(OpTable& ops) {
  ops.Add("SparseReorder", 3, Reorder).Outputs("output_indices output_values");
  ops.Add("SparseReshape", 3, ReshapeEntries).Outputs("output_indices output_shape");
  ops.Add("SparseConcat", kVariadic, ConcatEntries)
      .Outputs("output_indices output_values output_shape");
  ops.Add("SparseSlice", 5, SliceEntries).Outputs("output_indices output_values output_shape");
  ops.Add("SparseSliceGrad", 4, SliceGradient);
  ops.Add("SparseSplit", 4, SplitEntries)
      .Outputs("output_indices*num_split output_values*num_split output_shape*num_split");
  ops.Add("SparseFillEmptyRows", 4, FillEmptyRows)
      .Outputs("output_indices output_values empty_row_indicator reverse_index_map");
  ops.Add("SparseFillEmptyRowsGrad", 2, FillEmptyRowsGradient).Outputs("d_values d_default_value");
  ops.Add("RaggedFillEmptyRows", 4, FillEmptyRaggedRows)
      .Outputs("output_value_rowids output_values empty_row_indicator reverse_index_map");
  ops.Add("RaggedFillEmptyRowsGrad", 2, FillEmptyRowsGradient).Outputs("d_values d_default_value");
}

}  // namespace berth
