// Reduce and Scan.

#include <cmath>

#include "core/device/conformance/cases.h"
#include "core/device/conformance/trial.h"

namespace berth::conformance {
namespace {

using enum DType;

KernelSpec ReduceOf(const Expression& expression, Combiner combiner, std::vector<Layout> inputs,
                    int axes) {
  const bool is_arg = combiner == Combiner::kArgMin || combiner == Combiner::kArgMax;
  const DType dtype = is_arg ? kInt64 : expression.terms[expression.results[0]].dtype;
  const Shape kept(inputs[0].shape.begin(), inputs[0].shape.end() - axes);
  return {Reduce{expression, combiner, axes}, std::move(inputs), {Dense(dtype, kept)}};
}

absl::Status CheckPlain(Device& device, Combiner combiner, const Layout& input, int axes,
                        const Fill& fill, Tolerance tolerance = {}) {
  const KernelSpec spec = ReduceOf(Expression::Identity(input.dtype), combiner, {input}, axes);
  return Check(device, {spec, {fill}, tolerance});
}

// Reduces the last axis of a matrix, once where that axis is fastest in memory and once where not.
absl::Status CheckBothWays(Device& device, Combiner combiner, DType dtype, const Shape& shape,
                           const Fill& fill, Tolerance tolerance = {}) {
  BERTH_RETURN_IF_ERROR(CheckPlain(device, combiner, Dense(dtype, shape), 1, fill, tolerance));
  return CheckPlain(device, combiner, Permuted(dtype, shape, {1, 0}), 1, fill, tolerance);
}

// Values on which the combiner is exact in any order.
Fill ExactValues(Combiner combiner) {
  return combiner == Combiner::kProduct ? Cycle({1, -1, 1, 1, 2, 1, -1, 1, 1, 1, 1})
                                        : Integers(-40, 40);
}

absl::Status ReduceTypes(Device& device) {
  for (const DType dtype : kNumericComputeTypes) {
    for (const Combiner combiner : {Combiner::kSum, Combiner::kProduct, Combiner::kMin,
                                    Combiner::kMax, Combiner::kArgMin, Combiner::kArgMax}) {
      BERTH_RETURN_IF_ERROR(
          CheckBothWays(device, combiner, dtype, {37, 75}, ExactValues(combiner)));
    }
  }
  BERTH_RETURN_IF_ERROR(CheckBothWays(device, Combiner::kMin, kBool, {70, 75}, Integers(0, 99)));
  return CheckBothWays(device, Combiner::kMax, kBool, {70, 5},
                       Cycle({0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}));
}

absl::Status ReduceShapes(Device& device) {
  const Shape shapes[] = {{1, 1},   {9, 1},     {1, 100003}, {1000, 2}, {130, 10},  {3, 1025},
                          {4, 128}, {32, 4099}, {2500, 33},  {64, 256}, {3, 40000}, {2100, 70}};
  for (const Shape& shape : shapes) {
    for (const Combiner combiner : {Combiner::kSum, Combiner::kArgMax}) {
      BERTH_RETURN_IF_ERROR(CheckBothWays(device, combiner, kFloat32, shape, Integers(-99, 99)));
    }
  }
  return absl::OkStatus();
}

absl::Status ReduceStrides(Device& device) {
  const std::pair<Layout, int> inputs[] = {{Dense(kFloat32, {7, 9, 11}), 3},
                                           {Permuted(kFloat32, {7, 9, 11}, {2, 1, 0}), 3},
                                           {Permuted(kFloat32, {16, 5, 300}, {1, 0, 2}), 2},
                                           {Permuted(kFloat32, {5, 40, 30}, {0, 2, 1}), 1},
                                           {Permuted(kFloat32, {3, 20, 4, 6}, {2, 0, 3, 1}), 2},
                                           {Permuted(kFloat32, {6, 7, 50}, {2, 1, 0}), 1},
                                           {{kFloat32, {20, 300}, {-700, -2}}, 1},
                                           {{kFloat32, {20, 300}, {1, 0}}, 1},
                                           {{kFloat32, {20, 300}, {0, 1}}, 1},
                                           {{kFloat32, {20, 300}, {0, 0}}, 1}};
  for (const auto& [layout, axes] : inputs) {
    for (const Combiner combiner : {Combiner::kSum, Combiner::kArgMax}) {
      BERTH_RETURN_IF_ERROR(CheckPlain(device, combiner, layout, axes, Integers(-20, 20)));
    }
  }
  return absl::OkStatus();
}

// Sums (x - y) * scale + index, for a half x, a y that is broadcast and a scale on the host.
absl::Status Fused(Device& device) {
  ExpressionBuilder builder;
  const int32_t x = builder.Cast(builder.Input(kFloat16), kFloat64);
  const int32_t difference = builder.Apply(ScalarOp::kSub, x, builder.Input(kFloat64));
  const int32_t scaled = builder.Apply(ScalarOp::kMul, difference, builder.Input(kFloat64));
  builder.Output(builder.Apply(ScalarOp::kAdd, scaled, builder.Cast(builder.Index(), kFloat64)));
  for (const Shape& shape : {Shape{24, 3000}, Shape{1500, 40}}) {
    for (const Dims& order : {Dims{0, 1}, Dims{1, 0}}) {
      KernelSpec spec = ReduceOf(
          builder.expression(), Combiner::kSum,
          {Permuted(kFloat16, shape, order), {kFloat64, shape, {1, 0}}, {kFloat64, shape, {0, 0}}},
          1);
      spec.host_inputs = 0b100;
      BERTH_RETURN_IF_ERROR(Check(device, {spec, {Integers(-9, 9), Integers(-9, 9), Cycle({3})}}));
    }
  }
  return absl::OkStatus();
}

absl::Status NonFinite(Device& device) {
  const Fill fills[] = {Cycle({NAN}), Cycle({NAN, -INFINITY}), Cycle({INFINITY, NAN, INFINITY}),
                        [](DType dtype, uint64_t seed, int64_t index) {
                          const Fill rare = Cycle({NAN, INFINITY, -INFINITY});
                          return (index % 101 == 0 ? rare : Integers(-9, 9))(dtype, seed, index);
                        }};
  for (const Fill& fill : fills) {
    for (const Combiner combiner :
         {Combiner::kSum, Combiner::kMin, Combiner::kMax, Combiner::kArgMin, Combiner::kArgMax}) {
      BERTH_RETURN_IF_ERROR(CheckBothWays(device, combiner, kFloat32, {37, 75}, fill));
    }
  }
  return absl::OkStatus();
}

// A running float32 sum of these would be wrong in its second digit.
absl::Status ReducePrecision(Device& device) {
  const Tolerance tolerance{.epsilons = 64};
  BERTH_RETURN_IF_ERROR(
      CheckPlain(device, Combiner::kSum, Dense(kFloat32, {2000000}), 1, Cycle({0.1}), tolerance));
  return CheckPlain(device, Combiner::kSum, Permuted(kFloat32, {2, 500000}, {1, 0}), 1,
                    Reals(0.1, 0.1001), tolerance);
}

absl::Status Scans(Device& device) {
  const auto scan = [&](Combiner combiner, const Layout& layout, const Fill& fill) {
    return Check(device, {{Scan{combiner}, {layout}, {layout}}, {fill}});
  };
  for (const DType dtype : kNumericComputeTypes) {
    for (const Combiner combiner :
         {Combiner::kSum, Combiner::kProduct, Combiner::kMin, Combiner::kMax}) {
      for (const int64_t inner : {1, 19}) {
        BERTH_RETURN_IF_ERROR(scan(combiner, Dense(dtype, {3, 70, inner}), ExactValues(combiner)));
      }
    }
  }
  for (const Shape& shape : {Shape{1, 1, 1}, Shape{1, 70001, 1}, Shape{300, 257, 1},
                             Shape{2, 9, 5000}, Shape{5, 1, 7}}) {
    BERTH_RETURN_IF_ERROR(scan(Combiner::kSum, Dense(kFloat32, shape), Integers(-9, 9)));
  }
  return scan(Combiner::kMax, Dense(kFloat32, {2, 30, 2}), Edges());
}

}  // namespace

std::vector<ConformanceCase> ReduceCases() {
  return {{"ReduceTypes", ReduceTypes},
          {"ReduceShapes", ReduceShapes},
          {"ReduceStrides", ReduceStrides},
          {"ReduceFused", Fused},
          {"ReduceNonFinite", NonFinite},
          {"ReducePrecision", ReducePrecision},
          {"Scan", Scans}};
}

}  // namespace berth::conformance
