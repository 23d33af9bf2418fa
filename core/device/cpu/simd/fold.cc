#include "core/device/cpu/simd/fold.h"

#include "core/ir/kernel_math/scalar_math.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/fold.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

template <Combiner kCombiner, typename V>
HWY_INLINE V Combine(V x, V y) {
  if constexpr (kCombiner == Combiner::kSum) return hn::Add(x, y);
  if constexpr (kCombiner == Combiner::kProduct) return hn::Mul(x, y);
  if constexpr (kCombiner == Combiner::kMin) return Least(x, y);
  if constexpr (kCombiner == Combiner::kMax) return Greatest(x, y);
}

template <Combiner kCombiner, typename T>
T Identity() {
  if constexpr (kCombiner == Combiner::kSum) return scalar::SumCombiner::Identity<T>();
  if constexpr (kCombiner == Combiner::kProduct) return scalar::ProductCombiner::Identity<T>();
  if constexpr (kCombiner == Combiner::kMin) return scalar::MinCombiner::Identity<T>();
  if constexpr (kCombiner == Combiner::kMax) return scalar::MaxCombiner::Identity<T>();
}

// Combines `count` > 0 vectors that lie `stride` elements apart, in four independent chains.
template <Combiner kCombiner, typename D, typename Access>
HWY_INLINE hn::Vec<D> CombineVectors(D d, const hn::TFromD<D>* values, int64_t stride,
                                     int64_t count, Access access) {
  const auto load = [&](int64_t i)
                        BERTH_INLINE_LAMBDA { return access.Load(d, values + i * stride); };
  auto total = load(0);
  int64_t i = 1;
  if (count >= 4) {
    auto second = load(1), third = load(2), fourth = load(3);
    for (i = 4; i + 4 <= count; i += 4) {
      total = Combine<kCombiner>(total, load(i));
      second = Combine<kCombiner>(second, load(i + 1));
      third = Combine<kCombiner>(third, load(i + 2));
      fourth = Combine<kCombiner>(fourth, load(i + 3));
    }
    total =
        Combine<kCombiner>(Combine<kCombiner>(total, second), Combine<kCombiner>(third, fourth));
  }
  for (; i < count; ++i) total = Combine<kCombiner>(total, load(i));
  return total;
}

// A vector of one lane.
template <Combiner kCombiner, typename D>
HWY_INLINE auto CombineLanes(D d, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(d) == 1) {
    return v;
  } else {
    const hn::Half<D> half;
    return CombineLanes<kCombiner>(
        half, Combine<kCombiner>(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

template <Combiner kCombiner, typename T>
void EachRow(const void* values, int64_t row_stride, int64_t rows, int64_t columns, void* totals,
             bool accumulate) {
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, 1> single;
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
  const auto identity = hn::Set(d, Identity<kCombiner, T>());
  const int64_t vectors = columns / kLanes;
  const int64_t rest = columns % kLanes;
  for (int64_t i = 0; i < rows; ++i) {
    const T* const row = static_cast<const T*>(values) + i * row_stride;
    T* const total = static_cast<T*>(totals) + i;
    auto lanes =
        vectors > 0 ? CombineVectors<kCombiner>(d, row, kLanes, vectors, Whole{}) : identity;
    if (rest > 0) {
      lanes = Combine<kCombiner>(lanes, hn::LoadNOr(identity, d, row + vectors * kLanes, rest));
    }
    const auto result = CombineLanes<kCombiner>(d, lanes);
    hn::StoreU(accumulate ? Combine<kCombiner>(hn::LoadU(single, total), result) : result, single,
               total);
  }
}

// EachColumn for kVectors vectors, which make independent chains and are read along the rows.
template <Combiner kCombiner, int kVectors, typename T>
HWY_INLINE void FoldStrip(const T* values, int64_t row_stride, int64_t rows, T* totals,
                          bool accumulate) {
  const hn::ScalableTag<T> d;
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
  hn::Vec<decltype(d)> strip[kVectors];
  BERTH_UNROLLED for (int i = 0; i < kVectors; ++i) strip[i] = hn::LoadU(d, values + i * kLanes);
  for (int64_t row = 1; row < rows; ++row) {
    BERTH_UNROLLED for (int i = 0; i < kVectors; ++i) {
      strip[i] = Combine<kCombiner>(strip[i], hn::LoadU(d, values + row * row_stride + i * kLanes));
    }
  }
  BERTH_UNROLLED for (int i = 0; i < kVectors; ++i) {
    if (accumulate) strip[i] = Combine<kCombiner>(hn::LoadU(d, totals + i * kLanes), strip[i]);
    hn::StoreU(strip[i], d, totals + i * kLanes);
  }
}

template <Combiner kCombiner, typename T>
void EachColumn(const void* values, int64_t row_stride, int64_t rows, int64_t columns, void* totals,
                bool accumulate) {
  const hn::ScalableTag<T> d;
  constexpr int kVectors = 4;
  constexpr auto kStrip = static_cast<int64_t>(kVectors * hn::MaxLanes(d));
  const T* from = static_cast<const T*>(values);
  T* to = static_cast<T*>(totals);
  for (; columns >= kStrip; columns -= kStrip, from += kStrip, to += kStrip) {
    FoldStrip<kCombiner, kVectors>(from, row_stride, rows, to, accumulate);
  }
  ForEachVector(d, columns, [&](int64_t i, auto access) BERTH_INLINE_LAMBDA {
    const auto result = CombineVectors<kCombiner>(d, from + i, row_stride, rows, access);
    access.Store(accumulate ? Combine<kCombiner>(access.Load(d, to + i), result) : result, d,
                 to + i);
  });
}

template <Combiner kCombiner, typename T>
constexpr Fold kFold = {EachRow<kCombiner, T>, EachColumn<kCombiner, T>};

// Sums and products are done in `Wrapping`, since they do not depend on an integer's sign.
template <typename T, typename Wrapping = T>
Fold FindForType(Combiner combiner) {
  if (combiner == Combiner::kSum) return kFold<Combiner::kSum, Wrapping>;
  if (combiner == Combiner::kProduct) return kFold<Combiner::kProduct, Wrapping>;
  return combiner == Combiner::kMin ? kFold<Combiner::kMin, T> : kFold<Combiner::kMax, T>;
}

Fold Find(Combiner combiner, DType dtype) {
  if (dtype == DType::kFloat32) return FindForType<float>(combiner);
  if (dtype == DType::kFloat64) return FindForType<double>(combiner);
  if (dtype == DType::kInt32) return FindForType<int32_t>(combiner);
  if (dtype == DType::kInt64) return FindForType<int64_t, uint64_t>(combiner);
  if (dtype == DType::kUint64) return FindForType<uint64_t>(combiner);
  const bool all = combiner == Combiner::kMin || combiner == Combiner::kProduct;
  return all ? kFold<Combiner::kMin, uint8_t> : kFold<Combiner::kMax, uint8_t>;
}

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(Find);

Fold FindFold(Combiner combiner, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(Find)(combiner, dtype);
}

}  // namespace berth::cpu
#endif
