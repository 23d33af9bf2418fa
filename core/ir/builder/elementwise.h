#pragma once

#include <concepts>
#include <type_traits>

#include "core/ir/builder/builder.h"

// Elementwise functions of tensors. Arguments broadcast as in NumPy and must have one type; a C++
// number takes the type of the tensor beside it. Any numeric type works: narrow ones are widened,
// computed and rounded. A type that the ScalarOp does not take is an error.

namespace berth {

Value Cast(const Value& x, DType dtype);

// `x` in its ComputeType. Widen first and Cast last to round a formula over halves only once.
Value Widen(const Value& x);

Value Unary(ScalarOp op, const Value& x);

// Strings can be compared for equality.
Value Binary(ScalarOp op, const Value& a, const Value& b);

// A tensor, or a C++ number that is yet to be given a type.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor): formulas mix tensors and numbers.
  Operand(const Value& tensor) : tensor_(&tensor) {}
  template <std::floating_point T>
  Operand(T number) : real_(number) {}
  template <std::integral T>
  Operand(T number) : integer_(static_cast<int64_t>(number)), is_integer_(true) {}
  // NOLINTEND(google-explicit-constructor)

  // REQUIRES: this or `other` is a tensor.
  Value Beside(const Operand& other) const;

 private:
  const Value* tensor_ = nullptr;
  double real_ = 0;
  int64_t integer_ = 0;
  bool is_integer_ = false;
};

// One of `a` and `b` must be a tensor. They may be strings.
Value Select(const Value& condition, const Operand& a, const Operand& b);

Value operator+(const Operand& a, const Operand& b);
Value operator-(const Operand& a, const Operand& b);
Value operator*(const Operand& a, const Operand& b);
Value operator/(const Operand& a, const Operand& b);  // Integers: toward zero, and unchecked.
Value operator%(const Operand& a, const Operand& b);
Value operator<(const Operand& a, const Operand& b);
Value operator<=(const Operand& a, const Operand& b);
Value operator>(const Operand& a, const Operand& b);
Value operator>=(const Operand& a, const Operand& b);
Value operator&(const Operand& a, const Operand& b);
Value operator|(const Operand& a, const Operand& b);
Value Equal(const Operand& a, const Operand& b);
Value NotEqual(const Operand& a, const Operand& b);
Value Min(const Operand& a, const Operand& b);
Value Max(const Operand& a, const Operand& b);
Value Pow(const Operand& a, const Operand& b);

inline Value operator-(const Value& x) { return Unary(ScalarOp::kNeg, x); }
inline Value Not(const Value& x) { return Unary(ScalarOp::kNot, x); }
inline Value Abs(const Value& x) { return Unary(ScalarOp::kAbs, x); }
inline Value Floor(const Value& x) { return Unary(ScalarOp::kFloor, x); }
inline Value Sqrt(const Value& x) { return Unary(ScalarOp::kSqrt, x); }
inline Value Rsqrt(const Value& x) { return Unary(ScalarOp::kRsqrt, x); }
inline Value Exp(const Value& x) { return Unary(ScalarOp::kExp, x); }
inline Value Log(const Value& x) { return Unary(ScalarOp::kLog, x); }
inline Value Log1p(const Value& x) { return Unary(ScalarOp::kLog1p, x); }
inline Value Tanh(const Value& x) { return Unary(ScalarOp::kTanh, x); }
inline Value Sigmoid(const Value& x) { return Unary(ScalarOp::kSigmoid, x); }
inline Value Square(const Value& x) { return x * x; }

// -1, 0 or 1; NaN for NaN.
Value Sign(const Value& x);

// A tensor of `shape` whose elements are their own index along `axis`.
Value Iota(Builder& builder, DType dtype, const Shape& shape, int axis = 0);

}  // namespace berth
