#include "core/ir/builder/elementwise.h"

#include <cstring>
#include <utility>

#include "core/ir/builder/complex.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using enum ScalarOp;

bool Takes(ScalarOp op, DType dtype) {
  if (op == kEqual || op == kNotEqual) return true;
  if (op == kNot || op == kAnd || op == kOr || op == kXor) {
    return IsInteger(dtype) || dtype == DType::kBool;
  }
  if (op == kShiftLeft || op == kShiftRight) return IsInteger(dtype);
  if ((op >= kFloor && op <= kDigamma) || op == kAtan2) return IsFloat(dtype);
  return IsNumeric(dtype) || (IsComparison(op) && dtype == DType::kBool);
}

// The one value of a constant whose elements are all the same element.
std::optional<HostTensor> UniformConstant(const Value& x) {
  if (!x.builder().module().values[x.access().value].constant || x.dtype() == DType::kString ||
      x.elements() == 0 || !x.access().layout.IsUniform()) {
    return std::nullopt;
  }
  return x.builder().ConstantOf(
      Value(&x.builder(), Access{x.access().value, x.access().offset, {x.dtype()}}));
}

bool IsConstant(const Value& x, double number) {
  const std::optional<HostTensor> constant = UniformConstant(x);
  return constant && constant->DoubleAt(0) == number;
}

// One Map over broadcast arguments. Along an axis where no argument varies it computes one element.
class MapBuilder {
 public:
  explicit MapBuilder(absl::Span<const Value> arguments)
      : builder_(arguments[0].builder()), arguments_(arguments.begin(), arguments.end()) {
    for (const Value& argument : arguments) {
      if (!builder_.RequireTensor(argument)) return;
      std::optional<Shape> joint = BroadcastShapes(shape_, argument.shape());
      if (!joint) {
        builder_.Fail(InvalidArgument("Incompatible shapes: ", ShapeString(shape_), " vs. ",
                                      ShapeString(argument.shape())));
        return;
      }
      shape_ = *std::move(joint);
    }
    for (Value& argument : arguments_) argument = BroadcastTo(argument, shape_);
    if (builder_.status().ok()) DropUniformAxes();
  }

  bool ok() const { return builder_.status().ok(); }
  const Shape& shape() const { return shape_; }

  // The term for argument `i`. The commonest constants go into the formula; the others stay inputs,
  // so that a new value does not need a new kernel.
  int32_t Load(size_t i) {
    const Value& argument = arguments_[i];
    if (const std::optional<HostTensor> constant = UniformConstant(argument);
        constant && !IsComplex(argument.dtype())) {
      if (const double value = constant->DoubleAt(0); value == 0 || value == 1 || value == -1) {
        Term term{kConstant, argument.dtype()};
        std::memcpy(&term.immediate, constant->data(), constant->bytes());
        return expression_.Add(term);
      }
    }
    inputs_.push_back(argument);
    return expression_.Add({kInput, argument.dtype(), {}, inputs_.size() - 1});
  }

  int32_t Convert(int32_t term, DType dtype) {
    return expression_.terms[term].dtype == dtype ? term : expression_.Add({kCast, dtype, {term}});
  }

  int32_t Add(const Term& term) { return expression_.Add(term); }

  Value Finish(int32_t result) {
    const DType dtype = expression_.terms[result].dtype;
    expression_.results = {result};
    const Value computed =
        builder_.Apply(Map{std::move(expression_)}, inputs_, dtype, arguments_[0].shape());
    return BroadcastTo(computed, shape_);
  }

 private:
  void DropUniformAxes() {
    for (int axis = 0; axis < std::ssize(shape_); ++axis) {
      const auto varies = [&](const Value& x) { return x.access().layout.strides[axis] != 0; };
      if (shape_[axis] <= 1 || std::ranges::any_of(arguments_, varies)) continue;
      for (Value& argument : arguments_) argument = Narrow(argument, axis, 0, 1);
    }
  }

  Builder& builder_;
  absl::InlinedVector<Value, 3> arguments_;
  absl::InlinedVector<Value, 3> inputs_;
  Shape shape_;
  Expression expression_;
};

Value Compute(ScalarOp op, absl::Span<const Value> arguments) {
  if (IsComplex(arguments[0].dtype())) return ComplexFunction(op, arguments);
  Builder& builder = arguments[0].builder();
  MapBuilder map(arguments);
  if (!map.ok()) return builder.Invalid();
  const DType dtype = arguments[0].dtype();
  if (arguments.back().dtype() != dtype) {
    return builder.Fail(
        InvalidArgument("the types ", dtype, " and ", arguments.back().dtype(), " differ"));
  }
  if (!Takes(op, dtype)) {
    return builder.Fail(InvalidArgument(ScalarOpName(op), " does not take ", dtype));
  }
  if ((op == kMul || op == kDiv) && IsConstant(arguments[1], 1)) {
    return BroadcastTo(arguments[0], map.shape());
  }
  if (op == kMul && IsConstant(arguments[0], 1)) return BroadcastTo(arguments[1], map.shape());

  Term term{op, IsComparison(op) ? DType::kBool : ComputeType(dtype)};
  for (size_t i = 0; i < arguments.size(); ++i) {
    term.arguments[i] = map.Convert(map.Load(i), ComputeType(dtype));
  }
  return map.Finish(map.Convert(map.Add(term), IsComparison(op) ? DType::kBool : dtype));
}

