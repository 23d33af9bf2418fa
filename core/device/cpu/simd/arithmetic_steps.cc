#include "core/device/cpu/simd/step.h"
#include "core/ir/kernel_math/scalar_math.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/arithmetic_steps.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/step-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

using enum ScalarOp;

// The lanes of `v`, which are 0 or 1, as unsigned integers of another size.
template <typename To, typename V>
HWY_INLINE auto Resize(V v) {
  const hn::Rebind<To, hn::DFromV<V>> d;
  if constexpr (sizeof(To) > sizeof(hn::TFromV<V>)) {
    return hn::PromoteTo(d, v);
  } else if constexpr (sizeof(To) < sizeof(hn::TFromV<V>)) {
    return hn::TruncateTo(d, v);
  } else {
    return v;
  }
}

template <typename D>
HWY_INLINE auto ToBools(D /*tag*/, hn::Mask<D> mask) {
  const hn::RebindToUnsigned<D> du;
  return Resize<uint8_t>(hn::IfThenElseZero(hn::RebindMask(du, mask), hn::Set(du, 1)));
}

template <typename T, typename V>
HWY_INLINE auto FromBools(V bools) {
  const auto wide = Resize<hwy::MakeUnsigned<T>>(bools);
  return hn::RebindMask(hn::Rebind<T, hn::DFromV<V>>(), hn::Ne(wide, hn::Xor(wide, wide)));
}

template <ScalarOp kOp, typename T>
void Unary(const Step& step, const uintptr_t* bases, int64_t count) {
  ApplyStep<T, T>(step, bases, count, []<typename V>(V x) BERTH_INLINE_LAMBDA {
    if constexpr (kOp == kNeg) return hn::Neg(x);
    if constexpr (kOp == kAbs) return hn::Abs(x);
    if constexpr (kOp == kFloor) return hn::Floor(x);
    if constexpr (kOp == kCeil) return hn::Ceil(x);
    if constexpr (kOp == kRint) return hn::Round(x);
    if constexpr (kOp == kSqrt) return hn::Sqrt(x);
    if constexpr (kOp == kRsqrt) return hn::Div(hn::Set(hn::DFromV<V>(), 1), hn::Sqrt(x));
    if constexpr (kOp == kNot) {
      return hn::Xor(x, hn::Set(hn::DFromV<V>(), static_cast<T>(sizeof(T) == 1 ? 1 : -1)));
    }
  });
}

template <ScalarOp kOp, typename V>
HWY_INLINE auto Apply(V x, V y) {
  if constexpr (kOp == kAdd) return hn::Add(x, y);
  if constexpr (kOp == kSub) return hn::Sub(x, y);
  if constexpr (kOp == kMul) return hn::Mul(x, y);
  if constexpr (kOp == kDiv) return hn::Div(x, y);
  if constexpr (kOp == kMin) return Least(x, y);
  if constexpr (kOp == kMax) return Greatest(x, y);
  if constexpr (kOp == kAnd) return hn::And(x, y);
  if constexpr (kOp == kOr) return hn::Or(x, y);
  if constexpr (kOp == kXor) return hn::Xor(x, y);
  if constexpr (kOp == kEqual) return ToBools(hn::DFromV<V>(), hn::Eq(x, y));
  if constexpr (kOp == kNotEqual) return ToBools(hn::DFromV<V>(), hn::Not(hn::Eq(x, y)));
  if constexpr (kOp == kLess) return ToBools(hn::DFromV<V>(), hn::Lt(x, y));
  if constexpr (kOp == kLessEqual) return ToBools(hn::DFromV<V>(), hn::Le(x, y));
}

template <ScalarOp kOp, typename T>
void Binary(const Step& step, const uintptr_t* bases, int64_t count) {
  using Result = std::conditional_t<IsComparison(kOp), uint8_t, T>;
  ApplyStep<Result, T, T>(step, bases, count,
                          [](auto x, auto y) BERTH_INLINE_LAMBDA { return Apply<kOp>(x, y); });
}

