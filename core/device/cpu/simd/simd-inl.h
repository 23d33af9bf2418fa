// Helpers for files that Highway compiles once for each instruction set.

#if defined(BERTH_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BERTH_SIMD_INL_H
#undef BERTH_SIMD_INL_H
#else
#define BERTH_SIMD_INL_H
#endif

#include <cstdint>
#include <type_traits>

#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The lane type that holds a T: bools are bytes that are 0 or 1.
template <typename T>
using Lane = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;

// Moves whole vectors to and from memory.
struct Whole {
  template <typename D>
  HWY_INLINE hn::Vec<D> Load(D d, const hn::TFromD<D>* from) const {
    return hn::LoadU(d, from);
  }
  template <typename D>
  HWY_INLINE void Store(hn::Vec<D> v, D d, hn::TFromD<D>* to) const {
    hn::StoreU(v, d, to);
  }
};

// Moves the first `count` lanes only. The others load as zero.
struct Partial {
  size_t count;

  template <typename D>
  HWY_INLINE hn::Vec<D> Load(D d, const hn::TFromD<D>* from) const {
    return hn::LoadN(d, from, count);
  }
  template <typename D>
  HWY_INLINE void Store(hn::Vec<D> v, D d, hn::TFromD<D>* to) const {
    hn::StoreN(v, d, to, count);
  }
};

#define BERTH_INLINE_LAMBDA __attribute__((always_inline)) HWY_ATTR

// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define BERTH_UNROLLED _Pragma("GCC unroll 16")

// Calls `body(i, access)` for each vector of `count` elements, with a Whole or, last, a Partial.
template <typename D, typename Body>
HWY_INLINE void ForEachVector(D d, int64_t count, Body body) {
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, Whole{});
  if (i < count) body(i, Partial{static_cast<size_t>(count - i)});
}

// The lesser and the greater of each pair of lanes, or NaN if either is.
template <typename V>
HWY_INLINE V Least(V x, V y) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::Or(hn::Lt(y, x), hn::IsNaN(y)), y, x);
  } else {
    return hn::Min(x, y);
  }
}

template <typename V>
HWY_INLINE V Greatest(V x, V y) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>()) {
    return hn::IfThenElse(hn::Or(hn::Lt(x, y), hn::IsNaN(y)), y, x);
  } else {
    return hn::Max(x, y);
  }
}

}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
