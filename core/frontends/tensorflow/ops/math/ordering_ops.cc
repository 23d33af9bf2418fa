#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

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

// The exact answer meets every recall target.
absl::Status ApproximateTopK(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const int64_t axis,
                         NormalizeAxis(op.Int("reduction_dimension", -1), x.rank()));
  const int64_t last = x.rank() - 1;
  BERTH_ASSIGN_OR_RETURN(const Sorted top, FirstInOrder(MoveAxis(x, axis, last),
                                                        op.Bool("is_max_k", true), op.Int("k")));
  return op.Return(
      {MoveAxis(top.values, last, axis), MoveAxis(Cast(top.positions, DType::kInt32), last, axis)});
}

absl::Status NthElement(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const int64_t n, op.KnownInteger(1));
  BERTH_REQUIRE(n >= 0, "Need n >= 0, got ", n);
  BERTH_REQUIRE(x.rank() > 0, "Input must be >= 1-D, but is ", x.Describe());
  BERTH_REQUIRE(n < x.dim(-1), "Input must have at least n+1 columns, but n is ", n, " for ",
                x.Describe());
  BERTH_ASSIGN_OR_RETURN(const Sorted first, FirstInOrder(x, op.Bool("reverse", false), n + 1));
  return op.Return(Pick(first.values, x.rank() - 1, n));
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
  ops.Add("ApproxTopK", 1, ApproximateTopK).Outputs("values indices");
  ops.Add("NthElement", 2, NthElement);
  ops.Add("LowerBound", 2, Bound<Side::kBeforeEqual>);
  ops.Add("UpperBound", 2, Bound<Side::kAfterEqual>);
}

}  // namespace berth
