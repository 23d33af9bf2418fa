#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor/dtype.h"

namespace berth {

// A function of single elements. None can fail or trap, whatever its arguments.
//
// Only kInput, kConstant, kCast and kSelect meet narrow types. All others take and give a
// ComputeType, and their arguments have one type. Integer arithmetic wraps around.
enum class ScalarOp : uint8_t {
  // Leaves.
  kInput,     // The element of input number `immediate`.
  kConstant,  // The value whose bits are the low bytes of `immediate`.
  kIndex,     // The element's row-major position in the shape that is mapped over, as int64.

  // To the term's type. Floats become integers toward zero; NaN and values outside int32 (for
  // types up to 32 bits but uint32) or int64 give that type's minimum, which then wraps to the
  // target; uint64 also takes floats up to 2^64. To bool: whether the value is not zero.
  kCast,

  // Numbers.
  kNeg,
  kAbs,

  // Integers (bitwise) and bool (logical).
  kNot,

  // Floats.
  kFloor,
  kCeil,
  kRint,  // Ties to even.
  kSqrt,
  kRsqrt,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
  kSigmoid,
  kErf,
  kErfc,
  kLgamma,
  kDigamma,

  // Two numbers.
  kAdd,
  kSub,
  kMul,
  kDiv,  // Integers: toward zero; x / 0 is 0, and the minimum / -1 is the minimum.
  kRem,  // With the sign of the dividend. Integers: x % 0 and x % -1 are 0.
  kPow,  // Integers: a negative exponent gives 0.
  kMin,  // NaN if either is.
  kMax,
  kAtan2,  // Floats.

  // Two integers (bitwise) or bools (logical).
  kAnd,
  kOr,
  kXor,

  // Two integers. The count is clamped to [0, bits - 1]; signed values shift arithmetically.
  kShiftLeft,
  kShiftRight,

  // Two numbers or bools, giving bool.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,

  // A bool, the value if it is true, the value if it is false.
  kSelect,
};

// How many earlier terms the op takes.
constexpr int Arity(ScalarOp op) {
  if (op < ScalarOp::kCast) return 0;
  if (op < ScalarOp::kAdd) return 1;
  return op < ScalarOp::kSelect ? 2 : 3;
}

constexpr bool IsComparison(ScalarOp op) {
  return op >= ScalarOp::kEqual && op <= ScalarOp::kLessEqual;
}

// "Add" for kAdd.
std::string_view ScalarOpName(ScalarOp op);

struct Term {
  ScalarOp op = ScalarOp::kInput;
  DType dtype = DType::kInvalid;       // Of the result.
  std::array<int32_t, 3> arguments{};  // Positions of earlier terms; unused ones are 0.
  uint64_t immediate = 0;

  bool operator==(const Term&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Term& term) {
    return Hash::combine(std::move(hash), term.op, term.dtype, term.arguments, term.immediate);
  }
};

// A straight-line formula from one element of each input to one element of each output.
struct Expression {
  std::vector<Term> terms;
  std::vector<int32_t> results;  // The term that each output takes.

  // Output 0 is input 0.
  static Expression Identity(DType dtype) { return {{{ScalarOp::kInput, dtype}}, {0}}; }

  bool IsIdentity() const {
    return results.size() == 1 && terms.size() == 1 && terms[0].op == ScalarOp::kInput;
  }

  // Appends a term and returns its position.
  int32_t Add(const Term& term) {
    terms.push_back(term);
    return static_cast<int32_t>(terms.size()) - 1;
  }

  // "Add(Mul(in0, in1), 1)", with shared terms named first.
  std::string ToString() const;

  bool operator==(const Expression&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Expression& expression) {
    return Hash::combine(std::move(hash), expression.terms, expression.results);
  }
};

}  // namespace berth
