#include "core/ir/reference/scalar_function.h"

#include <type_traits>

#include "core/ir/kernel_math/scalar_math.h"
#include "core/ir/reference/dispatch.h"

namespace berth {
namespace {

template <typename T, auto kFormula>
uint64_t OnWords(uint64_t x, uint64_t y, uint64_t /*unused*/) {
  if constexpr (std::is_invocable_v<decltype(kFormula), T>) {
    return ToWord(kFormula(FromWord<T>(x)));
  } else {
    return ToWord(kFormula(FromWord<T>(x), FromWord<T>(y)));
  }
}

uint64_t SelectWord(uint64_t condition, uint64_t if_true, uint64_t if_false) {
  return scalar::Select(FromWord<bool>(condition), if_true, if_false);
}

ScalarFunction FindCast(DType from, DType to) {
  return DispatchDType(from, [to]<typename From>(From) {
    return DispatchDType(to, []<typename To>(To) -> ScalarFunction {
      return OnWords<From, scalar::Cast<To, From>>;
    });
  });
}

#define BERTH_FIND(Name) \
  if (op == ScalarOp::k##Name) return OnWords<T, scalar::Name<T>>

template <typename T>
ScalarFunction FindFloatFormula(ScalarOp op) {
  BERTH_FIND(Floor);
  BERTH_FIND(Ceil);
  BERTH_FIND(Rint);
  BERTH_FIND(Sqrt);
  BERTH_FIND(Rsqrt);
  BERTH_FIND(Exp);
  BERTH_FIND(Expm1);
  BERTH_FIND(Log);
  BERTH_FIND(Log1p);
  BERTH_FIND(Sin);
  BERTH_FIND(Cos);
  BERTH_FIND(Tan);
  BERTH_FIND(Asin);
  BERTH_FIND(Acos);
  BERTH_FIND(Atan);
  BERTH_FIND(Sinh);
  BERTH_FIND(Cosh);
  BERTH_FIND(Tanh);
  BERTH_FIND(Asinh);
  BERTH_FIND(Acosh);
  BERTH_FIND(Atanh);
  BERTH_FIND(Sigmoid);
  BERTH_FIND(Erf);
  BERTH_FIND(Erfc);
  BERTH_FIND(Lgamma);
  BERTH_FIND(Digamma);
  BERTH_FIND(Atan2);
  return nullptr;
}

template <typename T>
ScalarFunction FindFormula(ScalarOp op) {
  BERTH_FIND(Equal);
  BERTH_FIND(NotEqual);
  BERTH_FIND(Less);
  BERTH_FIND(LessEqual);
  BERTH_FIND(Min);
  BERTH_FIND(Max);
  if constexpr (!std::is_same_v<T, bool>) {
    BERTH_FIND(Add);
    BERTH_FIND(Sub);
    BERTH_FIND(Mul);
    BERTH_FIND(Div);
    BERTH_FIND(Rem);
    BERTH_FIND(Pow);
    BERTH_FIND(Neg);
    BERTH_FIND(Abs);
  }
  if constexpr (std::is_floating_point_v<T>) {
    return FindFloatFormula<T>(op);
  } else {
    BERTH_FIND(Not);
    BERTH_FIND(And);
    BERTH_FIND(Or);
    BERTH_FIND(Xor);
    if constexpr (!std::is_same_v<T, bool>) {
      BERTH_FIND(ShiftLeft);
      BERTH_FIND(ShiftRight);
    }
    return nullptr;
  }
}

#undef BERTH_FIND

}  // namespace

ScalarFunction FindScalarFunction(ScalarOp op, DType argument, DType result) {
  if (op == ScalarOp::kCast) return FindCast(argument, result);
  if (op == ScalarOp::kSelect) return SelectWord;
  if (argument != ComputeType(argument)) return nullptr;
  return DispatchComputeType(argument, [op]<typename T>(T) { return FindFormula<T>(op); });
}

}  // namespace berth
