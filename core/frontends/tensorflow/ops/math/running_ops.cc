// Ops whose elements follow from the ones before: cumulative sums and evenly spaced numbers.

#include <cmath>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// `x` moved `distance` places along `axis`, with `fill` in the places left behind.
Value Delayed(const Value& x, int64_t axis, int64_t distance, double fill) {
  Dims before(x.rank(), 0);
  before[axis] = distance;
  return Pad(Narrow(x, axis, 0, x.dim(axis) - distance), before, Dims(x.rank(), 0),
             x.builder().Scalar(x.dtype(), fill));
}

Value LogAddExp(const Value& a, const Value& b) {
  const Value high = Max(a, b);
  return Select(IsInf(high), high, high + Log1p(Exp(Min(a, b) - high)));
}

// Each round doubles the length of the prefixes that are complete.
Value RunningLogSumExp(const Value& x, int64_t axis) {
  Value total = Widen(x);
  for (int64_t distance = 1; distance < x.dim(axis); distance *= 2) {
    total = LogAddExp(total, Delayed(total, axis, distance, -INFINITY));
  }
  return Cast(total, x.dtype());
}

Lowering Cumulative(Value (*accumulate)(const Value&, int64_t), double identity) {
  return [=](OpContext& op) {
    Value x = op.input(0);
    BERTH_RETURN_IF_ERROR(RequireNumeric(x, "the input"));
    BERTH_ASSIGN_OR_RETURN(int64_t axis, op.KnownInteger(1));
    BERTH_REQUIRE(op.input(1).rank() == 0, "axis must be a scalar, but is ",
                  op.input(1).Describe());
    BERTH_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank(), "scan axis"));
    if (x.elements() == 0) return op.Return(x);
    const bool reverse = op.Bool("reverse", false);
    if (reverse) x = Reverse(x, axis);
    if (op.Bool("exclusive", false)) x = Delayed(x, axis, 1, identity);
    x = accumulate(x, axis);
    return op.Return(reverse ? Reverse(x, axis) : x);
  };
}

template <Combiner kCombiner>
Value Running(const Value& x, int64_t axis) {
  return Accumulate(kCombiner, x, axis);
}

absl::StatusOr<Value> NumberInput(OpContext& op, int i, std::string_view what) {
  const Value x = op.input(i);
  BERTH_REQUIRE(IsNumeric(x.dtype()) && x.elements() == 1, what, " must be a scalar, but is ",
                x.Describe());
  return Reshape(x, {});
}

// The length of a range, or -1 if it would never reach its limit.
Value RangeLength(const Value& start, const Value& limit, const Value& delta) {
  const Value reaches = ((delta > 0) & (start <= limit)) | ((delta < 0) & (start >= limit));
  if (IsFloat(start.dtype())) {
    const Value length = Unary(ScalarOp::kCeil, Abs((limit - start) / delta));
    return Select(reaches, Cast(length, DType::kInt64), -1);
  }
  const Value step = Abs(Cast(delta, DType::kInt64));
  const Value distance = Abs(Cast(limit, DType::kInt64) - Cast(start, DType::kInt64));
  return Select(reaches, (distance + step - 1) / step, -1);
}

// Only the length is asked for, so ranges that differ in their start share a program.
absl::Status EvenSteps(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value start, NumberInput(op, 0, "start"));
  BERTH_ASSIGN_OR_RETURN(const Value limit, NumberInput(op, 1, "limit"));
  BERTH_ASSIGN_OR_RETURN(const Value delta, NumberInput(op, 2, "delta"));
  BERTH_ASSIGN_OR_RETURN(const HostTensor known,
                         op.builder().Known(RangeLength(start, limit, delta)));
  const int64_t length = known.IntegerAt(0);
  BERTH_REQUIRE(length >= 0,
                "Requires start <= limit when delta > 0, start >= limit when delta < "
                "0, delta != 0, and a finite length");
  const Value steps = Iota(op.builder(), ComputeType(start.dtype()), {length});
  return op.Return(Cast(Widen(start) + steps * Widen(delta), start.dtype()));
}

absl::Status LinSpace(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value start, NumberInput(op, 0, "start"));
  BERTH_ASSIGN_OR_RETURN(const Value stop, NumberInput(op, 1, "stop"));
  BERTH_ASSIGN_OR_RETURN(const int64_t count, op.KnownInteger(2));
  BERTH_REQUIRE(count > 0, "Requires num > 0: ", count);
  if (count == 1) return op.Return(Reshape(start, {1}));
  const Value index = Iota(op.builder(), DType::kInt64, {count});
  const Value step = (stop - start) / (count - 1);
  return op.Return(Select(index < count - 1, start + step * Cast(index, start.dtype()), stop));
}

}  // namespace

void AddRunningOps(OpTable& ops) {
  ops.Add("Cumsum", 2, Cumulative(Running<Combiner::kSum>, 0));
  ops.Add("Cumprod", 2, Cumulative(Running<Combiner::kProduct>, 1));
  ops.Add("CumulativeLogsumexp", 2, Cumulative(RunningLogSumExp, -INFINITY));
  ops.Add("Range", 3, EvenSteps);
  ops.Add("LinSpace", 3, LinSpace);
}

}  // namespace berth
