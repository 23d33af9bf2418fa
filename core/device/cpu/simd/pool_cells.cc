#include "core/device/cpu/simd/pool_cells.h"

#include "absl/container/inlined_vector.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/pool_cells.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

// The offsets in x of the cells under a window.
using Cells = absl::Span<const int64_t>;

// Adds each lane of `gradient` to the first of the cells where that lane of x is greatest.
template <typename D, typename T, typename Access>
HWY_INLINE void RouteToGreatest(D d, Cells cells, const T* x, hn::Vec<D> gradient, T* dx,
                                Access access) {
  const hn::RebindToUnsigned<D> du;
  auto best = access.Load(d, x + cells[0]);
  auto winner = hn::Zero(du);
  for (size_t i = 1; i < cells.size(); ++i) {
    const auto value = access.Load(d, x + cells[i]);
    const auto beats = hn::AndNot(hn::Le(value, best), hn::Eq(value, value));
    best = hn::IfThenElse(beats, value, best);
    winner = hn::IfThenElse(hn::RebindMask(du, beats), hn::Set(du, i), winner);
  }
  for (size_t i = 0; i < cells.size(); ++i) {
    const auto share =
        hn::IfThenElseZero(hn::RebindMask(d, hn::Eq(winner, hn::Set(du, i))), gradient);
    access.Store(hn::Add(access.Load(d, dx + cells[i]), share), d, dx + cells[i]);
  }
}

// One window, for one vector of channels. `y` is the offset of its cell in y.
template <Pool::Kind kKind, typename D, typename T, typename Access>
HWY_INLINE void PoolWindow(D d, Cells cells, int64_t y, const T* input, T* second, T* third,
                           Access access) {
  const auto count = hn::Set(d, static_cast<T>(cells.size()));
  if constexpr (kKind == Pool::Kind::kMaxGradient) {
    RouteToGreatest(d, cells, input, access.Load(d, second + y), third, access);
  } else if constexpr (kKind == Pool::Kind::kAverageGradient) {
    const auto share = hn::Div(access.Load(d, input + y), count);
    for (const int64_t x : cells) {
      access.Store(hn::Add(access.Load(d, second + x), share), d, second + x);
    }
  } else {
    auto total = access.Load(d, input + cells[0]);
    for (const int64_t x : cells.subspan(1)) {
      const auto value = access.Load(d, input + x);
      total = kKind == Pool::Kind::kMax ? Greatest(total, value) : hn::Add(total, value);
    }
    access.Store(kKind == Pool::Kind::kMax ? total : hn::Div(total, count), d, second + y);
  }
}

template <Pool::Kind kKind, typename T>
void PoolRange(const WindowGeometry& geometry, int64_t channels, void* const* operands,
               int64_t first, int64_t last) {
  const hn::ScalableTag<T> d;
  const auto* const input = static_cast<const T*>(operands[0]);
  auto* const second = static_cast<T*>(operands[1]);
  auto* const output = static_cast<T*>(operands[kKind == Pool::Kind::kMaxGradient ? 2 : 1]);
  absl::InlinedVector<int64_t, 64> offsets;
  for (int64_t y_cell = first; y_cell < last;) {
    // The windows of a run differ only by a shift.
    const WindowGeometry::Run run = geometry.RunAt(y_cell);
    offsets.resize(0);
    geometry.ForEachTap(
        y_cell, [&](int64_t /*tap*/, int64_t x_cell) { offsets.push_back(x_cell * channels); });
    const absl::Span<int64_t> cells(offsets);
    for (const int64_t end = std::min(last, y_cell + run.length); y_cell < end; ++y_cell) {
      ForEachVector(d, channels, [&](int64_t i, auto access) BERTH_INLINE_LAMBDA {
        PoolWindow<kKind>(d, cells, y_cell * channels, input + i, second + i, output + i, access);
      });
      for (int64_t& cell : cells) cell += run.x_step * channels;
    }
  }
}

template <typename T>
PoolCells FindForType(Pool::Kind kind) {
  using enum Pool::Kind;
  if (kind == kMax) return PoolRange<kMax, T>;
  if (kind == kAverage) return PoolRange<kAverage, T>;
  return kind == kMaxGradient ? PoolRange<kMaxGradient, T> : PoolRange<kAverageGradient, T>;
}

PoolCells Find(Pool::Kind kind, DType dtype) {
  return dtype == DType::kFloat32 ? FindForType<float>(kind) : FindForType<double>(kind);
}

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(Find);

PoolCells FindPoolCells(Pool::Kind kind, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(Find)(kind, dtype);
}

}  // namespace berth::cpu
#endif
