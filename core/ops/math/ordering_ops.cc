#include "core/builder/algebra.h"
#include "core/builder/elementwise.h"
#include "core/builder/movement.h"
#include "core/ops/math/formulas.h"
#include "core/ops/math/groups.h"
#include "core/ops/math/operands.h"

namespace berth {
namespace {

absl::StatusOr<Sorted> FirstInOrder(const Value& x, bool descending, int64_t k) {
  BERTH_RETURN_IF_ERROR(RequireNumeric(x, "input"));
  BERTH_RETURN_IF_ERROR(RequireMinimumRank(x, 1, "input"));
  BERTH_REQUIRE(k >= 0, "Need k >= 0, got ", k);
  BERTH_REQUIRE(k <= x.dim(-1), "input must have at least k columns. Had ", x.dim(-1), ", needed ",
                k);
  return SortLastAxis(x, descending, k);
}

absl::Status TopK(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const int64_t k, op.KnownInteger(1));
  BERTH_ASSIGN_OR_RETURN(const Sorted top, FirstInOrder(op.input(0), /*descending=*/true, k));
  return op.Return(
      {top.values, Cast(top.positions, op.TypeAttribute("index_type", DType::kInt32))});
}

absl::Status NthElement(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const int64_t n, KnownCount(op, 1, "n"));
  BERTH_ASSIGN_OR_RETURN(const Sorted first, FirstInOrder(x, op.Bool("reverse", false), n + 1));
  return op.Return(Pick(first.values, x.rank() - 1, n));
}

// A row with a prediction that is not finite, or with no such target, gives false.
absl::Status InTopK(OpContext& op, const Value& k) {
  const Value predictions = op.input(0);
  const Value targets = op.input(1);
  BERTH_RETURN_IF_ERROR(RequireRank(predictions, 2, "predictions"));
  BERTH_RETURN_IF_ERROR(RequireRank(k, 0, "k"));
  BERTH_REQUIRE(targets.shape() == Shape({predictions.dim(0)}), "targets is ", targets.Describe(),
                ", but must have an element for each row of ", predictions.Describe());
  const Value is_target =
      Equal(Iota(op.builder(), targets.dtype(), predictions.shape(), 1), ExpandDims(targets, 1));
  const Value score = Sum(Select(is_target, predictions, 0), {1}, /*keep_dims=*/true);
  const Value better = Sum(Cast(predictions > score, DType::kInt64), {1});
  const Value finite = ReduceOver(Combiner::kMin, IsFinite(predictions), {1});
  return op.Return(finite & (targets >= 0) & (targets < predictions.dim(1)) &
                   (better < Cast(k, DType::kInt64)));
}

template <Side kSide>
absl::Status Bound(OpContext& op) {
  const Value sorted = op.input(0);
  const Value values = op.input(1);
  BERTH_RETURN_IF_ERROR(RequireRank(sorted, 2, "sorted_inputs"));
  BERTH_RETURN_IF_ERROR(RequireRank(values, 2, "values"));
  BERTH_REQUIRE(sorted.dim(0) == values.dim(0),
                "Leading dim_size of both tensors must match: ", sorted.dim(0), " vs. ",
                values.dim(0));
  return op.Return(
      Cast(SearchSorted(sorted, values, kSide), op.TypeAttribute("out_type", DType::kInt32)));
}

}  // namespace

void AddOrderingOps(OpTable& ops) {
  ops.Add("TopKV2", 2, TopK).Outputs("values indices");
  ops.Add("NthElement", 2, NthElement);
  ops.Add("InTopK", 2, [](OpContext& op) {
    return InTopK(op, op.builder().Integer(DType::kInt64, op.Int("k")));
  });
  ops.Add("InTopKV2", 3, [](OpContext& op) { return InTopK(op, op.input(2)); });
  ops.Add("LowerBound", 2, Bound<Side::kBeforeEqual>);
  ops.Add("UpperBound", 2, Bound<Side::kAfterEqual>);
}

}  // namespace berth
