#include "core/device/cpu/simd/weighted_rows.h"

#include <algorithm>

#include "core/ir/reference/dispatch.h"
#include "hwy/cache_control.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/weighted_rows.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

// For the pixels of an image. A whole vector is moved wherever it stays within the operand, and the
// next row then replaces its spare lanes. kTaps is their number, or 0 for any.
template <int kTaps>
void SumShortRows(const WeightedRows& given, int64_t first, int64_t last, float* output) {
  const hn::FixedTag<float, 4> d;
  const WeightedRows in = given;
  const int64_t spare_rows = 3 / in.columns;
  const int64_t taps = kTaps > 0 ? kTaps : in.taps;
  const auto rows_before_end = static_cast<uint64_t>(std::max<int64_t>(in.rows - spare_rows, 0));
  for (int64_t i = first; i < last; ++i, output += in.columns) {
    auto total = hn::Zero(d);
#pragma GCC unroll 2
    for (int64_t k = 0; k < taps; ++k) {
      const int64_t row = IndexAt(in.indices, in.index_type, i * taps + k);
      const auto weight = hn::Set(d, in.weights[i * taps + k]);
      if (HWY_LIKELY(static_cast<uint64_t>(row) < rows_before_end)) {
        total = hn::Add(total, hn::Mul(weight, hn::LoadU(d, in.source + row * in.columns)));
      } else if (row >= 0 && row < in.rows) {
        total =
            hn::Add(total, hn::Mul(weight, hn::LoadN(d, in.source + row * in.columns, in.columns)));
      }
    }
    if (i + spare_rows < last) {
      hn::StoreU(total, d, output);
    } else {
      hn::StoreN(total, d, output, in.columns);
    }
  }
}

void SumRows(const WeightedRows& in, int64_t first, int64_t last, float* output) {
  if (in.columns <= 4)
    return (in.taps == 2 ? SumShortRows<2> : SumShortRows<0>)(in, first, last, output);
  const hn::ScalableTag<float> d;
  for (int64_t i = first; i < last; ++i, output += in.columns) {
    bool has_total = false;
    for (int64_t tap = i * in.taps; tap < (i + 1) * in.taps; ++tap) {
      const int64_t row = IndexAt(in.indices, in.index_type, tap);
      if (row < 0 || row >= in.rows) continue;
      const float* const from = in.source + row * in.columns;
      const auto weight = hn::Set(d, in.weights[tap]);
      ForEachVector(d, in.columns, [=](int64_t at, auto access) BERTH_INLINE_LAMBDA {
        const auto total = has_total ? access.Load(d, output + at) : hn::Zero(d);
        access.Store(hn::Add(total, hn::Mul(weight, access.Load(d, from + at))), d, output + at);
      });
      has_total = true;
    }
    if (!has_total) std::fill_n(output, in.columns, 0.0F);
  }
}

void AddRows(const WeightedUpdate* updates, int64_t count, int64_t columns) {
  constexpr int64_t kAhead = 12;
  constexpr int64_t kLine = 16;
  const hn::ScalableTag<float> d;
  for (int64_t i = 0; i < count; ++i) {
    const WeightedUpdate& later = updates[std::min(i + kAhead, count - 1)];
    for (int64_t at = 0; at < std::min(columns, 4 * kLine); at += kLine) {
      hwy::Prefetch(later.source + at);
      hwy::Prefetch(later.target + at);
    }
    const WeightedUpdate update = updates[i];
    const auto weight = hn::Set(d, update.weight);
    ForEachVector(d, columns, [=](int64_t at, auto access) BERTH_INLINE_LAMBDA {
      const auto term = hn::Mul(weight, access.Load(d, update.source + at));
      access.Store(hn::Add(access.Load(d, update.target + at), term), d, update.target + at);
    });
  }
}

SumWeightedRows FindSum() { return SumRows; }
AddWeightedRows FindAdd() { return AddRows; }

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindSum);
HWY_EXPORT(FindAdd);

SumWeightedRows FindSumWeightedRows() { return HWY_DYNAMIC_DISPATCH(FindSum)(); }
AddWeightedRows FindAddWeightedRows() { return HWY_DYNAMIC_DISPATCH(FindAdd)(); }

}  // namespace berth::cpu
#endif
