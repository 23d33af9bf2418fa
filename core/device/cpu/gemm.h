#pragma once

#include <cstdint>
#include <utility>

#include "core/device/cpu/simd/block_copy.h"
#include "core/device/cpu/simd/gemm_tiles.h"

namespace berth::cpu {

// One of its strides is 1, unless it has one row or one column.
template <typename T>
struct Matrix {
  T* data;
  int64_t row_stride;
  int64_t column_stride = 1;

  T* At(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  Matrix From(int64_t row, int64_t column) const {
    return {At(row, column), row_stride, column_stride};
  }
  Matrix Transposed() const { return {data, column_stride, row_stride}; }
};

// c [m, n], which is row-major, becomes or gains a [m, k] times b [k, n].
template <typename T>
struct Product {
  Matrix<const T> a;
  Matrix<const T> b;
  Matrix<T> c;
  int64_t m;
  int64_t k;
  int64_t n;
  bool accumulate = false;

  // If there is a bias [n], it is then added to each row, and `relu` makes negative sums 0.
  const T* bias = nullptr;
  bool relu = false;
};

// Multiplies float or double matrices on the calling thread. It needs no plan and allocates
// nothing, and a product with few rows reads b once, where it lies.
template <typename T>
class Gemm {
 public:
  // Products split best at multiples of these.
  static constexpr int64_t kRowMultiple = GemmTiles<T>::kPanelRows;
  int64_t column_multiple() const { return tiles_.panel_columns; }

  // `scratch` is the thread's, from the Context.
  void Multiply(const Product<T>& product, void* scratch) const;

  // The last step of Multiply: the bias and the ReLU.
  void Finish(const Product<T>& product) const;

 private:
  void ByRows(const Product<T>& product) const;
  void ByDots(Product<T> product, T* scratch) const;
  int64_t PanelDepth(const Product<T>& product) const;
  void ByPanels(const Product<T>& product, T* scratch) const;
  void ByBlocks(const Product<T>& product, T* scratch) const;
  void PackBlock(const Product<T>& block, T* scratch) const;
  std::pair<int64_t, int64_t> NonzeroDepth(const GemmTile<T>& tile, int64_t rows) const;
  bool HasFiniteB(const Product<T>& product) const;
  void MultiplyBlock(const Product<T>& block, const Product<T>& next, T* scratch) const;
  void Pack(Matrix<const T> from, int64_t rows, int64_t columns, T* to, int64_t to_stride) const;
  void RunPanel(int64_t rows, const GemmTile<T>& tile) const;

  const GemmTiles<T>& tiles_ = FindGemmTiles<T>();
  BlockCopy copy_ = FindBlockCopy(sizeof(T));
};

}  // namespace berth::cpu
