#include "core/device/cpu/simd/weighted_rows.h"

#include <algorithm>

#include "core/ir/reference/dispatch.h"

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
// next row then replaces its spare lanes.
void SumShortRows(const WeightedRows& given, int64_t first, int64_t last, float* output) {
  const hn::FixedTag<float, 4> d;
  const WeightedRows in = given;
  const int64_t spare_rows = 3 / in.columns;
  for (int64_t i = first; i < last; ++i, output += in.columns) {
    auto total = hn::Zero(d);
    for (int64_t tap = i * in.taps; tap < (i + 1) * in.taps; ++tap) {
      const int64_t row = IndexAt(in.indices, in.index_type, tap);
      if (row < 0 || row >= in.rows) continue;
      const float* const from = in.source + row * in.columns;
      const auto cells =
          row + spare_rows < in.rows ? hn::LoadU(d, from) : hn::LoadN(d, from, in.columns);
      total = hn::Add(total, hn::Mul(hn::Set(d, in.weights[tap]), cells));
    }
    if (i + spare_rows < last) {
      hn::StoreU(total, d, output);
    } else {
      hn::StoreN(total, d, output, in.columns);
    }
  }
}

// In one pass, as for linear interpolation. False unless the source has both.
bool SumTwoRows(const WeightedRows& in, int64_t i, float* output) {
  const hn::ScalableTag<float> d;
  const int64_t first = IndexAt(in.indices, in.index_type, 2 * i);
  const int64_t second = IndexAt(in.indices, in.index_type, 2 * i + 1);
  if (std::min(first, second) < 0 || std::max(first, second) >= in.rows) return false;
  const float* const a = in.source + first * in.columns;
  const float* const b = in.source + second * in.columns;
  const auto a_weight = hn::Set(d, in.weights[2 * i]);
  const auto b_weight = hn::Set(d, in.weights[2 * i + 1]);
  ForEachVector(d, in.columns, [=](int64_t at, auto access) BERTH_INLINE_LAMBDA {
    const auto total = hn::Add(hn::Zero(d), hn::Mul(a_weight, access.Load(d, a + at)));
    access.Store(hn::Add(total, hn::Mul(b_weight, access.Load(d, b + at))), d, output + at);
  });
  return true;
}

void SumRows(const WeightedRows& in, int64_t first, int64_t last, float* output) {
  if (in.columns <= 4) return SumShortRows(in, first, last, output);
  const hn::ScalableTag<float> d;
  for (int64_t i = first; i < last; ++i, output += in.columns) {
    if (in.taps == 2 && SumTwoRows(in, i, output)) continue;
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

SumWeightedRows FindSum() { return SumRows; }

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(FindSum);

SumWeightedRows FindSumWeightedRows() { return HWY_DYNAMIC_DISPATCH(FindSum)(); }

}  // namespace berth::cpu
#endif
