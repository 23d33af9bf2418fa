// Ops on quantized tensors: integers that stand for the floats between a least and a greatest.

#include <cfloat>
#include <cmath>
#include <string>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// The integers of a quantized type.
struct Levels {
  static absl::StatusOr<Levels> Of(DType dtype) {
    BERTH_REQUIRE(IsInteger(dtype) && SizeOf(dtype) <= 4, dtype, " is no quantized type");
    const double count = std::ldexp(1, 8 * SizeOf(dtype));
    const double lowest = IsUnsigned(dtype) ? 0 : -count / 2;
    return Levels{lowest, lowest + count - 1};
  }

  double steps() const { return highest - lowest; }

  double lowest;
  double highest;
};

// The floats at the two ends.
struct FloatRange {
  Value width() const { return high - low; }

  Value low;
  Value high;
};

// Inputs `first` and the next, shaped to broadcast along the node's `axis` of `x`.
absl::StatusOr<FloatRange> RangeInputs(OpContext& op, int first, const Value& x) {
  const int64_t axis = op.Int("axis", -1);
  BERTH_REQUIRE(axis >= -1 && axis < x.rank(), "axis ", axis, " is not one of ", x.Describe());
  Shape shape(axis < 0 ? 0 : x.rank() - axis, 1);
  if (axis >= 0) shape[0] = x.dim(axis);
  return FloatRange{Reshape(TypedInput(op, first, DType::kFloat32), shape),
                    Reshape(TypedInput(op, first + 1, DType::kFloat32), shape)};
}

absl::StatusOr<std::string> QuantizingMode(OpContext& op) {
  std::string mode = op.String("mode", "MIN_COMBINED");
  BERTH_REQUIRE(mode == "MIN_COMBINED" || mode == "MIN_FIRST" || mode == "SCALED",
                "mode must be MIN_COMBINED, MIN_FIRST or SCALED, not ", mode);
  return mode;
}

Value RoundedAway(const Value& x) {
  const Value whole = Floor(Abs(x));
  return Sign(x) * Select(Abs(x) - whole >= 0.5, whole + 1, whole);
}

// The range that is used holds 0, and is not too narrow.
FloatRange Widened(const FloatRange& asked, float least_part) {
  const Value low = Min(asked.low, 0);
  const Value least = Max(Max(Abs(asked.low), Abs(asked.high)), 1) * least_part;
  return {low, Max(Max(asked.high, low + least), 0)};
}

absl::Status Quantize(OpContext& op) {
  const Value x = TypedInput(op, 0, DType::kFloat32);
  const DType dtype = op.TypeAttribute("T");
  BERTH_ASSIGN_OR_RETURN(const Levels levels, Levels::Of(dtype));
  BERTH_ASSIGN_OR_RETURN(const std::string mode, QuantizingMode(op));
  BERTH_ASSIGN_OR_RETURN(FloatRange range, RangeInputs(op, 1, x));
  RequireAll(range.high >= range.low, "max_range must not be less than min_range");
  range = Widened(range, op.Float("ensure_minimum_range", 0.01F));
  const auto clamped = [&] { return Max(Min(x, range.high), range.low); };
  Value level;
  if (mode == "SCALED") {
    const double lowest = levels.lowest + (op.Bool("narrow_range", false) ? 1 : 0);
    const auto fitting = [](double end, const Value& side) {
      return Select(side * end > 0, end / side, FLT_MAX);
    };
    const Value scale = Min(fitting(lowest, range.low), fitting(levels.highest, range.high));
    range = {lowest / scale, levels.highest / scale};
    level = op.String("round_mode", "") == "HALF_TO_EVEN"
                ? Unary(ScalarOp::kRint, clamped() * scale)
                : RoundedAway(clamped() * scale);
  } else if (const Value scale = levels.steps() / range.width(); mode == "MIN_FIRST") {
    level = RoundedAway(x * scale) - (RoundedAway(range.low * scale) - levels.lowest);
  } else {
    level = RoundedAway((clamped() - range.low) * scale + levels.lowest);
  }
  level = Max(Min(Cast(level, DType::kFloat64), levels.highest), levels.lowest);
  const Shape ends = op.Int("axis", -1) < 0 ? Shape{} : Shape{range.low.elements()};
  return op.Return({Cast(level, dtype), Reshape(range.low, ends), Reshape(range.high, ends)});
}

absl::Status Dequantize(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Levels levels, Levels::Of(op.input(0).dtype()));
  BERTH_ASSIGN_OR_RETURN(const std::string mode, QuantizingMode(op));
  const Value level = Cast(op.input(0), DType::kFloat32);
  BERTH_ASSIGN_OR_RETURN(const FloatRange range, RangeInputs(op, 1, level));
  Value step = range.width() / levels.steps();
  Value x;
  if (mode == "SCALED") {
    step = range.high / levels.highest;
    if (levels.lowest < 0)
      step = Max(step, range.low / (levels.lowest + (op.Bool("narrow_range", false) ? 1 : 0)));
    x = level * step;
  } else if (mode == "MIN_FIRST") {
    const Value low = Select(Equal(step, 0), range.low, RoundedAway(range.low / step) * step);
    x = low - step * levels.lowest + level * step;
  } else {
    x = (level - levels.lowest) * step + range.low;
  }
  return op.Return(Cast(x, op.TypeAttribute("dtype", DType::kFloat32)));
}

// The quantized form of `plain`, an op that is linear in each of its two inputs. Their ranges
// follow.
absl::Status QuantizedProduct(const Lowering& plain, OpContext& op) {
  std::vector<Value> factors;
  Value step = op.builder().Scalar(DType::kFloat32, 1);
  for (int i = 0; i < 2; ++i) {
    BERTH_ASSIGN_OR_RETURN(const Levels levels, Levels::Of(op.input(i).dtype()));
    const FloatRange range = {ElementInput(op, 2 + 2 * i), ElementInput(op, 3 + 2 * i)};
    const Value scale = levels.steps() / Cast(range.width(), DType::kFloat64);
    const Value below_zero =
        Select(Equal(range.width(), 0), 0, RoundedAway(Cast(range.low, DType::kFloat64) * scale));
    factors.push_back(Cast(op.input(i), DType::kInt32) +
                      Cast(below_zero - levels.lowest, DType::kInt32));
    step = step * (range.width() / levels.steps());
  }
  BERTH_REQUIRE(
      op.TypeAttribute("out_type", op.TypeAttribute("Toutput", DType::kInt32)) == DType::kInt32,
      "the result must be of type qint32");
  OpContext product(op.scope(), op.name(), op.op(), op.attributes(), factors, 1);
  BERTH_RETURN_IF_ERROR(plain(product));
  return op.Return({product.TakeOutputs()[0], step * INT32_MIN, step * INT32_MAX});
}

}  // namespace

void AddQuantizationOps(OpTable& ops) {
  ops.Add("QuantizeV2", 3, Quantize).Outputs("output output_min output_max");
  ops.Add("Dequantize", 3, Dequantize);
  // Those two are of other families, which may be added later.
  const auto form_of = [&ops](const char* plain) {
    return [&ops, plain](OpContext& op) { return QuantizedProduct(ops.Find(plain)->lower, op); };
  };
  ops.Add("QuantizedConv2D", 6, form_of("Conv2D")).Outputs("output min_output max_output");
  ops.Add("QuantizedMatMul", 6, form_of("MatMul")).Outputs("out min_out max_out");
}

}  // namespace berth
