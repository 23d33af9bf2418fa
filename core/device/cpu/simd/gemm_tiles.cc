#include "core/device/cpu/simd/gemm_tiles.h"

#include <algorithm>
#include <utility>

#include "hwy/cache_control.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/gemm_tiles.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

// Tiles are as large as leaves a few of the 32 or 16 vector registers for operands.
constexpr int kPanelVectors = HWY_MAX_BYTES >= 64 ? 4 : 2;
constexpr int kDotRows = HWY_MAX_BYTES >= 64 ? 6 : 3;

// How many rows of b ahead a panel asks for.
constexpr int kAhead = 8;

template <typename D, typename Access>
HWY_INLINE void Deliver(D d, hn::Vec<D> sum, hn::TFromD<D>* c, bool accumulate, Access access) {
  access.Store(accumulate ? hn::Add(sum, access.Load(d, c)) : sum, d, c);
}

// Sums the outer products of the columns of a with the rows of b.
template <typename T, int kRows, int kVectors, bool kPack = false>
void Panel(const GemmTile<T>& arguments) {
  const GemmTile<T> tile = arguments;
  const hn::ScalableTag<T> d;
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
  constexpr int64_t kLine = 64 / sizeof(T);
  hn::Vec<decltype(d)> sums[kRows][kVectors];
  BERTH_UNROLLED for (int i = 0; i < kRows; ++i) {
    BERTH_UNROLLED for (int j = 0; j < kVectors; ++j) {
      sums[i][j] = hn::Zero(d);
      if (j * kLanes % kLine == 0) hwy::Prefetch(tile.c + i * tile.c_stride + j * kLanes);
    }
  }
  for (int64_t k = 0; k < tile.depth; ++k) {
    const T* const a = tile.a + k * tile.a_depth_stride;
    const T* const b = tile.b + k * tile.b_stride;
    hn::Vec<decltype(d)> row[kVectors];
    BERTH_UNROLLED for (int j = 0; j < kVectors; ++j) {
      row[j] = hn::LoadU(d, b + j * kLanes);
      if (kRows > 4 && j * kLanes % kLine == 0)
        hwy::Prefetch(b + kAhead * tile.b_stride + j * kLanes);
      if constexpr (kPack) {
        hn::Store(row[j], d, tile.packed_b + (k * kVectors + j) * kLanes);
        // The next panel, into the second-level cache.
        if (j * kLanes % kLine == 0) __builtin_prefetch(b + (kVectors + j) * kLanes, 0, 2);
      }
    }
    BERTH_UNROLLED for (int i = 0; i < kRows; ++i) {
      const auto factor = hn::Set(d, a[i * tile.a_row_stride]);
      BERTH_UNROLLED for (int j = 0; j < kVectors; ++j) {
        sums[i][j] = hn::MulAdd(factor, row[j], sums[i][j]);
      }
    }
  }
  const auto last = static_cast<size_t>(tile.columns - (kVectors - 1) * kLanes);
  BERTH_UNROLLED for (int i = 0; i < kRows; ++i) {
    BERTH_UNROLLED for (int j = 0; j < kVectors; ++j) {
      T* const c = tile.c + i * tile.c_stride + j * kLanes;
      if (j + 1 < kVectors || last == kLanes) {
        Deliver(d, sums[i][j], c, tile.accumulate, Whole{});
      } else {
        Deliver(d, sums[i][j], c, tile.accumulate, Partial{last});
      }
    }
  }
}

