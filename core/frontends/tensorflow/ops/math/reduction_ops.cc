#include <utility>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

using Reduction = Value (*)(const Value& x, absl::Span<const int64_t> axes, bool keep_dims);

template <Combiner kCombiner>
Value Combine(const Value& x, absl::Span<const int64_t> axes, bool keep_dims) {
  return ReduceOver(kCombiner, x, axes, keep_dims);
}

Value EuclideanNorm(const Value& x, absl::Span<const int64_t> axes, bool keep_dims) {
  const Value real = IsComplex(x.dtype()) ? Magnitude(x)
                     : IsFloat(x.dtype()) ? Widen(x)
                                          : Cast(x, DType::kFloat64);
  return Cast(Sqrt(Sum(Square(real), axes, keep_dims)), x.dtype());
}

constexpr std::pair<const char*, Reduction> kReductions[] = {
    {"All", Combine<Combiner::kMin>},
    {"Any", Combine<Combiner::kMax>},
    {"EuclideanNorm", EuclideanNorm},
    {"Max", Combine<Combiner::kMax>},
    {"Mean", Mean},
    {"Min", Combine<Combiner::kMin>},
    {"Prod", Combine<Combiner::kProduct>},
    {"Sum", Sum},
};

template <Combiner kCombiner>
absl::Status PositionOfExtreme(OpContext& op) {
  Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const int64_t dimension, op.KnownInteger(1));
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, NormalizeAxis(dimension, x.rank()));
  BERTH_REQUIRE(x.dim(axis) > 0, "Reduction axis ", dimension, " is empty in shape ",
                ShapeString(x.shape()));
  if (x.dtype() == DType::kBool) x = Cast(x, DType::kInt32);
  return op.Return(
      Cast(ReduceOver(kCombiner, x, {axis}), op.TypeAttribute("output_type", DType::kInt64)));
}

}  // namespace

void AddReductionOps(OpTable& ops) {
  for (const auto& [name, reduce] : kReductions) {
    ops.Add(name, 2, [reduce](OpContext& op) {
      const Value x = op.input(0);
      BERTH_ASSIGN_OR_RETURN(const Dims axes, KnownAxes(op, 1, x.rank()));
      return op.Return(reduce(x, axes, op.Bool("keep_dims", false)));
    });
  }
  ops.Add("ArgMax", 2, PositionOfExtreme<Combiner::kArgMax>);
  ops.Add("ArgMin", 2, PositionOfExtreme<Combiner::kArgMin>);
}

}  // namespace berth
