#pragma once

// The formula of every ScalarOp and Combiner, for the host and for CUDA. ScalarOp::kX is
// berth::scalar::X, and expression.h states what each computes. NVRTC embeds this file, so it may
// include nothing that NVRTC lacks.

#ifndef __CUDACC_RTC__
#include <math.h>
#endif

#include "core/tensor/half.h"

namespace berth::scalar {

template <typename A, typename B>
inline constexpr bool kSame = false;
template <typename T>
inline constexpr bool kSame<T, T> = true;

template <typename T>
inline constexpr bool kIsFloat = kSame<T, float> || kSame<T, double>;
template <typename T>
inline constexpr bool kIsHalf = kSame<T, Float16> || kSame<T, Bfloat16>;
template <typename T>
inline constexpr bool kIsSigned = static_cast<T>(-1) < static_cast<T>(0);

// An integer in the unsigned type of its size, where arithmetic wraps. Floats stay as they are.
template <typename T>
BERTH_HOST_DEVICE inline auto Wrapping(T x) {
  if constexpr (kIsFloat<T>) {
    return x;
  } else if constexpr (sizeof(T) == 8) {
    return static_cast<unsigned long long>(x);
  } else {
    return static_cast<unsigned>(x);
  }
}

// The greatest value of a compute type: infinity for floats.
template <typename T>
BERTH_HOST_DEVICE inline T Highest() {
  if constexpr (kIsFloat<T>) {
    return static_cast<T>(BitCast<float>(0x7f800000U));
  } else if constexpr (kIsSigned<T>) {
    return static_cast<T>(Wrapping(static_cast<T>(-1)) >> 1);
  } else {
    return static_cast<T>(-1);
  }
}

template <typename T>
BERTH_HOST_DEVICE inline T Lowest() {
  if constexpr (kIsFloat<T>) {
    return -Highest<T>();
  } else if constexpr (kIsSigned<T>) {
    return -Highest<T>() - 1;
  } else {
    return static_cast<T>(0);
  }
}

template <typename T>
BERTH_HOST_DEVICE inline bool IsNan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

// A float rounded toward zero to the signed type To, or To's minimum if it does not fit.
template <typename To, typename From>
BERTH_HOST_DEVICE inline To Truncate(From x) {
  const From limit = -static_cast<From>(Lowest<To>());
  return x >= -limit && x < limit ? static_cast<To>(x) : Lowest<To>();
}

template <typename To, typename From>
BERTH_HOST_DEVICE inline To Cast(From x) {
  if constexpr (kSame<To, From>) {
    return x;
  } else if constexpr (kIsHalf<From>) {
    return Cast<To>(static_cast<float>(x));
  } else if constexpr (kIsHalf<To>) {
    return To(static_cast<float>(x));
  } else if constexpr (kSame<To, bool>) {
    return x != static_cast<From>(0);
  } else if constexpr (kIsFloat<To> || !kIsFloat<From>) {
    return static_cast<To>(x);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  } else if constexpr (sizeof(To) < 4 || (sizeof(To) == 4 && kIsSigned<To>)) {
    return static_cast<To>(Truncate<int>(x));
  } else if constexpr (sizeof(To) == 4 || kIsSigned<To>) {
    return static_cast<To>(Truncate<long long>(x));
  } else {
    const bool fits = x >= 0 && x < static_cast<From>(18446744073709551616.0);
    return fits ? static_cast<To>(x) : static_cast<To>(Truncate<long long>(x));
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define BERTH_UNARY_FORMULA(Name, ...)   \
  template <typename T>                  \
  BERTH_HOST_DEVICE inline T Name(T x) { \
    return static_cast<T>(__VA_ARGS__);  \
  }
#define BERTH_BINARY_FORMULA(Result, Name, ...)    \
  template <typename T>                            \
  BERTH_HOST_DEVICE inline Result Name(T x, T y) { \
    return static_cast<Result>(__VA_ARGS__);       \
  }
// NOLINTEND(bugprone-macro-parentheses)

BERTH_UNARY_FORMULA(Neg, -Wrapping(x))
BERTH_UNARY_FORMULA(Floor, floor(x))
BERTH_UNARY_FORMULA(Ceil, ceil(x))
BERTH_UNARY_FORMULA(Rint, rint(x))
BERTH_UNARY_FORMULA(Sqrt, sqrt(x))
BERTH_UNARY_FORMULA(Rsqrt, T{1} / sqrt(x))
BERTH_UNARY_FORMULA(Exp, exp(x))
BERTH_UNARY_FORMULA(Expm1, expm1(x))
BERTH_UNARY_FORMULA(Log, log(x))
BERTH_UNARY_FORMULA(Log1p, log1p(x))
BERTH_UNARY_FORMULA(Sin, sin(x))
BERTH_UNARY_FORMULA(Cos, cos(x))
BERTH_UNARY_FORMULA(Tan, tan(x))
BERTH_UNARY_FORMULA(Asin, asin(x))
BERTH_UNARY_FORMULA(Acos, acos(x))
BERTH_UNARY_FORMULA(Atan, atan(x))
BERTH_UNARY_FORMULA(Sinh, sinh(x))
BERTH_UNARY_FORMULA(Cosh, cosh(x))
BERTH_UNARY_FORMULA(Tanh, tanh(x))
BERTH_UNARY_FORMULA(Asinh, asinh(x))
BERTH_UNARY_FORMULA(Acosh, acosh(x))
BERTH_UNARY_FORMULA(Atanh, atanh(x))
BERTH_UNARY_FORMULA(Sigmoid, T{1} / (T{1} + exp(-x)))
BERTH_UNARY_FORMULA(Erf, erf(x))
BERTH_UNARY_FORMULA(Erfc, erfc(x))

BERTH_BINARY_FORMULA(T, Add, Wrapping(x) + Wrapping(y))
BERTH_BINARY_FORMULA(T, Sub, Wrapping(x) - Wrapping(y))
BERTH_BINARY_FORMULA(T, Mul, Wrapping(x) * Wrapping(y))
BERTH_BINARY_FORMULA(T, Min, y < x || IsNan(y) ? y : x)
BERTH_BINARY_FORMULA(T, Max, x < y || IsNan(y) ? y : x)
BERTH_BINARY_FORMULA(T, Atan2, atan2(x, y))
BERTH_BINARY_FORMULA(T, And, (x & y))
BERTH_BINARY_FORMULA(T, Or, x | y)
BERTH_BINARY_FORMULA(T, Xor, x ^ y)
BERTH_BINARY_FORMULA(T, ShiftCount, Min(Max(x, T{0}), y))
BERTH_BINARY_FORMULA(T, ShiftLeft, Wrapping(x) << ShiftCount(y, T{8 * sizeof(T) - 1}))
BERTH_BINARY_FORMULA(T, ShiftRight, x >> ShiftCount(y, T{8 * sizeof(T) - 1}))
BERTH_BINARY_FORMULA(bool, Equal, x == y)
BERTH_BINARY_FORMULA(bool, NotEqual, x != y)
BERTH_BINARY_FORMULA(bool, Less, x < y)
BERTH_BINARY_FORMULA(bool, LessEqual, x <= y)

#undef BERTH_UNARY_FORMULA
#undef BERTH_BINARY_FORMULA

template <typename T>
BERTH_HOST_DEVICE inline T Abs(T x) {
  if constexpr (kIsFloat<T>) {
    return fabs(x);
  } else if constexpr (kIsSigned<T>) {
    return x < 0 ? Neg(x) : x;
  } else {
    return x;
  }
}

template <typename T>
BERTH_HOST_DEVICE inline T Not(T x) {
  if constexpr (kSame<T, bool>) {
    return !x;
  } else {
    return ~x;
  }
}

template <typename T>
BERTH_HOST_DEVICE inline T Lgamma(T x) {
#if defined(__CUDA_ARCH__) || defined(__CUDACC_RTC__)
  return lgamma(x);
#else
  int sign = 0;  // Plain lgamma writes it to a global.
  return static_cast<T>(lgamma_r(x, &sign));
#endif
}

template <typename T>
BERTH_HOST_DEVICE inline T Digamma(T argument) {
  constexpr double kPi = 3.14159265358979323846;
  double x = argument;
  double sum = 0;
  if (x <= 0) {  // Reflect.
    if (x == floor(x)) return static_cast<T>(BitCast<float>(0x7fc00000U));
    sum = -kPi / tan(kPi * (x - rint(x)));
    x = 1 - x;
  }
  while (x < 10) {  // Recur up to where the asymptotic series is exact.
    sum -= 1 / x;
    x += 1;
  }
  const double z = 1 / (x * x);
  const double tail = 1.0 / 240 - z * (1.0 / 132 - z * (691.0 / 32760 - z / 12));
  const double series = z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * tail)));
  return static_cast<T>(sum + log(x) - 0.5 / x - series);
}

