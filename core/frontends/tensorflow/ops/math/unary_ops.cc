#include <string>
#include <utility>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr std::pair<const char*, ScalarOp> kUnaryOps[] = {
    {"Abs", ScalarOp::kAbs},         {"Acos", ScalarOp::kAcos},
    {"Acosh", ScalarOp::kAcosh},     {"Asin", ScalarOp::kAsin},
    {"Asinh", ScalarOp::kAsinh},     {"Atan", ScalarOp::kAtan},
    {"Atanh", ScalarOp::kAtanh},     {"Ceil", ScalarOp::kCeil},
    {"Cos", ScalarOp::kCos},         {"Cosh", ScalarOp::kCosh},
    {"Digamma", ScalarOp::kDigamma}, {"Erf", ScalarOp::kErf},
    {"Erfc", ScalarOp::kErfc},       {"Exp", ScalarOp::kExp},
    {"Expm1", ScalarOp::kExpm1},     {"Floor", ScalarOp::kFloor},
    {"Invert", ScalarOp::kNot},      {"Lgamma", ScalarOp::kLgamma},
    {"Log", ScalarOp::kLog},         {"Log1p", ScalarOp::kLog1p},
    {"LogicalNot", ScalarOp::kNot},  {"Neg", ScalarOp::kNeg},
    {"Rint", ScalarOp::kRint},       {"Rsqrt", ScalarOp::kRsqrt},
    {"Sigmoid", ScalarOp::kSigmoid}, {"Sin", ScalarOp::kSin},
    {"Sinh", ScalarOp::kSinh},       {"Sqrt", ScalarOp::kSqrt},
    {"Tan", ScalarOp::kTan},         {"Tanh", ScalarOp::kTanh},
};

Value Reciprocal(const Value& x) { return 1 / x; }
Value Round(const Value& x) { return IsInteger(x.dtype()) ? x : Unary(ScalarOp::kRint, x); }

Value PopulationCount(const Value& x) {
  const Value bit = Iota(x.builder(), x.dtype(), {8 * SizeOf(x.dtype())});
  const Value bits = Binary(ScalarOp::kShiftRight, ExpandDims(x, x.rank()), bit) & 1;
  return Cast(Sum(bits, {x.rank()}), DType::kUint8);
}

constexpr std::pair<const char*, Value (*)(const Value&)> kUnaryFormulas[] = {
    {"Angle", Angle},        {"ComplexAbs", Magnitude},  {"Conj", Conjugate},
    {"Imag", ImaginaryPart}, {"Inv", Reciprocal},        {"IsFinite", IsFinite},
    {"IsInf", IsInf},        {"IsNan", IsNan},           {"PopulationCount", PopulationCount},
    {"Real", RealPart},      {"Reciprocal", Reciprocal}, {"Round", Round},
    {"Sign", Sign},          {"Square", Square},
};

int MantissaBits(DType dtype) {
  if (IsHalf(dtype)) return dtype == DType::kFloat16 ? 10 : 7;
  return dtype == DType::kFloat32 ? 23 : 52;
}

// Clears the digits of a float for which a narrower type has no room.
Value WithoutLostDigits(const Value& x, DType narrower) {
  if (!IsFloat(x.dtype()) || !IsFloat(narrower) || SizeOf(narrower) >= SizeOf(x.dtype())) return x;
  const DType bits = SizeOf(x.dtype()) == 4 ? DType::kInt32 : DType::kInt64;
  const int64_t mask = -(int64_t{1} << (MantissaBits(x.dtype()) - MantissaBits(narrower)));
  return Select(IsNan(x), x,
                Bitcast(Bitcast(x, bits) & x.builder().Integer(bits, mask), x.dtype()));
}

absl::Status CheckNumerics(OpContext& op) {
  const Value x = op.input(0);
  BERTH_RETURN_IF_ERROR(RequireFloat(x, "the input"));
  const auto any = [&](const Value& flags) {
    return Cast(ReduceOver(Combiner::kMax, flags, AxisRange(0, x.rank())), DType::kInt32);
  };
  RequireInRange(any(IsInf(x)) + 2 * any(IsNan(x)), 0, 1,
                 [message = op.String("message")](int64_t, int64_t found) {
                   return InvalidArgument(message, " : Tensor had ",
                                          found == 1   ? "Inf"
                                          : found == 2 ? "NaN"
                                                       : "Inf and NaN",
                                          " values");
                 });
  return op.Return(x);
}

}  // namespace

void AddUnaryOps(OpTable& ops) {
  for (const auto& [name, scalar] : kUnaryOps) {
    ops.Add(name, 1, [scalar](OpContext& op) { return op.Return(Unary(scalar, op.input(0))); });
  }
  for (const auto& [name, formula] : kUnaryFormulas) {
    ops.Add(name, 1, [formula](OpContext& op) {
      const Value x = op.input(0);
      BERTH_RETURN_IF_ERROR(RequireNumeric(x, "the input"));
      return op.Return(formula(x));
    });
  }
  ops.Add("Cast", 1, [](OpContext& op) {
    const Value x = op.input(0);
    const DType dtype = op.TypeAttribute("DstT");
    if (dtype != x.dtype() && (dtype == DType::kString || x.dtype() == DType::kString)) {
      return Unimplemented("Cast ", x.dtype(), " to ", dtype,
                           " is not supported; use tf.as_string or tf.string_to_number");
    }
    return op.Return(Cast(op.Bool("Truncate", false) ? WithoutLostDigits(x, dtype) : x, dtype));
  });
  ops.Add("Complex", 2,
          [](OpContext& op) { return op.Return(MakeComplex(op.input(0), op.input(1))); });
  ops.Add("CheckNumerics", 1, CheckNumerics).Stateful();
  ops.Add("CheckNumericsV2", 1, CheckNumerics).Stateful();
}

}  // namespace berth
