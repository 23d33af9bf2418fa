// Ops that round floats as an integer model would, for training one.

#include <vector>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"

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

}  // namespace

void AddFakeQuantizationOps(OpTable& ops) {
  ops.Add("FakeQuantWithMinMaxArgs", 1, LowerFakeQuant);
  ops.Add("FakeQuantWithMinMaxArgsGradient", 2, LowerFakeQuantGradient);
  for (const std::string name : {"FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel"}) {
    ops.Add(name, 3, LowerFakeQuant);
    ops.Add(name + "Gradient", 4, LowerFakeQuantGradient)
        .Outputs("backprops_wrt_input backprop_wrt_min backprop_wrt_max");
  }
}

}  // namespace berth