template <typename T>
BERTH_HOST_DEVICE inline T Div(T x, T y) {
  if constexpr (!kIsFloat<T>) {
    if (y == 0) return 0;
    if (kIsSigned<T> && y == static_cast<T>(-1)) return Neg(x);
  }
  return x / y;
}

template <typename T>
BERTH_HOST_DEVICE inline T Rem(T x, T y) {
  if constexpr (kIsFloat<T>) {
    return fmod(x, y);
  } else {
    return y == 0 || (kIsSigned<T> && y == static_cast<T>(-1)) ? 0 : x % y;
  }
}

template <typename T>
BERTH_HOST_DEVICE inline T Pow(T x, T y) {
  if constexpr (kIsFloat<T>) {
    return pow(x, y);
  } else {
    if (Less(y, T{0})) return 0;
    T result = 1;
    for (; y != 0; y >>= 1) {
      if ((y & 1) != 0) result = Mul(result, x);
      x = Mul(x, x);
    }
    return result;
  }
}

template <typename T>
BERTH_HOST_DEVICE inline T Select(bool condition, T if_true, T if_false) {
  return condition ? if_true : if_false;
}

// Combiner::kX is XCombiner. Combining with Identity() changes nothing.
struct SumCombiner {
  template <typename T>
  BERTH_HOST_DEVICE static T Identity() {
    return static_cast<T>(0);
  }
  template <typename T>
  BERTH_HOST_DEVICE static T Combine(T total, T value) {
    return Add(total, value);
  }
};

