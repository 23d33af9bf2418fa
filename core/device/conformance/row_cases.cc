// MapRows.

#include "core/device/conformance/cases.h"
#include "core/device/conformance/trial.h"

namespace berth::conformance {
namespace {

using enum DType;
using enum ScalarOp;

Shape Kept(const Layout& layout, int axes) {
  return {layout.shape.begin(), layout.shape.end() - axes};
}

// The softmax of x times a scale from the host, in the place of x. Beside it are its numerators as
// halves, and the root of each row's sum.
absl::Status CheckSoftmax(Device& device, const Layout& layout, int axes) {
  ExpressionBuilder builder;
  const int32_t x = builder.Input(kFloat32);
  const int32_t scaled = builder.Apply(kMul, x, builder.Input(kFloat32));
  const int32_t power = builder.Apply(kExp, builder.Apply(kSub, scaled, builder.Input(kFloat32)));
  const int32_t sum = builder.Input(kFloat32);
  const int32_t share =
      builder.Apply(kMul, power, builder.Apply(kDiv, builder.Constant(kFloat32, 1), sum));
  for (const int32_t result :
       {scaled, power, share, builder.Cast(power, kFloat16), builder.Apply(kSqrt, sum)}) {
    builder.Output(result);
  }
  const KernelSpec spec{
      MapRows{builder.expression(), {Combiner::kMax, Combiner::kSum}, axes},
      {layout, {kFloat32, layout.shape, Dims(layout.rank())}},
      {layout, Dense(kFloat16, layout.shape), Dense(kFloat32, Kept(layout, axes))},
      /*host_inputs=*/0b10};
  return Check(device, {spec, {Reals(-2, 2), Cycle({2})}, {.epsilons = 32}, {{0, 0}}});
}

// As in a normalization's gradient: g is dy where x is positive, and takes the place of x. Each row
// gives the sum of g, and that of g * (x - mean) plus its mean.
absl::Status CheckSums(Device& device, const Layout& layout, int axes) {
  ExpressionBuilder builder;
  const int32_t x = builder.Input(kFloat32);
  const int32_t dy = builder.Input(kFloat32);
  const int32_t mean = builder.Input(kFloat32);
  const int32_t zero = builder.Constant(kFloat32, 0);
  const int32_t g = builder.Apply(kSelect, builder.Apply(kLess, zero, x), dy, zero);
  const int32_t product = builder.Apply(kMul, g, builder.Apply(kSub, x, mean));
  const int32_t first = builder.Input(kFloat32);
  const int32_t second = builder.Apply(kAdd, builder.Input(kFloat32), mean);
  for (const int32_t result : {g, product, first, g, second}) builder.Output(result);
  const Layout rows = Dense(kFloat32, Kept(layout, axes));
  Layout spread = {kFloat32, layout.shape, rows.strides};
  spread.strides.resize(layout.rank(), 0);
  const KernelSpec spec{MapRows{builder.expression(), {Combiner::kSum, Combiner::kSum}, axes},
                        {layout, layout, spread},
                        {rows, layout, rows}};
  const Fill numbers = Integers(-5, 5);
  return Check(device, {spec, {numbers, numbers, numbers}, {}, {{1, 0}}});
}

absl::Status Rows(Device& device) {
  const std::pair<Layout, int> inputs[] = {{Dense(kFloat32, {3, 2}), 1},
                                           {Dense(kFloat32, {5000}), 1},
                                           {Dense(kFloat32, {2, 33001}), 1},
                                           {Dense(kFloat32, {41, 1001}), 1},
                                           {Dense(kFloat32, {3001, 10}), 1},
                                           {Permuted(kFloat32, {3, 70, 130}, {1, 0, 2}), 1},
                                           {Permuted(kFloat32, {37, 1003}, {1, 0}), 1},
                                           {Permuted(kFloat32, {13001, 3}, {1, 0}), 1},
                                           {Permuted(kFloat32, {19, 5, 700}, {1, 0, 2}), 2}};
  for (const auto& [layout, axes] : inputs) {
    BERTH_RETURN_IF_ERROR(CheckSoftmax(device, layout, axes));
    BERTH_RETURN_IF_ERROR(CheckSums(device, layout, axes));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<ConformanceCase> RowCases() { return {{"MapRows", Rows}}; }

}  // namespace berth::conformance
