// Ops whose every element depends on one element of each argument, and those that make elements.

#include <cmath>
#include <numbers>

#include "absl/strings/ascii.h"
#include "core/frontends/torch/ops/aten_ops.h"

namespace berth {
namespace {

using enum ScalarOp;
using Formula = Value (*)(const Value& x);
using PairFormula = Value (*)(const Value& a, const Value& b);

constexpr double kGeluCubic = 0.044715;
constexpr double kSqrtTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

Value Rounded(ScalarOp op, const Value& x) { return IsFloat(x.dtype()) ? Unary(op, x) : x; }
Value Truncated(const Value& x) { return Select(x < 0, Rounded(kCeil, x), Rounded(kFloor, x)); }
Value IsNan(const Value& x) { return NotEqual(x, x); }

Value SignBit(const Value& x) {
  if (!IsFloat(x.dtype())) return x < 0;
  return Bitcast(x, SizeOf(x.dtype()) == 8 ? DType::kInt64 : DType::kInt32) < 0;
}

// With the sign of the divisor.
Value Remainder(const Value& a, const Value& b) {
  const Value rest = a % b;
  return Select(NotEqual(rest, 0) & NotEqual(rest < 0, b < 0), rest + b, rest);
}

Value FloorDivided(const Value& a, const Value& b) {
  const Value rest = a % b;
  const Value toward_zero = IsFloat(a.dtype()) ? Unary(kRint, (a - rest) / b) : a / b;
  const Value quotient =
      toward_zero - Cast(NotEqual(rest, 0) & NotEqual(rest < 0, b < 0), a.dtype());
  return Select(Equal(b, 0), a / b, quotient);
}

// Fails the run, as PyTorch's CPU does, if an integer is divided by zero.
Value Divisor(AtenOp& op) {
  Value divisor = op.Wide("other");
  if (IsInteger(divisor.dtype())) {
    op.Check(Cast(NotEqual(divisor, 0), DType::kInt32), 1, 2,
             [](int64_t) { return InvalidArgument("ZeroDivisionError"); });
  }
  return divisor;
}

Value Divide(AtenOp& op) {
  const Value a = op.Wide("self");
  const Value b = Divisor(op);
  const std::string_view mode = op.Text("rounding_mode");
  return mode == "floor" ? FloorDivided(a, b) : mode == "trunc" ? Truncated(a / b) : a / b;
}

Value Power(AtenOp& op) {
  const Value x = op.Wide("self");
  const double exponent = op.Constant("exponent").value_or(NAN);
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  const Value y = op.Wide("exponent");
  if (!IsFloat(x.dtype())) return Select(Equal(Abs(x), 1), Pow(x, y & 1), Pow(x, y));
  if (exponent == 0.5) return Sqrt(x);
  if (exponent == -0.5) return Rsqrt(x);
  return exponent == -1 ? 1 / x : exponent == -2 ? 1 / (x * x) : Pow(x, y);
}

Value Clamp(AtenOp& op) {
  Value x = op.Wide("self");
  if (op.Has("min")) x = Max(x, op.Wide("min"));
  return op.Has("max") ? Min(x, op.Wide("max")) : x;
}

Value Interpolate(AtenOp& op) {
  const Value start = op.Wide("self");
  const Value end = op.Wide("end");
  const Value weight = op.Wide("weight");
  const Value span = end - start;
  return Select(Abs(weight) < 0.5, start + weight * span, end - span * (1 - weight));
}

// From Winitzki's estimate, by Newton's steps on erf, or on erfc where erf is flat.
Value InverseErf(const Value& x) {
  constexpr double kA = 0.147;
  const Value size = Abs(x);
  const Value log = Log1p(-size) + Log1p(size);
  const Value middle = log / 2 + 2 / (std::numbers::pi * kA);
  const Value root = Sqrt(Square(middle) - log / kA);
  Value y = Sqrt(Select(middle > 0, -log / kA / (root + middle), root - middle));
  for (int step = 0; step < (x.dtype() == DType::kFloat64 ? 4 : 2); ++step) {
    const Value excess = Select(size < 0.5, Unary(kErf, y) - size, (1 - size) - Unary(kErfc, y));
    y = y - excess * Exp(Square(y)) / (2 * std::numbers::inv_sqrtpi);
  }
  return Sign(x) * Select(Equal(size, 1), INFINITY, y);
}

Value GeluTanh(const Value& x) { return Tanh((x + x * x * x * kGeluCubic) * kSqrtTwoOverPi); }
Value NormalCdf(const Value& x) { return (Unary(kErf, x * (1 / std::numbers::sqrt2)) + 1) * 0.5; }

Value Gelu(AtenOp& op) {
  const Value x = op.Wide("self");
  return op.Text("approximate") == "tanh" ? x * 0.5 * (GeluTanh(x) + 1) : x * NormalCdf(x);
}

Value GeluSlope(AtenOp& op) {
  const Value x = op.Wide("self");
  if (op.Text("approximate") != "tanh") {
    return NormalCdf(x) + x * Exp(x * x * -0.5) * (kSqrtTwoOverPi / 2);
  }
  const Value t = GeluTanh(x);
  return (t + 1 + x * (1 - t * t) * (x * x * (3 * kGeluCubic) + 1) * kSqrtTwoOverPi) * 0.5;
}

void AddFunctions(AtenTable& ops) {
  for (const ScalarOp function :
       {kNeg,  kAbs,   kSqrt,  kRsqrt, kExp,     kExpm1, kLog,  kLog1p,
        kSin,  kCos,   kTan,   kAsin,  kAcos,    kAtan,  kSinh, kCosh,
        kTanh, kAsinh, kAcosh, kAtanh, kSigmoid, kErf,   kErfc, kLgamma}) {
    ops.AddPointwise(absl::AsciiStrToLower(ScalarOpName(function)),
                     [function](AtenOp& op) { return Unary(function, op.Wide("self")); });
  }
  const auto add = [&](std::string_view names, Formula formula) {
    ops.AddPointwise(names, [formula](AtenOp& op) { return formula(op.Wide("self")); });
  };
  add("floor", [](const Value& x) { return Rounded(kFloor, x); });
  add("ceil", [](const Value& x) { return Rounded(kCeil, x); });
  add("round", [](const Value& x) { return Rounded(kRint, x); });
  add("trunc", Truncated);
  add("sign sgn",
      [](const Value& x) { return Select(x > 0, 1, Select(x < 0, -1, Select(IsNan(x), 0, x))); });
  add("reciprocal", [](const Value& x) { return 1 / x; });
  add("log2", [](const Value& x) { return Log(x) / std::numbers::ln2; });
  add("log10", [](const Value& x) { return Log(x) / std::numbers::ln10; });
  add("exp2", [](const Value& x) { return Pow(2, x); });
  add("erfinv", InverseErf);
  add("digamma", [](const Value& x) { return Select(Equal(x, 0), -1 / x, Unary(kDigamma, x)); });
  add("relu", [](const Value& x) { return Max(x, 0); });
  add("silu", [](const Value& x) { return x * Sigmoid(x); });
  ops.AddPointwise("gelu", Gelu);
  ops.AddPointwise("isnan", [](AtenOp& op) { return IsNan(op.Tensor("self")); });
  ops.AddPointwise("signbit", [](AtenOp& op) { return SignBit(Widen(op.Tensor("self"))); });
}

void AddArithmetic(AtenTable& ops) {
  const auto add = [&](std::string_view names, PairFormula formula) {
    ops.AddPointwise(names,
                     [formula](AtenOp& op) { return formula(op.Wide("self"), op.Wide("other")); });
  };
  const auto scaled = [](AtenOp& op, std::string_view name) {
    return op.Wide(name) * op.WideOr("alpha", 1);
  };
  ops.AddPointwise("add.Tensor add.Scalar",
                   [=](AtenOp& op) { return op.Wide("self") + scaled(op, "other"); });
  ops.AddPointwise("sub.Tensor sub.Scalar",
                   [=](AtenOp& op) { return op.Wide("self") - scaled(op, "other"); });
  ops.AddPointwise("rsub.Tensor rsub.Scalar",
                   [=](AtenOp& op) { return op.Wide("other") - scaled(op, "self"); });
  add("mul.Tensor mul.Scalar", [](const Value& a, const Value& b) { return a * b; });
  add("maximum", [](const Value& a, const Value& b) { return Max(a, b); });
  add("minimum", [](const Value& a, const Value& b) { return Min(a, b); });
  add("fmax", [](const Value& a, const Value& b) { return Select(IsNan(b) | (a > b), a, b); });
  add("fmin", [](const Value& a, const Value& b) { return Select(IsNan(b) | (a < b), a, b); });
  add("atan2", [](const Value& a, const Value& b) { return Binary(kAtan2, a, b); });
  add("hypot", [](const Value& a, const Value& b) {
    const Value large = Max(Abs(a), Abs(b));
    const Value ratio = Min(Abs(a), Abs(b)) / large;
    return large * Sqrt(Square(Select(IsNan(ratio), 0, ratio)) + 1);
  });
  ops.AddPointwise("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode", Divide);
  ops.AddPointwise("floor_divide",
                   [](AtenOp& op) { return FloorDivided(op.Wide("self"), Divisor(op)); });
  ops.AddPointwise("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor",
                   [](AtenOp& op) { return Remainder(op.Wide("self"), Divisor(op)); });
  ops.AddPointwise("fmod.Tensor fmod.Scalar",
                   [](AtenOp& op) { return op.Wide("self") % Divisor(op); });
  ops.AddPointwise("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar", Power);
  ops.AddPointwise("clamp clamp.Tensor clamp_min clamp_min.Tensor clamp_max clamp_max.Tensor",
                   Clamp);
  ops.AddPointwise("lerp.Scalar lerp.Tensor", Interpolate);
  ops.AddPointwise("addcmul", [](AtenOp& op) {
    return op.Wide("self") + op.Wide("value") * op.Wide("tensor1") * op.Wide("tensor2");
  });
  ops.AddPointwise("addcdiv", [](AtenOp& op) {
    return op.Wide("self") + op.Wide("value") * op.Wide("tensor1") / op.Wide("tensor2");
  });
}

void AddLogic(AtenTable& ops) {
  const auto compare = [&](const std::string& name, PairFormula formula) {
    ops.AddPointwise(absl::StrCat(name, ".Tensor ", name, ".Scalar"), [formula](AtenOp& op) {
      const DType common = op.CommonType("self", "other");
      return formula(op.As("self", common), op.As("other", common));
    });
  };
  compare("eq", [](const Value& a, const Value& b) { return Equal(a, b); });
  compare("ne", [](const Value& a, const Value& b) { return NotEqual(a, b); });
  compare("lt", [](const Value& a, const Value& b) { return a < b; });
  compare("le", [](const Value& a, const Value& b) { return a <= b; });
  compare("gt", [](const Value& a, const Value& b) { return a > b; });
  compare("ge", [](const Value& a, const Value& b) { return a >= b; });
  for (const ScalarOp function : {kAnd, kOr, kXor}) {
    const std::string name = absl::AsciiStrToLower(ScalarOpName(function));
    ops.AddPointwise("logical_" + name, [function](AtenOp& op) {
      return Binary(function, op.As("self", DType::kBool), op.As("other", DType::kBool));
    });
    ops.AddPointwise(absl::StrCat("bitwise_", name, ".Tensor bitwise_", name, ".Scalar"),
                     [function](AtenOp& op) {
                       const DType dtype = op.result().dtype;
                       return Binary(function, op.As("self", dtype), op.As("other", dtype));
                     });
  }
  ops.AddPointwise("logical_not", [](AtenOp& op) { return Not(op.As("self", DType::kBool)); });
  ops.AddPointwise("bitwise_not", [](AtenOp& op) { return Not(op.Tensor("self")); });
  ops.AddPointwise("bitwise_left_shift.Tensor __lshift__.Tensor __lshift__.Scalar", [](AtenOp& op) {
    const Value count = op.Wide("other");
    const Value is_within = (count >= 0) & (count < 8 * SizeOf(op.wide()));
    return Select(is_within, Binary(kShiftLeft, op.Wide("self"), count), 0);
  });
  ops.AddPointwise("bitwise_right_shift.Tensor __rshift__.Tensor __rshift__.Scalar",
                   [](AtenOp& op) {
                     const Value count = op.Wide("other");
                     return Binary(kShiftRight, op.Wide("self"), Select(count < 0, 63, count));
                   });
  ops.AddPointwise("where.self", [](AtenOp& op) {
    const DType dtype = op.result().dtype;
    return Select(op.As("condition", DType::kBool), op.As("self", dtype), op.As("other", dtype));
  });
  ops.AddPointwise("masked_fill.Scalar masked_fill.Tensor", [](AtenOp& op) {
    const DType dtype = op.result().dtype;
    return Select(op.As("mask", DType::kBool), op.As("value", dtype), op.As("self", dtype));
  });
}

void AddActivationGradients(AtenTable& ops) {
  const auto add = [&](std::string_view name, Value (*slope)(AtenOp& op)) {
    ops.AddPointwise(name, [slope](AtenOp& op) { return op.Wide("grad_output") * slope(op); });
  };
  add("gelu_backward", GeluSlope);
  add("tanh_backward", [](AtenOp& op) { return 1 - Square(op.Wide("output")); });
  add("sigmoid_backward", [](AtenOp& op) { return (1 - op.Wide("output")) * op.Wide("output"); });
  add("silu_backward", [](AtenOp& op) {
    const Value gate = Sigmoid(op.Wide("self"));
    return gate * (op.Wide("self") * (1 - gate) + 1);
  });
  ops.AddPointwise("threshold_backward", [](AtenOp& op) {
    return Select(op.Wide("self") <= op.Wide("threshold"), 0, op.Wide("grad_output"));
  });
  ops.AddPointwise("hardtanh", [](AtenOp& op) {
    return Min(Max(op.Wide("self"), op.Wide("min_val")), op.Wide("max_val"));
  });
  ops.AddPointwise("hardtanh_backward", [](AtenOp& op) {
    const Value x = op.Wide("self");
    return Select((x <= op.Wide("min_val")) | (x >= op.Wide("max_val")), 0, op.Wide("grad_output"));
  });
}

Value Draw(AtenOp& op) {
  const DType dtype = op.result().dtype;
  const Shape flat = {op.result().elements()};
  if (!IsFloat(dtype)) {
    const Random bits{Random::Distribution::kBits};
    return Cast(op.builder().Apply(bits, {op.RandomKey()}, DType::kUint64, flat), DType::kInt64);
  }
  const Random reals{op.Bool("is_normal") ? Random::Distribution::kNormal
                                          : Random::Distribution::kUniform};
  return op.builder().Apply(reals, {op.RandomKey()}, dtype, flat);
}

}  // namespace

void AddAtenPointwise(AtenTable& ops) {
  AddFunctions(ops);
  AddArithmetic(ops);
  AddLogic(ops);
  AddActivationGradients(ops);
  ops.AddPointwise("berth.copy", [](AtenOp& op) { return op.As("source", op.result().dtype); });
  ops.Add("berth.random", Draw);
  ops.Add("berth.require", [](AtenOp& op) {
    op.Check(
        op.As("condition", DType::kInt32), 1, 2,
        [message = std::string(op.Text("message"))](int64_t) { return InvalidArgument(message); });
    return op.Tensor("condition");
  });
  ops.Add("berth.count",
          [](AtenOp& op) { return Iota(op.builder(), DType::kInt64, {op.result().elements()}); });
}

}  // namespace berth