template <typename T>
void Select(const Step& step, const uintptr_t* bases, int64_t count) {
  ApplyStep<T, uint8_t, T, T>(step, bases, count,
                              [](auto bools, auto x, auto y) BERTH_INLINE_LAMBDA {
                                return hn::IfThenElse(FromBools<T>(bools), x, y);
                              });
}

// For casts that Highway's conversions do as ScalarOp::kCast says.
template <typename To, typename From, typename V>
HWY_INLINE auto Converted(V x) {
  const hn::DFromV<V> from;
  const hn::Rebind<Lane<To>, hn::DFromV<V>> to;
  constexpr bool kMixesKinds = std::is_integral_v<To> != std::is_integral_v<From>;
  if constexpr (std::is_same_v<From, bool>) {
    return hn::IfThenElseZero(FromBools<To>(x), hn::Set(to, 1));
  } else if constexpr (std::is_same_v<To, bool>) {
    return ToBools(from, hn::Not(hn::Eq(x, hn::Zero(from))));
  } else if constexpr (kMixesKinds && std::min(sizeof(To), sizeof(From)) < 4) {
    return Converted<To, int32_t>(Converted<int32_t, From>(x));
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return hn::PromoteTo(to, x);
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(from)>(), x);
    return hn::BitCast(to, hn::TruncateTo(hn::RebindToUnsigned<decltype(to)>(), bits));
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return hn::DemoteTo(to, x);
  } else if constexpr (std::is_integral_v<To>) {
    const auto fits = hn::Lt(hn::Abs(x), hn::Set(from, -static_cast<From>(hwy::LimitsMin<To>())));
    return hn::IfThenElse(hn::RebindMask(to, fits), hn::ConvertTo(to, x),
                          hn::Set(to, hwy::LimitsMin<To>()));
  } else {
    return hn::ConvertTo(to, x);
  }
}

template <typename To, typename From>
void Convert(const Step& step, const uintptr_t* bases, int64_t count) {
  ApplyStep<Lane<To>, Lane<From>>(
      step, bases, count, [](auto x) BERTH_INLINE_LAMBDA { return Converted<To, From>(x); });
}

// For common casts that AVX2 has no instruction for.
template <typename To, typename From>
void ConvertEach(const Step& step, const uintptr_t* bases, int64_t count) {
  const auto* const from = step.arguments[0].In<const From>(bases);
  const int64_t mask = step.arguments[0].index_mask < 0 ? -1 : 0;
  auto* const to = step.result.In<To>(bases);
  for (int64_t i = 0; i < count; ++i) to[i] = scalar::Cast<To>(from[i & mask]);
}

