#include <cmath>
#include <random>

#include "core/device/conformance/cases.h"
#include "core/device/conformance/trial.h"

namespace berth::conformance {
namespace {

using enum ScalarOp;
using enum DType;

constexpr DType kAllTypes[] = {kFloat32, kFloat64, kFloat16, kBfloat16, kBool,   kInt8,  kInt16,
                               kInt32,   kInt64,   kUint8,   kUint16,   kUint32, kUint64};

// A Map with dense outputs of the inputs' shape.
KernelSpec MapOf(const ExpressionBuilder& builder, std::vector<Layout> inputs) {
  const Expression& expression = builder.expression();
  KernelSpec spec{Map{expression}, std::move(inputs)};
  for (const int32_t result : expression.results) {
    spec.outputs.push_back(Dense(expression.terms[result].dtype, spec.inputs[0].shape));
  }
  return spec;
}

// Checks each op, as an output of one Map, on every pair of edge values and on `ordinary` ones.
absl::Status CheckOps(Device& device, DType dtype, const std::vector<ScalarOp>& ops,
                      const Fill& ordinary, Tolerance tolerance = {}) {
  ExpressionBuilder builder;
  const int32_t x = builder.Input(dtype);
  const int32_t y = builder.Input(dtype);
  for (const ScalarOp op : ops) {
    builder.Output(op == kSelect ? builder.Apply(op, builder.Apply(kLess, y, x), x, y)
                                 : builder.Apply(op, x, Arity(op) == 2 ? y : 0));
  }
  const Layout pairs = Dense(dtype, {kEdgeCount * kEdgeCount});
  const KernelSpec spec = MapOf(builder, {pairs, pairs});
  const Fill slow_edges = [](DType type, uint64_t seed, int64_t index) {
    return Edges()(type, seed, index / kEdgeCount);
  };
  BERTH_RETURN_IF_ERROR(Check(device, {spec, {Edges(), slow_edges}, tolerance}));
  return Check(device, {spec, {ordinary, ordinary}, tolerance});
}

absl::Status FloatArithmetic(Device& device) {
  for (const DType dtype : kWideFloatTypes) {
    BERTH_RETURN_IF_ERROR(CheckOps(device, dtype,
                                   {kNeg, kAbs, kFloor, kCeil, kRint, kSqrt, kAdd, kSub, kMul, kDiv,
                                    kRem, kEqual, kNotEqual, kLess, kLessEqual, kSelect},
                                   Reals(-9, 9), {.signed_zeros = true}));
  }
  return absl::OkStatus();
}

absl::Status FloatFunctions(Device& device) {
  for (const DType dtype : kWideFloatTypes) {
    BERTH_RETURN_IF_ERROR(CheckOps(
        device, dtype,
        {kMin,  kMax,  kRsqrt, kExp,   kExpm1, kLog,     kLog1p, kAsin, kAcos, kAtan, kSinh,
         kCosh, kTanh, kAsinh, kAcosh, kAtanh, kSigmoid, kErf,   kErfc, kPow,  kAtan2},
        Reals(-4, 4), {.epsilons = 8}));
    BERTH_RETURN_IF_ERROR(CheckOps(device, dtype, {kExp, kTanh}, Reals(-90, 90), {.epsilons = 4}));
    // These cross zero, where no library keeps its relative error small.
    BERTH_RETURN_IF_ERROR(CheckOps(device, dtype, {kSin, kCos, kTan, kLgamma, kDigamma},
                                   Reals(-12, 12), {.epsilons = 16, .magnitude = 1}));
  }
  return absl::OkStatus();
}

absl::Status IntegerOps(Device& device) {
  for (const DType dtype : {kInt32, kInt64, kUint64}) {
    BERTH_RETURN_IF_ERROR(CheckOps(
        device, dtype, {kNeg,       kAbs,        kNot,   kAdd,      kSub,  kMul,       kDiv,
                        kRem,       kPow,        kMin,   kMax,      kAnd,  kOr,        kXor,
                        kShiftLeft, kShiftRight, kEqual, kNotEqual, kLess, kLessEqual, kSelect},
        Integers(-70, 70)));
  }
  return CheckOps(device, kBool,
                  {kNot, kAnd, kOr, kXor, kEqual, kNotEqual, kLess, kLessEqual, kSelect},
                  Integers(0, 1));
}

absl::Status Casts(Device& device) {
  for (const DType from : kAllTypes) {
    ExpressionBuilder builder;
    const int32_t x = builder.Input(from);
    const int32_t condition = builder.Input(kBool);
    for (const DType to : kAllTypes) builder.Output(builder.Cast(x, to));
    builder.Output(builder.Apply(kSelect, condition, x, builder.Constant(from, 5)));
    const KernelSpec spec = MapOf(builder, {Dense(from, {1001}), Dense(kBool, {1001})});
    for (const Fill& fill : {Edges(), Reals(-300, 300)}) {
      BERTH_RETURN_IF_ERROR(Check(device, {spec, {fill, Integers(0, 1)}, {.signed_zeros = true}}));
    }
  }
  return absl::OkStatus();
}

// (x * y + index, x < y), which is exact on small whole numbers.
ExpressionBuilder Mixture() {
  ExpressionBuilder builder;
  const int32_t x = builder.Input(kFloat32);
  const int32_t y = builder.Input(kFloat32);
  const int32_t index = builder.Cast(builder.Index(), kFloat32);
  builder.Output(builder.Apply(kAdd, builder.Apply(kMul, x, y), index));
  builder.Output(builder.Apply(kLess, x, y));
  return builder;
}

absl::Status MapSizes(Device& device) {
  for (const int64_t size : {1, 2, 3, 15, 16, 17, 255, 256, 257, 1024, 1025, 4099, 200003}) {
    const Layout layout = Dense(kFloat32, {size});
    BERTH_RETURN_IF_ERROR(
        Check(device, {MapOf(Mixture(), {layout, layout}), {Integers(-9, 9), Integers(-9, 9)}}));
  }
  const Layout scalar = Dense(kFloat32, {});
  return Check(device, {MapOf(Mixture(), {scalar, scalar}), {Integers(1, 9), Integers(1, 9)}});
}

// Layouts that can be written, for no two positions share an element.
std::vector<Layout> Views(DType dtype) {
  return {{dtype, {300}, {-1}},
          {dtype, {300}, {3}},
          {dtype, {4, 64}, {128, 1}},
          {dtype, {700, 3}, {5, 1}},
          {dtype, {3, 2500}, {-2600, 1}},
          {dtype, {37, 19}, {40, -2}},
          Permuted(dtype, {67, 131}, {1, 0}),
          Permuted(dtype, {3, 5000}, {1, 0}),
          Permuted(dtype, {300, 320}, {1, 0}),
          Permuted(dtype, {3, 17, 4, 16}, {0, 2, 1, 3}),
          Permuted(dtype, {2, 9, 7, 33}, {0, 3, 1, 2}),
          Permuted(dtype, {2, 3, 1, 2, 3, 2, 2, 3, 2}, {8, 1, 6, 3, 4, 5, 2, 7, 0})};
}

std::vector<Layout> Broadcasts(DType dtype) {
  return {{dtype, {2000}, {0}},
          {dtype, {300, 10}, {0, 1}},
          {dtype, {300, 10}, {1, 0}},
          {dtype, {3000, 32}, {0, 1}},
          {dtype, {5, 1500}, {0, 1}},
          {dtype, {5, 1500}, {1, 0}},
          {dtype, {6, 70, 24}, {24, 0, 1}},
          {dtype, {6, 70, 24}, {0, 1, 0}}};
}

absl::Status MapStrides(Device& device) {
  const std::vector<Fill> fills = {Integers(-9, 9), Integers(-9, 9)};
  for (const Layout& view : Views(kFloat32)) {
    KernelSpec spec = MapOf(Mixture(), {view, Dense(kFloat32, view.shape)});
    BERTH_RETURN_IF_ERROR(Check(device, {spec, fills}));
    spec.outputs[0] = view;
    BERTH_RETURN_IF_ERROR(Check(device, {spec, fills, {}, {{0, 0}}}));
  }
  for (const Layout& view : Broadcasts(kFloat32)) {
    const KernelSpec spec = MapOf(Mixture(), {Dense(kFloat32, view.shape), view});
    BERTH_RETURN_IF_ERROR(Check(device, {spec, fills}));
  }
  return absl::OkStatus();
}

absl::Status Copies(Device& device) {
  for (const DType dtype : kOneTypeOfEachSize) {
    const auto copy = [&](const Layout& from, const Layout& to) {
      return Check(device, {{Map{Expression::Identity(dtype)}, {from}, {to}}, {Integers(0, 250)}});
    };
    for (const Layout& view : Views(dtype)) {
      BERTH_RETURN_IF_ERROR(copy(view, Dense(dtype, view.shape)));
      if (dtype == kFloat32) BERTH_RETURN_IF_ERROR(copy(Dense(dtype, view.shape), view));
    }
    for (const Layout& view : Broadcasts(dtype)) {
      BERTH_RETURN_IF_ERROR(copy(view, Dense(dtype, view.shape)));
    }
    BERTH_RETURN_IF_ERROR(copy(Dense(dtype, {150001}), Dense(dtype, {150001})));
  }
  return absl::OkStatus();
}

// Each output overwrites an input that a later output needs.
absl::Status InPlace(Device& device) {
  ExpressionBuilder builder;
  const int32_t x = builder.Input(kFloat32);
  const int32_t y = builder.Input(kFloat32);
  const int32_t z = builder.Input(kFloat32);
  const int32_t sum = builder.Apply(kAdd, x, y);
  for (const int32_t result : {sum, builder.Apply(kMul, x, z), y, sum}) builder.Output(result);
  for (const int64_t size : {1, 5000}) {
    const Layout layout = Dense(kFloat32, {size});
    BERTH_RETURN_IF_ERROR(Check(device, {MapOf(builder, {layout, layout, layout}),
                                         {Reals(-1, 1), Reals(-1, 1), Reals(-1, 1)},
                                         {},
                                         {{0, 0}, {1, 1}, {2, 2}}}));
  }
  return absl::OkStatus();
}

absl::Status UniformInputs(Device& device) {
  ExpressionBuilder builder;
  const int32_t x = builder.Input(kFloat32);
  const int32_t scale = builder.Cast(builder.Input(kFloat16), kFloat32);
  const int32_t flag = builder.Input(kBool);
  const int32_t step = builder.Input(kInt64);
  const int32_t factor = builder.Apply(kSub, builder.Constant(kFloat32, 1), scale);
  builder.Output(builder.Apply(kSelect, flag, builder.Apply(kDiv, factor, x), scale));
  builder.Output(builder.Apply(kMul, builder.Index(), step));
  builder.Output(factor);
  const auto uniform = [](DType dtype) { return Layout{dtype, {777}, {0}}; };
  KernelSpec spec =
      MapOf(builder, {Dense(kFloat32, {777}), uniform(kFloat16), uniform(kBool), uniform(kInt64)});
  for (const uint32_t host_inputs : {0b0000, 0b1110}) {
    spec.host_inputs = host_inputs;
    BERTH_RETURN_IF_ERROR(
        Check(device, {spec, {Reals(1, 2), Reals(2, 3), Cycle({1}), Cycle({-3})}}));
  }
  return absl::OkStatus();
}

absl::Status NoInputs(Device& device) {
  ExpressionBuilder builder;
  builder.Output(builder.Constant(kFloat64, -2.5));
  builder.Output(builder.Index());
  const std::vector<Layout> outputs = {Dense(kFloat64, {33, 50}),
                                       Permuted(kInt64, {33, 50}, {1, 0})};
  return Check(device, {{Map{builder.expression()}, {}, outputs}, {}});
}

// As many operands and terms as fusion may give, with many values alive at once.
absl::Status Largest(Device& device) {
  constexpr int kInputs = kMaxMapOperands - 1;
  ExpressionBuilder builder;
  for (int i = 0; i < kInputs; ++i) builder.Input(kInt64);
  int32_t last = 0;
  for (int i = 0; i < (kMaxMapTerms - kInputs + 1) / 2; ++i) last = builder.Apply(kAdd, i, i + 1);
  int32_t total = last;
  while (--last >= kInputs) total = builder.Apply(kXor, total, last);
  builder.Output(total);
  return Check(device, {MapOf(builder, std::vector(kInputs, Layout{kInt64, {9, 70}, {80, 1}})),
                        std::vector(kInputs, Integers(0, 1000))});
}

// Formulas drawn from exact float32 ops, in which terms are shared, compared and selected in every
// order, over operands that are flat, repeated along either axis, and replaced.
absl::Status RandomFormulas(Device& device) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  const Shape shapes[] = {{3, 37}, {5, 700}, {2, 2301}};
  for (int trial = 0; trial < 12; ++trial) {
    ExpressionBuilder builder;
    std::vector<int32_t> floats(4);
    for (int32_t& input : floats) input = builder.Input(kFloat32);
    const auto any = [&] {
      return random() % 2 == 0 ? floats.back() : floats[random() % floats.size()];
    };
    const auto apply = [&](absl::Span<const ScalarOp> ops) {
      const ScalarOp op = ops[random() % ops.size()];
      const int32_t x = any();
      return builder.Apply(op, x, Arity(op) == 2 ? any() : 0);
    };
    int32_t test = apply({kLess});
    while (floats.size() < 24) {
      if (random() % 3 != 0) {
        floats.push_back(apply({kAdd, kSub, kMul, kDiv, kMin, kMax, kNeg, kAbs, kFloor}));
        continue;
      }
      const int32_t fresh = apply({kLess, kLessEqual, kEqual, kNotEqual});
      const int32_t other = random() % 4 == 0 ? test : apply({kLess, kLessEqual});
      test = random() % 2 == 0 ? fresh : builder.Apply(kAnd, fresh, other);
      const int32_t x = any();
      floats.push_back(random() % 2 == 0 ? builder.Cast(test, kFloat32)
                                         : builder.Apply(kSelect, test, x, any()));
    }
    for (const size_t result : {23, 10, 17, 20}) builder.Output(floats[result]);
    const Shape& shape = shapes[trial % 3];
    const Layout flat = Dense(kFloat32, shape);
    const KernelSpec spec =
        MapOf(builder, {flat, flat, {kFloat32, shape, {0, 1}}, {kFloat32, shape, {trial % 2, 0}}});
    const Fill fill = Cycle({1, -2, 0, 4, 4, NAN, -1, 0.5, 8, INFINITY, 2});
    BERTH_RETURN_IF_ERROR(Check(device, {spec,
                                         {Integers(-4, 4), fill, fill, Integers(1, 2)},
                                         {.epsilons = 64, .magnitude = 1},
                                         {{1, 0}, {2, 1}}}));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<ConformanceCase> MapCases() {
  return {{"MapFloatArithmetic", FloatArithmetic},
          {"MapFloatFunctions", FloatFunctions},
          {"MapIntegerOps", IntegerOps},
          {"MapCasts", Casts},
          {"MapSizes", MapSizes},
          {"MapStrides", MapStrides},
          {"MapCopies", Copies},
          {"MapInPlace", InPlace},
          {"MapUniformInputs", UniformInputs},
          {"MapNoInputs", NoInputs},
          {"MapRandomFormulas", RandomFormulas},
          {"MapLargest", Largest}};
}

}  // namespace berth::conformance
