#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/frontends/tensorflow/ops/flow/objects.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using Formula = Value (*)(const Value&, const Value&);

constexpr std::pair<const char*, ScalarOp> kBinaryOps[] = {
    {"Atan2", ScalarOp::kAtan2},    {"BitwiseAnd", ScalarOp::kAnd}, {"BitwiseOr", ScalarOp::kOr},
    {"BitwiseXor", ScalarOp::kXor}, {"LogicalAnd", ScalarOp::kAnd}, {"LogicalOr", ScalarOp::kOr},
    {"Maximum", ScalarOp::kMax},    {"Minimum", ScalarOp::kMin},    {"Mul", ScalarOp::kMul},
    {"Sub", ScalarOp::kSub},
};

// `y`, which must have no zero if it holds integers and there is anything to divide.
Value Divisor(const Value& x, const Value& y) {
  if (IsInteger(y.dtype()) && x.elements() > 0) {
    RequireAll(NotEqual(y, 0), "Integer division by zero");
  }
  return y;
}

Value Divide(const Value& x, const Value& y) { return x / Divisor(x, y); }
Value Remainder(const Value& x, const Value& y) { return x % Divisor(x, y); }

// Whether a quotient that was rounded toward zero, and left this remainder, lies above its floor.
Value RoundedUp(const Value& remainder, const Value& y) {
  return NotEqual(remainder, 0) & NotEqual(remainder < 0, y < 0);
}

Value FloorDivide(const Value& x, const Value& y) {
  const Value quotient = Divide(x, y);
  return IsFloat(x.dtype()) ? Floor(quotient) : quotient - Cast(RoundedUp(x % y, y), x.dtype());
}

Value FloorRemainder(const Value& x, const Value& y) {
  const Value remainder = Remainder(x, y);
  return Select(RoundedUp(remainder, y), remainder + y, remainder);
}

Value TruncateDivide(const Value& x, const Value& y) {
  const Value quotient = Divide(x, y);
  if (!IsFloat(x.dtype())) return quotient;
  return Select(quotient < 0, Unary(ScalarOp::kCeil, quotient), Floor(quotient));
}

Value Power(const Value& x, const Value& y) {
  if (IsInteger(y.dtype()) && x.elements() > 0) {
    RequireAll(y >= 0, "Integers to negative integer powers are not allowed");
  }
  const std::optional<HostTensor> exponent =
      y.rank() == 0 && IsNumeric(y.dtype()) ? y.builder().ConstantOf(y) : std::nullopt;
  if (!exponent || x.dtype() != y.dtype()) return Pow(x, y);
  // The powers that losses, GELU and their gradients use cost a fraction of the general one.
  if (exponent->DoubleAt(0) == 1) return x;
  if (exponent->DoubleAt(0) == 2) return x * x;
  if (exponent->DoubleAt(0) == 3) return Cast(Square(Widen(x)) * Widen(x), x.dtype());
  return Pow(x, y);
}

template <ScalarOp kShift>
Value Shift(const Value& x, const Value& count) {
  return Binary(kShift, x, Min(count, 8 * SizeOf(x.dtype()) - 1));
}

Value JoinStrings(const Value& x, const Value& y) {
  const std::optional<Shape> shape = BroadcastShapes(x.shape(), y.shape());
  if (!shape) {
    return x.builder().Fail(InvalidArgument("Incompatible shapes: ", ShapeString(x.shape()),
                                            " vs. ", ShapeString(y.shape())));
  }
  const auto join = [](absl::Span<const HostTensor> in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(HostTensor sum, HostTensor::Allocate(DType::kString, in[0].shape()));
    for (int64_t i = 0; i < sum.elements(); ++i) {
      sum.values<std::string>()[i] =
          in[0].values<std::string>()[i] + in[1].values<std::string>()[i];
    }
    return HostTensors{sum};
  };
  return x.builder().Compute("add strings", {BroadcastTo(x, *shape), BroadcastTo(y, *shape)},
                             {Type::Tensor(DType::kString, *shape)}, join)[0];
}

Value Add(const Value& x, const Value& y) {
  const bool strings = x.dtype() == DType::kString && y.dtype() == DType::kString;
  return strings ? JoinStrings(x, y) : x + y;
}

