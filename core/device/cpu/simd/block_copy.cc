#include "core/device/cpu/simd/block_copy.h"

#include <cstring>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/device/cpu/simd/block_copy.cc"
#include "core/device/cpu/simd/targets.h"
#include "hwy/foreach_target.h"
#include "core/device/cpu/simd/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace berth::cpu::HWY_NAMESPACE {
namespace {

// Elements of any type pass through here, so they are moved as bytes or as vectors.
template <typename T>
T* At(const Block& block, int64_t row, int64_t column) {
  return reinterpret_cast<T*>(block.address) + row * block.row_stride +
         column * block.column_stride;
}

template <typename T>
Block From(const Block& block, int64_t row, int64_t column) {
  return {block.address + (row * block.row_stride + column * block.column_stride) * sizeof(T),
          block.row_stride, block.column_stride};
}

Block Transposed(const Block& block) {
  return {block.address, block.column_stride, block.row_stride};
}

template <typename T>
void CopyElements(Block to, Block from, int64_t rows, int64_t columns) {
  if (columns < 8 && rows > columns) {
    return CopyElements<T>(Transposed(to), Transposed(from), columns, rows);
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memmove(At<T>(to, row, column), At<T>(from, row, column), sizeof(T));
    }
  }
}

// Masked stores are slow, so a row's last vector overlaps the one before.
template <typename D, typename T = hn::TFromD<D>>
void CopyRows(D d, Block to, Block from, int64_t rows, int64_t columns) {
  constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(d));
  if constexpr (kLanes > 1) {
    if (columns < kLanes) return CopyRows(hn::Half<D>(), to, from, rows, columns);
  }
  const int64_t last = columns - kLanes;
  for (int64_t row = 0; row < rows && last >= 0; ++row) {
    T* const target = At<T>(to, row, 0);
    const T* const source = At<T>(from, row, 0);
    for (int64_t i = 0; i < last; i += kLanes) hn::StoreU(hn::LoadU(d, source + i), d, target + i);
    hn::StoreU(hn::LoadU(d, source + last), d, target + last);
  }
}

template <typename T>
void FillRows(Block to, Block from, int64_t rows, int64_t columns) {
  const hn::ScalableTag<T> d;
  for (int64_t row = 0; row < rows; ++row) {
    T* const target = At<T>(to, row, 0);
    T value;
    std::memcpy(&value, At<T>(from, row, 0), sizeof(T));
    ForEachVector(d, columns, [&](int64_t i, auto access) BERTH_INLINE_LAMBDA {
      access.Store(hn::Set(d, value), d, target + i);
    });
  }
}

// A vector whose 16-byte parts lie `stride` elements apart.
template <typename D>
HWY_INLINE hn::Vec<D> LoadParts(D d, const hn::TFromD<D>* from, int64_t stride) {
  if constexpr (d.MaxBytes() == 16) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, from + stride), hn::LoadU(half, from));
  }
}

// Writes one vector to each of the rows that 16 bytes of a source column hold.
template <typename D, typename T>
HWY_INLINE void TransposeParts(D d, T* to, int64_t to_stride, const T* from, int64_t from_stride) {
  const auto column = [&](int i) BERTH_INLINE_LAMBDA {
    return LoadParts(d, from + i * from_stride, from_stride * int64_t{16 / sizeof(T)});
  };
  const auto store = [&](int row, hn::Vec<D> x, hn::Vec<D> y) BERTH_INLINE_LAMBDA {
    hn::StoreU(hn::InterleaveLower(d, x, y), d, to + row * to_stride);
    hn::StoreU(hn::InterleaveUpper(d, x, y), d, to + (row + 1) * to_stride);
  };
  if constexpr (sizeof(T) == 8) {
    store(0, column(0), column(1));
  } else {
    const hn::Vec<D> a = column(0), b = column(1), c = column(2), e = column(3);
    store(0, hn::InterleaveLower(d, a, c), hn::InterleaveLower(d, b, e));
    store(2, hn::InterleaveUpper(d, a, c), hn::InterleaveUpper(d, b, e));
  }
}

template <typename T>
void Transpose(Block to, Block from, int64_t rows, int64_t columns) {
  // Wider vectors would read more source columns at once than one cache set holds.
  const hn::CappedTag<T, 32 / sizeof(T)> d;
  constexpr auto kColumns = static_cast<int64_t>(hn::MaxLanes(d));
  constexpr int64_t kRows = 16 / sizeof(T);
  const int64_t whole_rows = rows / kRows * kRows;
  const int64_t whole_columns = columns / kColumns * kColumns;
  for (int64_t column = 0; column < whole_columns; column += kColumns) {
    for (int64_t row = 0; row < whole_rows; row += kRows) {
      TransposeParts(d, At<T>(to, row, column), to.row_stride, At<T>(from, row, column),
                     from.column_stride);
    }
  }
  CopyElements<T>(From<T>(to, whole_rows, 0), From<T>(from, whole_rows, 0), rows - whole_rows,
                  whole_columns);
  CopyElements<T>(From<T>(to, 0, whole_columns), From<T>(from, 0, whole_columns), rows,
                  columns - whole_columns);
}

template <typename T>
void Copy(const Block& to, const Block& from, int64_t rows, int64_t columns) {
  if (to.column_stride == 1) {
    if (from.column_stride == 1) return CopyRows(hn::ScalableTag<T>(), to, from, rows, columns);
    if (from.column_stride == 0) return FillRows<T>(to, from, rows, columns);
    if constexpr (sizeof(T) >= 4) {
      if (from.row_stride == 1) return Transpose<T>(to, from, rows, columns);
    }
  } else if (to.row_stride == 1 && rows > 1) {
    return Copy<T>(Transposed(to), Transposed(from), columns, rows);
  }
  CopyElements<T>(to, from, rows, columns);
}

BlockCopy Find(int element_bytes) {
  if (element_bytes == 4) return Copy<uint32_t>;
  if (element_bytes == 8) return Copy<uint64_t>;
  return element_bytes == 1 ? Copy<uint8_t> : Copy<uint16_t>;
}

}  // namespace
}  // namespace berth::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::cpu {

HWY_EXPORT(Find);

BlockCopy FindBlockCopy(int element_bytes) { return HWY_DYNAMIC_DISPATCH(Find)(element_bytes); }

}  // namespace berth::cpu
#endif
