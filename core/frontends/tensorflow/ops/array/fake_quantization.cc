// Ops that round floats as an integer model would, for training one.

#include <cfloat>
#include <cmath>
#include <vector>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Evenly spaced levels, shifted from the range that was asked for so that 0 is one of them.
struct Grid {
  Value low;
  Value high;
  Value spacing;
  Value unset;  // The range was [0, 0], as it is before the first batch.
};

// The range is in inputs `i` and `i` + 1, one for all or one for each channel, or in attributes.
absl::StatusOr<Grid> GridOf(OpContext& op, int i) {
  const bool is_fixed = i >= op.input_count();
  const Value min =
      is_fixed ? op.builder().Scalar(DType::kFloat32, op.Float("min", -6)) : op.input(i);
  const Value max =
      is_fixed ? op.builder().Scalar(DType::kFloat32, op.Float("max", 6)) : op.input(i + 1);
  BERTH_REQUIRE(
      min.shape() == max.shape() && (min.rank() == 0 || min.shape() == Shape{op.input(0).dim(-1)}),
      "min and max must be scalars or have one value for each channel, but are ", min.Describe(),
      " and ", max.Describe());
  if (is_fixed) RequireAll(min < max, "min has to be smaller than max");
  const int64_t bits = op.Int("num_bits", 8);
  BERTH_REQUIRE(bits >= 2 && bits <= 16, "num_bits must be between 2 and 16, inclusive");
  const int first = op.Bool("narrow_range", false) ? 1 : 0;
  const int last = (1 << bits) - 1;
  const Value spacing = (max - min) / (last - first);
  const Value zero = Floor(Min(Max(first - min / spacing, first), last) + 0.5);
  return Grid{(first - zero) * spacing, (last - zero) * spacing, spacing,
              Equal(min, 0) & Equal(max, 0)};
}

absl::Status LowerFakeQuant(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Grid grid, GridOf(op, 1));
  const Value above = Min(Max(op.input(0), grid.low), grid.high) - grid.low;
  return op.Return(
      Select(grid.unset, 0, Floor(above / grid.spacing + 0.5) * grid.spacing + grid.low));
}

// The gradient goes to the input where that is in range, and elsewhere to the end that clips it.
absl::Status LowerFakeQuantGradient(OpContext& op) {
  const Value gradient = op.input(0);
  const Value x = op.input(1);
  BERTH_REQUIRE(gradient.shape() == x.shape(), "gradient and input must be the same size");
  BERTH_ASSIGN_OR_RETURN(const Grid grid, GridOf(op, 2));
  const Dims axes = AxisRange(0, x.rank() - grid.low.rank());
  std::vector<Value> results = {
      Select(grid.unset | ((x >= grid.low) & (x <= grid.high)), gradient, 0),
      Sum(Select(x < grid.low, gradient, 0), axes), Sum(Select(x > grid.high, gradient, 0), axes)};
  results.resize(op.output_count());
  return op.Return(results);
}

// A grid that is symmetric about 0, over a given range or that of the input. V3 takes the number
// of bits as an input.
absl::Status LowerQuantizeAndDequantize(OpContext& op) {
  const Value x = Widen(FloatInput(op, 0));
  int64_t bits = op.Int("num_bits", 8);
  if (op.input_count() > 3) {
    BERTH_ASSIGN_OR_RETURN(bits, op.KnownInteger(3));
  }
  const bool is_signed = op.Bool("signed_input", true);
  const bool is_given = op.Bool("range_given", op.input_count() > 3);
  const int64_t axis = op.Int("axis", -1);
  BERTH_REQUIRE(bits > 0 && bits < (is_signed ? 62 : 63), "num_bits is out of range: ", bits);
  BERTH_REQUIRE(axis >= -1 && axis < x.rank(), "axis ", axis, " is out of range for ",
                x.Describe());
  Dims others = AxisRange(0, x.rank());
  Shape spread(x.rank(), 1);
  if (axis >= 0) {
    others.erase(others.begin() + axis);
    spread[axis] = x.dim(axis);
  }
  const auto end = [&](int input, Combiner combiner) {
    return is_given ? Reshape(Widen(op.input(input)), spread)
                    : ReduceOver(combiner, x, others, true);
  };
  const Value low = end(1, Combiner::kMin);
  const Value high = end(2, Combiner::kMax);
  if (is_given) RequireAll(low <= high, "Invalid range: input_min is above input_max");

  const double half = std::ldexp(1, static_cast<int>(bits) - 1);
  const double first = is_signed ? (op.Bool("narrow_range", false) ? 1 : 0) - half : 0;
  const double last = (is_signed ? half : 2 * half) - 1;
  const double none = x.dtype() == DType::kFloat64 ? DBL_MAX : FLT_MAX;
  const Value low_scale = Select(low * first > 0, first / low, none);
  const Value high_scale = Select(high * last > 0, last / high, none);
  const Value by_low = low_scale < high_scale;
  const Value spacing = Select(by_low, low / first, high / last);
  const Value clipped = is_given ? Max(Min(x, Select(by_low, spacing * last, high)),
                                       Select(by_low, low, spacing * first))
                                 : x;
  const Value level = clipped * Min(low_scale, high_scale);
  const bool rounds_up = op.String("round_mode", "HALF_TO_EVEN") == "HALF_UP";
  return op.Return(Cast((rounds_up ? Floor(level + 0.5) : Unary(ScalarOp::kRint, level)) * spacing,
                        op.input(0).dtype()));
}

}  // namespace

void AddFakeQuantizationOps(OpTable& ops) {
  ops.Add("QuantizeAndDequantizeV2", 3, LowerQuantizeAndDequantize);
  ops.Add("QuantizeAndDequantizeV3", 4, LowerQuantizeAndDequantize);
  ops.Add("FakeQuantWithMinMaxArgs", 1, LowerFakeQuant);
  ops.Add("FakeQuantWithMinMaxArgsGradient", 2, LowerFakeQuantGradient);
  for (const std::string name : {"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"}) {
    ops.Add(name, 3, LowerFakeQuant);
    ops.Add(name + "Gradient", 4, LowerFakeQuantGradient)
        .Outputs("backprops_wrt_input backprop_wrt_min backprop_wrt_max");
  }
}

}  // namespace berth