constexpr std::pair<const char*, Formula> kBinaryFormulas[] = {
    {"Add", Add},
    {"AddV2", Add},
    {"Div", Divide},
    {"FloorDiv", FloorDivide},
    {"FloorMod", FloorRemainder},
    {"LeftShift", Shift<ScalarOp::kShiftLeft>},
    {"Mod", Remainder},
    {"Pow", Power},
    {"RealDiv", Divide},
    {"RightShift", Shift<ScalarOp::kShiftRight>},
    {"TruncateDiv", TruncateDivide},
    {"TruncateMod", Remainder},
};

Value SquaredDifference(const Value& x, const Value& y) {
  const Value difference = x - y;
  return Conjugate(difference) * difference;
}

// These take a function's result, conjugated, and the gradient of that.
constexpr std::pair<const char*, Formula> kGradientFormulas[] = {
    {"InvGrad", [](const Value& y, const Value& dy) { return -dy * y * y; }},
    {"ReciprocalGrad", [](const Value& y, const Value& dy) { return -dy * y * y; }},
    {"RsqrtGrad", [](const Value& y, const Value& dy) { return -0.5 * (dy * y) * (y * y); }},
    {"SqrtGrad", [](const Value& y, const Value& dy) { return 0.5 * dy / y; }},
};

// These are computed in the wide type, and rounded once.
constexpr std::pair<const char*, Formula> kWideFormulas[] = {
    {"DivNoNan", [](const Value& x, const Value& y) { return Select(Equal(y, 0), 0, x / y); }},
    {"MulNoNan", [](const Value& x, const Value& y) { return Select(Equal(y, 0), 0, x * y); }},
    {"SigmoidGrad", [](const Value& y, const Value& dy) { return dy * y * (1 - y); }},
    {"TanhGrad", [](const Value& y, const Value& dy) { return dy * (1 - y * y); }},
    {"SquaredDifference", SquaredDifference},
    {"Xdivy", [](const Value& x, const Value& y) { return Select(Equal(x, 0), 0, x / y); }},
    {"Xlog1py",
     [](const Value& x, const Value& y) { return Select(Equal(x, 0), 0, x * Log1p(y)); }},
    {"Xlogy", [](const Value& x, const Value& y) { return Select(Equal(x, 0), 0, x * Log(y)); }},
};

absl::Status AddN(OpContext& op) {
  if (op.raw_input(0).Is(Type::Kind::kList) || op.raw_input(0).Is(Type::Kind::kOptional)) {
    std::vector<Value> objects(op.input_count());
    for (int i = 0; i < op.input_count(); ++i) objects[i] = op.raw_input(i);
    return op.Return(AddObjects(objects));
  }
  const Value first = op.input(0);
  BERTH_RETURN_IF_ERROR(RequireNumeric(first, "input 0"));
  Value sum = Widen(first);
  for (int i = 1; i < op.input_count(); ++i) {
    const Value term = op.input(i);
    BERTH_RETURN_IF_ERROR(RequireSameType(first, term));
    BERTH_REQUIRE(term.shape() == first.shape(), "Inputs to operation ", op.name(), " of type ",
                  op.op(),
                  " must have the same size and shape.  Input 0: ", ShapeString(first.shape()),
                  " != input ", i, ": ", ShapeString(term.shape()));
    sum = sum + Widen(term);
  }
  return op.Return(Cast(sum, first.dtype()));
}

}  // namespace

void AddBinaryOps(OpTable& ops) {
  for (const auto& [name, scalar] : kBinaryOps) {
    ops.Add(name, 2, [scalar](OpContext& op) {
      return op.Return(Binary(scalar, op.input(0), op.input(1)));
    });
  }
  for (const auto& [name, formula] : kBinaryFormulas) {
    ops.Add(name, 2,
            [formula](OpContext& op) { return op.Return(formula(op.input(0), op.input(1))); });
  }
  const auto add_wide = [&](const char* name, Formula formula, bool conjugates) {
    ops.Add(name, 2, [=](OpContext& op) {
      const Value x = conjugates ? Conjugate(op.input(0)) : op.input(0);
      const Value y = op.input(1);
      BERTH_RETURN_IF_ERROR(RequireSameType(x, y));
      return op.Return(Cast(formula(Widen(x), Widen(y)), x.dtype()));
    });
  };
  for (const auto& [name, formula] : kWideFormulas) add_wide(name, formula, false);
  for (const auto& [name, formula] : kGradientFormulas) add_wide(name, formula, true);
  ops.Add("AddN", kVariadic, AddN);
  ops.Add("AccumulateNV2", kVariadic, AddN);
}

}  // namespace berth