Step::Function FindCast(DType from, DType to) {
  using enum DType;
  struct Row {
    DType to;
    DType from;
    Step::Function function;
  };
  static constexpr Row kCasts[] = {{kFloat32, kBool, Convert<float, bool>},
                                   {kFloat32, kBfloat16, Convert<float, hwy::bfloat16_t>},
                                   {kFloat32, kFloat64, Convert<float, double>},
                                   {kFloat32, kInt32, Convert<float, int32_t>},
                                   {kFloat32, kInt8, Convert<float, int8_t>},
                                   {kFloat32, kUint8, Convert<float, uint8_t>},
                                   {kFloat32, kInt16, Convert<float, int16_t>},
                                   {kFloat32, kUint16, Convert<float, uint16_t>},
                                   {kUint8, kFloat32, Convert<uint8_t, float>},
                                   {kInt16, kFloat32, Convert<int16_t, float>},
                                   {kFloat32, kInt64, ConvertEach<float, int64_t>},
                                   {kInt64, kFloat32, ConvertEach<int64_t, float>},
                                   {kFloat64, kBool, Convert<double, bool>},
                                   {kFloat64, kFloat32, Convert<double, float>},
                                   {kFloat64, kInt32, Convert<double, int32_t>},
                                   {kFloat64, kInt64, Convert<double, int64_t>},
                                   {kBfloat16, kFloat32, Convert<hwy::bfloat16_t, float>},
                                   {kInt32, kBool, Convert<int32_t, bool>},
                                   {kInt32, kUint8, Convert<int32_t, uint8_t>},
                                   {kInt32, kInt64, Convert<int32_t, int64_t>},
                                   {kInt32, kFloat32, Convert<int32_t, float>},
                                   {kInt64, kBool, Convert<int64_t, bool>},
                                   {kInt64, kInt32, Convert<int64_t, int32_t>},
                                   {kUint8, kInt32, Convert<uint8_t, int32_t>},
                                   {kBool, kFloat32, Convert<bool, float>},
#if HWY_TARGET <= HWY_AVX2  // Highway's emulation does not keep infinities.
                                   {kFloat32, kFloat16, Convert<float, hwy::float16_t>},
                                   {kFloat16, kFloat32, Convert<hwy::float16_t, float>},
#endif
                                   {kBool, kInt32, Convert<bool, int32_t>}};
  for (const Row& row : kCasts) {
    if (row.from == from && row.to == to) return row.function;
  }
  return nullptr;
}

#define BERTH_FIND(Loop, kOp) \
  if (op == (kOp)) return Loop<kOp, T>  // NOLINT(bugprone-macro-parentheses)

template <typename T>
Step::Function FindForType(ScalarOp op) {
  BERTH_FIND(Binary, kEqual);
  BERTH_FIND(Binary, kNotEqual);
  BERTH_FIND(Binary, kLess);
  BERTH_FIND(Binary, kLessEqual);
  if constexpr (std::is_signed_v<T>) {
    BERTH_FIND(Binary, kAdd);
    BERTH_FIND(Binary, kSub);
    BERTH_FIND(Binary, kMul);
    BERTH_FIND(Binary, kMin);
    BERTH_FIND(Binary, kMax);
    BERTH_FIND(Unary, kNeg);
    BERTH_FIND(Unary, kAbs);
  }
  if constexpr (std::is_floating_point_v<T>) {
    BERTH_FIND(Binary, kDiv);
    BERTH_FIND(Unary, kSqrt);
    BERTH_FIND(Unary, kRsqrt);
    if constexpr (HWY_TARGET <= HWY_AVX2) {  // Highway's emulation does not keep -0.
      BERTH_FIND(Unary, kFloor);
      BERTH_FIND(Unary, kCeil);
      BERTH_FIND(Unary, kRint);
    }
  } else {
    BERTH_FIND(Binary, kAnd);
    BERTH_FIND(Binary, kOr);
    BERTH_FIND(Binary, kXor);
    BERTH_FIND(Unary, kNot);
  }
  return nullptr;
}

#undef BERTH_FIND

Step::Function Find(ScalarOp op, DType argument, DType result) {
  if (op == kCast) return FindCast(argument, result);
  if (op == kSelect) {
    if (SizeOf(result) == 4) return Select<uint32_t>;
    if (SizeOf(result) == 8) return Select<uint64_t>;
    return SizeOf(result) == 1 ? Select<uint8_t> : Select<uint16_t>;
  }
  if (argument == DType::kFloat32) return FindForType<float>(op);
  if (argument == DType::kFloat64) return FindForType<double>(op);
  if (argument == DType::kInt32) return FindForType<int32_t>(op);
  if (argument == DType::kInt64) return FindForType<int64_t>(op);
  return argument == DType::kBool ? FindForType<uint8_t>(op) : nullptr;
}

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(Find);

Step::Function FindArithmeticStep(ScalarOp op, DType argument, DType result) {
  return HWY_DYNAMIC_DISPATCH(Find)(op, argument, result);
}

}  // namespace berth::cpu
#endif