Value Compute(ScalarOp op, const Operand& a, const Operand& b) {
  return Binary(op, a.Beside(b), b.Beside(a));
}

}  // namespace

Value Cast(const Value& x, DType dtype) {
  if (x.is_tensor() && x.dtype() == dtype) return x;
  if (IsComplex(dtype))
    return MakeComplex(Cast(RealPart(x), PartType(dtype)), Cast(ImaginaryPart(x), PartType(dtype)));
  if (IsComplex(x.dtype()))
    return dtype == DType::kBool ? NotEqual(x, 0) : Cast(RealPart(x), dtype);
  MapBuilder map({x});
  if (!map.ok()) return x.builder().Invalid();
  if (x.dtype() == DType::kString || !(IsNumeric(dtype) || dtype == DType::kBool)) {
    return x.builder().Fail(Unimplemented("Cast ", x.dtype(), " to ", dtype, " is not supported"));
  }
  return map.Finish(map.Convert(map.Load(0), dtype));
}

Value Widen(const Value& x) { return Cast(x, ComputeType(x.dtype())); }

Value Unary(ScalarOp op, const Value& x) { return Compute(op, {x}); }

Value Binary(ScalarOp op, const Value& a, const Value& b) { return Compute(op, {a, b}); }

Value Operand::Beside(const Operand& other) const {
  if (tensor_ != nullptr) return *tensor_;
  const Value& tensor = *other.tensor_;
  Builder& builder = tensor.builder();
  if (!builder.RequireTensor(tensor)) return builder.Invalid();
  return is_integer_ ? builder.Integer(tensor.dtype(), integer_)
                     : builder.Scalar(tensor.dtype(), real_);
}

Value Select(const Value& condition, const Operand& a, const Operand& b) {
  Builder& builder = condition.builder();
  const std::array arguments = {condition, a.Beside(b), b.Beside(a)};
  if (IsComplex(arguments[1].dtype()) && arguments[2].dtype() == arguments[1].dtype()) {
    return FromParts(Select(ExpandDims(condition, condition.rank()), ToParts(arguments[1]),
                            ToParts(arguments[2])));
  }
  MapBuilder map(arguments);
  if (!map.ok()) return builder.Invalid();
  const DType dtype = arguments[1].dtype();
  if (condition.dtype() != DType::kBool || arguments[2].dtype() != dtype) {
    return builder.Fail(InvalidArgument("cannot select between ", dtype, " and ",
                                        arguments[2].dtype(), " by ", condition.dtype()));
  }
  if (const std::optional<HostTensor> constant = UniformConstant(condition)) {
    return BroadcastTo(arguments[constant->IntegerAt(0) != 0 ? 1 : 2], map.shape());
  }
  return map.Finish(map.Add({kSelect, dtype, {map.Load(0), map.Load(1), map.Load(2)}}));
}

Value operator+(const Operand& a, const Operand& b) { return Compute(kAdd, a, b); }
Value operator-(const Operand& a, const Operand& b) { return Compute(kSub, a, b); }
Value operator*(const Operand& a, const Operand& b) { return Compute(kMul, a, b); }
Value operator/(const Operand& a, const Operand& b) { return Compute(kDiv, a, b); }
Value operator%(const Operand& a, const Operand& b) { return Compute(kRem, a, b); }
Value operator<(const Operand& a, const Operand& b) { return Compute(kLess, a, b); }
Value operator<=(const Operand& a, const Operand& b) { return Compute(kLessEqual, a, b); }
Value operator>(const Operand& a, const Operand& b) { return b < a; }
Value operator>=(const Operand& a, const Operand& b) { return b <= a; }
Value operator&(const Operand& a, const Operand& b) { return Compute(kAnd, a, b); }
Value operator|(const Operand& a, const Operand& b) { return Compute(kOr, a, b); }
Value Equal(const Operand& a, const Operand& b) { return Compute(kEqual, a, b); }
Value NotEqual(const Operand& a, const Operand& b) { return Compute(kNotEqual, a, b); }
Value Min(const Operand& a, const Operand& b) { return Compute(kMin, a, b); }
Value Max(const Operand& a, const Operand& b) { return Compute(kMax, a, b); }
Value Pow(const Operand& a, const Operand& b) { return Compute(kPow, a, b); }

Value Sign(const Value& x) {
  if (IsComplex(x.dtype())) return Select(Equal(x, 0), 0, x / Abs(x));
  return Select(x > 0, 1, Select(x < 0, -1, x));
}

Value Iota(Builder& builder, DType dtype, const Shape& shape, int axis) {
  if (axis < 0 || axis >= std::ssize(shape)) {
    return builder.Fail(InvalidArgument("shape ", ShapeString(shape), " has no axis ", axis));
  }
  Shape line(shape.size(), 1);
  line[axis] = shape[axis];
  const Expression index{{{kIndex, DType::kInt64}}, {0}};
  return BroadcastTo(Cast(builder.Apply(Map{index}, {}, DType::kInt64, line), dtype), shape);
}

}  // namespace berth
