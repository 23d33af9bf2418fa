#include <array>
#include <cmath>
#include <numbers>

#include "core/device/cpu/simd/step.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/transcendental_steps.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/step-inl.h"
#include "hwy/contrib/math/math-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

#if HWY_NATIVE_FMA

using enum ScalarOp;

template <typename V>
HWY_INLINE V Constant(double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

template <typename V>
HWY_INLINE V KeepNan(V x, V result) {
  return hn::IfThenElse(hn::IsNaN(x), x, result);
}

// Coefficients go from the highest power down.
template <typename V, typename... Rest>
HWY_INLINE V Polynomial(V x, double first, Rest... rest) {
  V sum = Constant<V>(first);
  ((sum = hn::MulAdd(sum, x, Constant<V>(rest))), ...);
  return sum;
}

// e^x as 2^n (1 + excess), for float32 of a moderate size. Highway's functions, which also make
// subnormal results, take three times as long.
template <typename V>
struct Power {
  HWY_INLINE explicit Power(V x) {
    const V rounder = Constant<V>(0x1.8p23);  // Adding it leaves a whole number in the low bits.
    const V sum = hn::MulAdd(x, Constant<V>(std::numbers::log2e), rounder);
    const V n = hn::Sub(sum, rounder);
    constexpr double kLn2Head = 0x1.62e4p-1;  // Its product with n is exact.
    V rest = hn::NegMulAdd(n, Constant<V>(kLn2Head), x);
    rest = hn::NegMulAdd(n, Constant<V>(std::numbers::ln2 - kLn2Head), rest);
    const V series = Polynomial(rest, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5);
    excess = hn::MulAdd(series, hn::Mul(rest, rest), rest);
    exponent = hn::ShiftLeft<23>(hn::BitCast(Bits(), sum));
  }

  // 2^n times a number, if that is normal.
  HWY_INLINE V Scale(V number) const {
    return hn::BitCast(hn::DFromV<V>(), hn::Add(hn::BitCast(Bits(), number), exponent));
  }

  using Bits = hn::RebindToUnsigned<hn::DFromV<V>>;
  V excess;
  hn::Vec<Bits> exponent;
};

template <typename V>
HWY_INLINE V Exp(V x) {
  if constexpr (sizeof(hn::TFromV<V>) == 8) {
    // Highway's is wrong far above where it overflows.
    return KeepNan(x, hn::Exp(hn::DFromV<V>(), hn::Min(x, Constant<V>(710))));
  } else {
    const Power<V> power(x);
    const V normal = power.Scale(hn::Add(power.excess, Constant<V>(1)));
    return hn::IfThenElse(
        hn::Lt(x, Constant<V>(128 * std::numbers::ln2)),
        hn::IfThenZeroElse(hn::Le(x, Constant<V>(-126 * std::numbers::ln2)), normal),
        hn::Add(x, Constant<V>(INFINITY)));
  }
}

// Right for all numbers, but not for NaN.
template <typename V>
HWY_INLINE V Tanh(V x) {
  if constexpr (sizeof(hn::TFromV<V>) == 8) {
    return hn::Tanh(hn::DFromV<V>(), x);
  } else {
    const V size = hn::Min(hn::Abs(x), Constant<V>(10));
    const Power<V> power(hn::Add(size, size));
    const V scale = power.Scale(Constant<V>(1));
    const V growth = hn::MulAdd(scale, power.excess, hn::Sub(scale, Constant<V>(1)));
    return hn::CopySignToAbs(hn::Div(growth, hn::Add(growth, Constant<V>(2))), x);
  }
}

// For float32. The polynomials are least-squares fits on Chebyshev nodes, within 1e-8: of
// erf(x) / x in x^2 on [0, 1], and of log(erfc(x)) in x - 1 on [1, 4].
template <typename V>
HWY_INLINE V Erf(V x) {
  const V one = Constant<V>(1);
  const V near =
      hn::Mul(x, Polynomial(hn::Mul(x, x), 7.88249711e-05, -0.000801885499, 0.00518931194,
                            -0.0268543288, 0.112835975, -0.376126269, 1.12837917));
  const V excess = hn::Sub(hn::Min(hn::Abs(x), Constant<V>(4)), one);
  const V tail = Exp(Polynomial(excess, 0.000131959344, -0.00159620512, 0.00955531123,
                                -0.0412958059, -0.84316947, -2.63896263, -1.84960557));
  return hn::IfThenElse(hn::Ge(hn::Abs(x), one), hn::CopySign(hn::Sub(one, tail), x), near);
}

// Functions whose vector code is right everywhere.
template <ScalarOp kOp, typename T>
void Total(const Step& step, const uintptr_t* bases, int64_t count) {
  ApplyStep<T, T>(step, bases, count, []<typename V>(V x) BERTH_INLINE_LAMBDA {
    if constexpr (kOp == kExp) return Exp(x);
    if constexpr (kOp == kTanh) return KeepNan(x, Tanh(x));
    if constexpr (kOp == kErf) return Erf(x);
    if constexpr (kOp == kSigmoid) {
      return hn::Div(Constant<V>(1), hn::Add(Constant<V>(1), Exp(hn::Neg(x))));
    }
  });
}

// `result`, with the scalar formula's answer in the lanes that are not `valid`.
template <typename D>
HWY_NOINLINE hn::Vec<D> Repair(D d, ScalarFunction formula, hn::Mask<D> valid, hn::Vec<D> result,
                               hn::Vec<D> x, hn::Vec<D> y) {
  using T = hn::TFromD<D>;
  std::array<T, hn::MaxLanes(D())> results, xs, ys;
  hn::StoreU(result, d, results.data());
  hn::StoreU(x, d, xs.data());
  hn::StoreU(y, d, ys.data());
  const uint64_t valid_bits = hn::BitsFromMask(d, valid);
  for (size_t i = 0; i < results.size(); ++i) {
    if ((valid_bits >> i & 1) == 0)
      results[i] = FromWord<T>(formula(ToWord(xs[i]), ToWord(ys[i]), 0));
  }
  return hn::LoadU(d, results.data());
}

// Highway's function and the open interval on which it is right.
template <typename T>
struct Restricted {
  using D = hn::ScalableTag<T>;
  hn::Vec<D> (*function)(D, hn::VecArg<hn::Vec<D>>);
  T low;
  T high;
};

template <typename D>
HWY_NOINLINE hn::Vec<D> Tan(D d, hn::VecArg<hn::Vec<D>> x) {
  return hn::Div(hn::CallSin(d, x), hn::CallCos(d, x));
}

template <typename D>
HWY_NOINLINE hn::Vec<D> Cosh(D d, hn::VecArg<hn::Vec<D>> x) {
  const auto grown = hn::CallExp(d, x);
  return hn::MulAdd(grown, hn::Set(d, 0.5), hn::Div(hn::Set(d, 0.5), grown));
}

template <typename T>
constexpr Restricted<T> RestrictedOf(ScalarOp op) {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  constexpr T kHuge = 1e30;
  if (op == kLog) return {hn::CallLog<D, V>, 0, kHuge};
  if (op == kLog1p) return {hn::CallLog1p<D, V>, -1, kHuge};
  if (op == kExpm1) return {hn::CallExpm1<D, V>, -kHuge, 88};
  if (op == kSin) return {hn::CallSin<D, V>, -39000, 39000};
  if (op == kCos) return {hn::CallCos<D, V>, -39000, 39000};
  if (op == kTan) return {Tan<D>, -39000, 39000};
  if (op == kAsin) return {hn::CallAsin<D, V>, -1, 1};
  if (op == kAcos) return {hn::CallAcos<D, V>, -1, 1};
  if (op == kAtan) return {hn::CallAtan<D, V>, -kHuge, kHuge};
  if (op == kSinh) return {hn::CallSinh<D, V>, -80, 80};
  if (op == kCosh) return {Cosh<D>, -80, 80};
  return {hn::CallAtanh<D, V>, -1, 1};
}

template <typename T>
HWY_NOINLINE void ApplyRestricted(const Restricted<T>& restricted, const Step& step,
                                  const uintptr_t* bases, int64_t count) {
  const hn::ScalableTag<T> d;
  ApplyStep<T, T>(step, bases, count, [&](auto x) BERTH_INLINE_LAMBDA {
    const auto valid =
        hn::And(hn::Gt(x, hn::Set(d, restricted.low)), hn::Lt(x, hn::Set(d, restricted.high)));
    const auto result = restricted.function(d, x);
    return hn::AllTrue(d, valid) ? result : Repair(d, step.formula, valid, result, x, x);
  });
}

template <ScalarOp kOp, typename T>
void Partially(const Step& step, const uintptr_t* bases, int64_t count) {
  ApplyRestricted(RestrictedOf<T>(kOp), step, bases, count);
}

// Works in float64, where exp(y log |x|) is exact enough.
template <typename D>
HWY_NOINLINE hn::Vec<D> PowerOfMagnitude(D d, hn::Vec<D> x, hn::Vec<D> y) {
  const hn::Repartition<double, D> wide;
  const auto power = [&](auto base, auto exponent) BERTH_INLINE_LAMBDA {
    const auto logarithm = hn::Mul(exponent, hn::CallLog(wide, hn::Abs(base)));
    return hn::DemoteTo(hn::Half<D>(), hn::CallExp(wide, hn::Min(logarithm, hn::Set(wide, 100))));
  };
  return hn::Combine(d, power(hn::PromoteUpperTo(wide, x), hn::PromoteUpperTo(wide, y)),
                     power(hn::PromoteLowerTo(wide, x), hn::PromoteLowerTo(wide, y)));
}

void PowFloat32(const Step& step, const uintptr_t* bases, int64_t count) {
  const hn::ScalableTag<float> d;
  ApplyStep<float, float, float>(step, bases, count, [&]<typename V>(V x, V y) BERTH_INLINE_LAMBDA {
    const V zero = hn::Zero(d);
    const V half = hn::Mul(y, Constant<V>(0.5));
    const V magnitude = hn::IfThenZeroElse(hn::Eq(x, zero), PowerOfMagnitude(d, x, y));
    const V result =
        hn::IfThenElse(hn::Eq(hn::Round(half), half), magnitude, hn::CopySign(magnitude, x));
    const auto negative_with_whole_exponent = hn::And(hn::Lt(x, zero), hn::Eq(hn::Round(y), y));
    const auto zero_with_positive_exponent =
        hn::And(hn::AndNot(hn::IsNegative(x), hn::Eq(x, zero)), hn::Gt(y, zero));
    const auto real =
        hn::Or(hn::Gt(x, zero), hn::Or(negative_with_whole_exponent, zero_with_positive_exponent));
    const auto valid = hn::And(hn::And(hn::IsFinite(x), hn::IsFinite(y)), real);
    return hn::AllTrue(d, valid) ? result : Repair(d, step.formula, valid, result, x, y);
  });
}

#define BERTH_FIND(Loop, kOp) \
  if (op == (kOp)) return Loop<kOp, T>  // NOLINT(bugprone-macro-parentheses)

template <typename T>
Step::Function FindForType(ScalarOp op) {
  BERTH_FIND(Total, kExp);
  BERTH_FIND(Total, kTanh);
  BERTH_FIND(Total, kSigmoid);
  BERTH_FIND(Partially, kLog);
  BERTH_FIND(Partially, kLog1p);
  BERTH_FIND(Partially, kExpm1);
  BERTH_FIND(Partially, kSin);
  BERTH_FIND(Partially, kCos);
  if constexpr (std::is_same_v<T, float>) {
    BERTH_FIND(Total, kErf);
    if (op == kPow) return PowFloat32;
  }
  BERTH_FIND(Partially, kTan);
  BERTH_FIND(Partially, kAsin);
  BERTH_FIND(Partially, kAcos);
  BERTH_FIND(Partially, kAtan);
  BERTH_FIND(Partially, kSinh);
  BERTH_FIND(Partially, kCosh);
  BERTH_FIND(Partially, kAtanh);
  return nullptr;
}

#undef BERTH_FIND

Step::Function Find(ScalarOp op, DType argument) {
  if (argument == DType::kFloat32) return FindForType<float>(op);
  return argument == DType::kFloat64 ? FindForType<double>(op) : nullptr;
}

#else

// Highway's functions need fused multiply-add for their accuracy.
Step::Function Find(ScalarOp /*op*/, DType /*argument*/) { return nullptr; }

#endif

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(Find);

Step::Function FindTranscendentalStep(ScalarOp op, DType argument) {
  return HWY_DYNAMIC_DISPATCH(Find)(op, argument);
}

}  // namespace berth::cpu
#endif