struct ProductCombiner {
  template <typename T>
  BERTH_HOST_DEVICE static T Identity() {
    return static_cast<T>(1);
  }
  template <typename T>
  BERTH_HOST_DEVICE static T Combine(T total, T value) {
    if constexpr (kSame<T, bool>) {
      return total && value;
    } else {
      return Mul(total, value);
    }
  }
};

struct MinCombiner {
  template <typename T>
  BERTH_HOST_DEVICE static T Identity() {
    return Highest<T>();
  }
  template <typename T>
  BERTH_HOST_DEVICE static T Combine(T total, T value) {
    return Min(total, value);
  }
};

struct MaxCombiner {
  template <typename T>
  BERTH_HOST_DEVICE static T Identity() {
    return Lowest<T>();
  }
  template <typename T>
  BERTH_HOST_DEVICE static T Combine(T total, T value) {
    return Max(total, value);
  }
};

struct ReplaceCombiner {
  template <typename T>
  BERTH_HOST_DEVICE static T Combine(T /*total*/, T value) {
    return value;
  }
};

// The arg combiners say whether `value` is strictly better than `best`. Of two values neither of
// which beats the other, the one at the lower position wins.
struct ArgMinCombiner {
  template <typename T>
  BERTH_HOST_DEVICE static bool Beats(T value, T best) {
    return value < best || (IsNan(best) && !IsNan(value));
  }
};

struct ArgMaxCombiner {
  template <typename T>
  BERTH_HOST_DEVICE static bool Beats(T value, T best) {
    return best < value || (IsNan(best) && !IsNan(value));
  }
};

// The strict order of an ascending Sort.
template <typename T>
BERTH_HOST_DEVICE inline bool SortsBefore(T x, T y) {
  return ArgMinCombiner::Beats(x, y);
}

}  // namespace berth::scalar
