#pragma once

#include <array>
#include <cstdint>

namespace berth::cpu {

// A product small enough that all of c stays in registers. Strides count elements.
template <typename T>
struct GemmTile {
  const T* a;
  const T* b;
  T* c;
  int64_t a_row_stride;
  int64_t a_depth_stride;
  int64_t b_stride;
  int64_t c_stride;
  int64_t depth;
  int64_t columns;
  bool accumulate;
  T* packed_b;
  const T* next_b;  // Two columns for `dots` to prefetch.
};

// The innermost loops of a matrix product, for the best instruction set that the processor has.
template <typename T>
struct GemmTiles {
  using Function = void (*)(const GemmTile<T>&);

  static constexpr int kPanelRows = 6;
  static constexpr int kPackedRows = 8;
  static constexpr int kDotColumns = 4;

  int lanes;
  int panel_columns;
  int dot_rows;

  // By rows - 1, then by vectors - 1. b is row-major, and its rows are read to a whole vector.
  std::array<std::array<Function, 4>, kPanelRows> panel;

  // The largest of those, which also copies b to `packed_b` with no gaps between its rows.
  Function packing_panel;

  // By rows - 1, for up to kDotColumns columns. a is row-major and b is column-major.
  std::array<Function, kPanelRows> dots;

  // For one row of a and any number of columns. It reads the row-major b along its rows.
  Function row;

  // Each copies a row-major matrix of `depth` rows into panels that lie one after another, with no
  // gaps between their rows. A panel has `panel_columns` columns of b, or kPanelRows columns of a's
  // transpose, which take the room of kPackedRows.
  using Packer = void (*)(const T* from, int64_t stride, int64_t depth, int64_t columns, T* to);
  Packer pack_b;
  Packer pack_transposed_a;

  // How many columns at the start of a row-major matrix are zero, or with `at_end`, at its end. It
  // may count a few less.
  int64_t (*zero_columns)(const T* a, int64_t stride, int64_t rows, int64_t columns, bool at_end);

  bool (*is_finite)(const T* values, int64_t count);

  // Adds `bias` to a row of c, and then with `relu` makes negative elements 0.
  void (*finish_row)(T* c, const T* bias, int64_t columns, bool relu);
};

// T is float or double.
template <typename T>
const GemmTiles<T>& FindGemmTiles();

}  // namespace berth::cpu
