// Ops that combine the entries of sparse tensors with each other.

#include "absl/algorithm/container.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/sparse/entries.h"
#include "core/frontends/tensorflow/ops/sparse/sparse_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// The entries of the two operands in order. Those in one place hold their combination.
struct Union {
  SparseValue entries;
  Value first;  // Whether an entry is the first in its place.
  Value alone;  // Whether it is the only one.
  Value shapes_agree;
};

absl::StatusOr<Union> Unite(OpContext& op, Combiner combiner) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue a, SparseInput(op, 0));
  BERTH_ASSIGN_OR_RETURN(const SparseValue b, SparseInput(op, 3));
  BERTH_REQUIRE(a.rank() == b.rank(), "Operands do not have the same ranks: ", a.rank(), " and ",
                b.rank());
  const SparseValue both = Chain({a, b}, a.shape);
  const Runs runs(OrderKeys(both.indices));
  SparseValue entries = both.Taken(runs.order);
  entries.values = runs.Combined(combiner, entries.values);
  const Value alone = Equal(Take(SegmentSizes(runs.ids, both.count()), runs.ids), 1);
  return Union{entries, runs.starts, alone, Equal(a.shape, b.shape)};
}

absl::StatusOr<SparseValue> Keep(const Union& all, const Value& wanted) {
  BERTH_ASSIGN_OR_RETURN(const Value kept, TruePositions(wanted));
  RequireAll(all.shapes_agree, "Operands' shapes do not match");
  return all.entries.Taken(kept);
}

absl::Status AddEntries(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Union all, Unite(op, Combiner::kSum));
  const Value threshold = op.input(6);
  BERTH_RETURN_IF_ERROR(RequireRank(threshold, 0, "thresh"));
  const Value large = Abs(all.entries.values) >= threshold;
  BERTH_ASSIGN_OR_RETURN(const SparseValue sum, Keep(all, all.first & (all.alone | large)));
  return op.Return(sum.Parts());
}

absl::Status AddGradient(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value a, IndicesInput(op, 1));
  BERTH_ASSIGN_OR_RETURN(const Value b, IndicesInput(op, 2));
  BERTH_ASSIGN_OR_RETURN(const Value sum, IndicesInput(op, 3));
  const Value both = Take(op.input(0), Locate(sum, Concat({a, b}, 0)));
  return op.Return({Narrow(both, 0, 0, a.dim(0)), Narrow(both, 0, a.dim(0), b.dim(0))});
}

template <Combiner kCombiner, ScalarOp kOp>
absl::Status Extreme(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(Union all, Unite(op, kCombiner));
  Value& values = all.entries.values;
  values = Select(all.alone, Binary(kOp, values, op.builder().Zeros(values.dtype(), {})), values);
  BERTH_ASSIGN_OR_RETURN(const SparseValue result, Keep(all, all.first));
  return op.Return({result.indices, result.values});
}

// The operand of a reduction, with the reduced axes dropped or squashed to size 1.
absl::StatusOr<SparseValue> Projected(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue x, SparseInput(op, 0));
  BERTH_RETURN_IF_ERROR(RequireNumeric(x.values, "the values"));
  BERTH_ASSIGN_OR_RETURN(const Dims axes, KnownAxes(op, 3, x.rank()));
  Dims sources;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool reduced = absl::c_linear_search(axes, axis);
    if (!reduced || op.Bool("keep_dims", false)) sources.push_back(reduced ? -1 : axis);
  }
  const Value columns = op.builder().Integers(DType::kInt64, sources);
  return SparseValue{Take(x.indices, columns, 1), x.values,
                     Select(columns < 0, 1, Take(x.shape, columns))};
}

template <Combiner kCombiner>
absl::Status ReduceToDense(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue x, Projected(op));
  BERTH_ASSIGN_OR_RETURN(const HostTensor sizes, op.builder().Known(x.shape));
  const Shape shape = sizes.ToIntegers();
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  const Value keys = CheckedKeys(op, x.indices, shape);
  Value result = CombineSegments(kCombiner, x.values, keys, NumElements(shape));
  if (kCombiner != Combiner::kSum) {
    const Value zeros = op.builder().Zeros(result.dtype(), result.shape());
    result = ScatterRows(zeros, keys, Take(result, keys), Combiner::kReplace);
  }
  return op.Return(Reshape(result, shape));
}

template <Combiner kCombiner>
absl::Status ReduceToSparse(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue x, Projected(op));
  const Runs runs(OrderKeys(x.indices));
  SparseValue ordered = x.Taken(runs.order);
  ordered.values = runs.Combined(kCombiner, ordered.values);
  BERTH_ASSIGN_OR_RETURN(const Value firsts, TruePositions(runs.starts));
  return op.Return(ordered.Taken(firsts).Parts());
}

// The results come in the order of the entries' places, whatever the order of the operand.
absl::Status Softmax(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const SparseValue given, SparseInput(op, 0));
  BERTH_REQUIRE(given.rank() >= 2, "Input should have rank >= 2, but has rank ", given.rank());
  const SparseValue x = given.Taken(OrderOf(OrderKeys(given.indices)));
  const Runs rows(OrderKeys(Narrow(x.indices, 1, 0, x.rank() - 1)));
  const Value logits = Widen(x.values);
  const Value weights = Exp(logits - rows.Combined(Combiner::kMax, logits));
  return op.Return(Cast(weights / rows.Combined(Combiner::kSum, weights), x.values.dtype()));
}

}  // namespace

void AddSparseArithmeticOps(OpTable& ops) {
  constexpr std::string_view kEntries = "output_indices output_values";
  constexpr std::string_view kTensor = "output_indices output_values output_shape";
  ops.Add("SparseAdd", 7, AddEntries).Outputs("sum_indices sum_values sum_shape");
  ops.Add("SparseAddGrad", 4, AddGradient).Outputs("a_val_grad b_val_grad");
  ops.Add("SparseSparseMaximum", 6, Extreme<Combiner::kMax, ScalarOp::kMax>).Outputs(kEntries);
  ops.Add("SparseSparseMinimum", 6, Extreme<Combiner::kMin, ScalarOp::kMin>).Outputs(kEntries);
  ops.Add("SparseReduceSum", 4, ReduceToDense<Combiner::kSum>);
  ops.Add("SparseReduceMax", 4, ReduceToDense<Combiner::kMax>);
  ops.Add("SparseReduceSumSparse", 4, ReduceToSparse<Combiner::kSum>).Outputs(kTensor);
  ops.Add("SparseReduceMaxSparse", 4, ReduceToSparse<Combiner::kMax>).Outputs(kTensor);
  ops.Add("SparseSoftmax", 3, Softmax);
}

}  // namespace berth