// Adds the 16-byte parts of a vector.
template <typename D>
HWY_INLINE auto AddParts(D d, hn::Vec<D> v) {
  if constexpr (d.MaxBytes() == 16) {
    return v;
  } else {
    const hn::Half<D> half;
    return AddParts(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

// Writes the sums of the lanes of the first `count` of four vectors.
template <typename D>
HWY_INLINE void DeliverTotals(D d, const hn::Vec<D> (&sums)[4], hn::TFromD<D>* c, int64_t count,
                              bool accumulate) {
  const hn::Full128<hn::TFromD<D>> part;
  const auto pair = [&](hn::Vec<D> x, hn::Vec<D> y) BERTH_INLINE_LAMBDA {
    return hn::Add(hn::InterleaveLower(d, x, y), hn::InterleaveUpper(d, x, y));
  };
  const auto deliver = [&](hn::Vec<D> totals, int64_t first) BERTH_INLINE_LAMBDA {
    if (count == 4) return Deliver(part, AddParts(d, totals), c + first, accumulate, Whole{});
    Deliver(part, AddParts(d, totals), c + first, accumulate,
            Partial{static_cast<size_t>(count - first)});
  };
  if constexpr (hn::MaxLanes(part) == 4) {
    deliver(pair(pair(sums[0], sums[2]), pair(sums[1], sums[3])), 0);
  } else {
    deliver(pair(sums[0], sums[1]), 0);
    if (count > 2) deliver(pair(sums[2], sums[3]), 2);
  }
}

// Takes the dot product of each row of a with each column of b.
template <typename T, int kRows>
void Dots(const GemmTile<T>& arguments) {
  const GemmTile<T> tile = arguments;
  const hn::ScalableTag<T> d;
  constexpr int kColumns = GemmTiles<T>::kDotColumns;
  const T* columns[kColumns];
  hn::Vec<decltype(d)> sums[kRows][kColumns];
  BERTH_UNROLLED for (int j = 0; j < kColumns; ++j) {
    columns[j] = tile.b + std::min<int64_t>(j, tile.columns - 1) * tile.b_stride;
    BERTH_UNROLLED for (int i = 0; i < kRows; ++i) sums[i][j] = hn::Zero(d);
  }
  ForEachVector(d, tile.depth, [&](int64_t k, auto access) BERTH_INLINE_LAMBDA {
    hn::Vec<decltype(d)> rows[kRows];
    BERTH_UNROLLED for (int i = 0; i < kRows; ++i) {
      rows[i] = access.Load(d, tile.a + i * tile.a_row_stride + k);
    }
    hwy::Prefetch(tile.next_b + k);
    hwy::Prefetch(tile.next_b + tile.b_stride + k);
    BERTH_UNROLLED for (int j = 0; j < kColumns; ++j) {
      const auto column = access.Load(d, columns[j] + k);
      BERTH_UNROLLED for (int i = 0; i < kRows; ++i) {
        sums[i][j] = hn::MulAdd(rows[i], column, sums[i][j]);
      }
    }
  });
  BERTH_UNROLLED for (int i = 0; i < kRows; ++i) {
    DeliverTotals(d, sums[i], tile.c + i * tile.c_stride, tile.columns, tile.accumulate);
  }
}

template <typename T, int kDepth>
HWY_INLINE void AddRows(const GemmTile<T>& tile, int64_t k, bool accumulate) {
  const hn::ScalableTag<T> d;
  hn::Vec<decltype(d)> factors[kDepth];
  BERTH_UNROLLED for (int i = 0; i < kDepth; ++i) {
    factors[i] = hn::Set(d, tile.a[(k + i) * tile.a_depth_stride]);
  }
  const T* const b = tile.b + k * tile.b_stride;
  ForEachVector(d, tile.columns, [&](int64_t j, auto access) BERTH_INLINE_LAMBDA {
    auto sum = hn::Zero(d);
    hwy::Prefetch(b + kDepth * tile.b_stride + j * kDepth);
    BERTH_UNROLLED for (int i = 0; i < kDepth; ++i) {
      sum = hn::MulAdd(factors[i], access.Load(d, b + i * tile.b_stride + j), sum);
    }
    Deliver(d, sum, tile.c + j, accumulate, access);
  });
}

template <typename T>
void Row(const GemmTile<T>& arguments) {
  constexpr int kDepth = 4;
  const GemmTile<T> tile = arguments;
  int64_t k = 0;
  for (; k + kDepth <= tile.depth; k += kDepth)
    AddRows<T, kDepth>(tile, k, tile.accumulate || k > 0);
  for (; k < tile.depth; ++k) AddRows<T, 1>(tile, k, tile.accumulate || k > 0);
}

template <typename T, int kColumns, int kRoom>
void PackPanels(const T* from, int64_t stride, int64_t depth, int64_t columns, T* to) {
  const hn::CappedTag<T, kRoom> d;
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
  for (int64_t k = 0; k < depth; ++k, from += stride) {
    T* row = to + k * kRoom;
    int64_t column = 0;
    for (; column + kRoom <= columns; column += kColumns, row += depth * kRoom) {
      for (int64_t i = 0; i < kRoom; i += kLanes)
        hn::StoreU(hn::LoadU(d, from + column + i), d, row + i);
    }
    for (; column < columns; column += kColumns, row += depth * kRoom) {
      for (int64_t i = 0; i < kRoom && column + i < columns; i += kLanes) {
        hn::StoreU(hn::LoadN(d, from + column + i, columns - column - i), d, row + i);
      }
    }
  }
}

template <typename T>
int64_t ZeroColumns(const T* a, int64_t stride, int64_t rows, int64_t columns, bool at_end) {
  const hn::ScalableTag<T> d;
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
  int64_t zeros = 0;
  for (; zeros + kLanes <= columns; zeros += kLanes) {
    const T* const column = a + (at_end ? columns - zeros - kLanes : zeros);
    auto bits = hn::Zero(d);
    for (int64_t row = 0; row < rows; ++row)
      bits = hn::Or(bits, hn::LoadU(d, column + row * stride));
    if (!hn::AllTrue(d, hn::Eq(bits, hn::Zero(d)))) break;
  }
  return zeros;
}

template <typename T>
bool IsFinite(const T* values, int64_t count) {
  const hn::ScalableTag<T> d;
  auto all = hn::SetMask(d, true);
  ForEachVector(d, count, [&](int64_t i, auto access) BERTH_INLINE_LAMBDA {
    all = hn::And(all, hn::IsFinite(access.Load(d, values + i)));
  });
  return hn::AllTrue(d, all);
}

template <typename T>
void FinishRow(T* c, const T* bias, int64_t columns, bool relu) {
  const hn::ScalableTag<T> d;
  ForEachVector(d, columns, [&](int64_t i, auto access) BERTH_INLINE_LAMBDA {
    const auto sum = hn::Add(access.Load(d, c + i), access.Load(d, bias + i));
    access.Store(relu ? Greatest(sum, hn::Zero(d)) : sum, d, c + i);
  });
}

template <typename T, int... kRow>
constexpr GemmTiles<T> MakeTiles(std::integer_sequence<int, kRow...> /*rows*/) {
  constexpr int kLanes = hn::MaxLanes(hn::ScalableTag<T>());
  return {.lanes = kLanes,
          .panel_columns = kPanelVectors * kLanes,
          .dot_rows = kDotRows,
          .panel = {{{Panel<T, kRow + 1, 1>, Panel<T, kRow + 1, 2>,
                      Panel<T, kRow + 1, std::min(3, kPanelVectors)>,
                      Panel<T, kRow + 1, kPanelVectors>}...}},
          .packing_panel = Panel<T, sizeof...(kRow), kPanelVectors, true>,
          .dots = {Dots<T, std::min(kRow + 1, kDotRows)>...},
          .row = Row<T>,
          .pack_b = PackPanels<T, kPanelVectors * kLanes, kPanelVectors * kLanes>,
          .pack_transposed_a = PackPanels<T, GemmTiles<T>::kPanelRows, GemmTiles<T>::kPackedRows>,
          .zero_columns = ZeroColumns<T>,
          .is_finite = IsFinite<T>,
          .finish_row = FinishRow<T>};
}

template <typename T>
const GemmTiles<T>* Find() {
  static constexpr GemmTiles<T> kTiles =
      MakeTiles<T>(std::make_integer_sequence<int, GemmTiles<T>::kPanelRows>());
  return &kTiles;
}

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

template <typename T>
const GemmTiles<T>& FindGemmTiles() {
  HWY_EXPORT_T(Table, Find<T>);
  return *HWY_DYNAMIC_DISPATCH_T(Table)();
}

template const GemmTiles<float>& FindGemmTiles();
template const GemmTiles<double>& FindGemmTiles();

}  // namespace berth::cpu
#endif
