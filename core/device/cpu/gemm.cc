#include "core/device/cpu/gemm.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <tuple>
#include <utility>

#include "core/device/cpu/context.h"

namespace berth::cpu {
namespace {

// With up to this many rows, the time goes to reading b, and all of a stays in the nearest cache.
constexpr int64_t kFewRows = 32;

// What may be kept in the first-level cache, and in the second.
constexpr int64_t kNearBytes = 24 << 10;
constexpr int64_t kBlockBytes = 256 << 10;

constexpr int64_t kBlockDepth = 256;
constexpr int64_t kDotBytes = 32 << 10;  // Of a, for dot products.

// Rows of a are taken this many at a time, which is whole cache lines and tiles.
constexpr int64_t kStripRows = 48;

// A product is slim if its result has at most so many rows or columns, and a row of a's transpose
// and one of b are together this short.
constexpr int64_t kSlimSide = 64;
constexpr int64_t kShortRows = 256;

// A b that comes from main memory is read this many rows at a time, which prefetchers can follow.
constexpr int64_t kStreamedRows = 16;

static_assert(kBlockBytes + 2 * kStripRows * kBlockDepth * 8 <= Context::kScratchBytes);

// The length of the fewest equal parts of `total` that are at most `most` long.
int64_t EvenPart(int64_t total, int64_t most) {
  return total <= most ? total : CeilDiv(total, CeilDiv(total, most));
}

// How many of `rows` rows the next tile takes. One of under four would wait for its own sums, so
// the last few tiles share what is left.
int64_t TileRows(int64_t rows) {
  constexpr int64_t kFull = GemmTiles<float>::kPanelRows;
  return rows > 3 * kFull ? kFull : EvenPart(rows, kFull);
}

// The part of a product that lies `first` to `first + depth` along the inner dimension.
template <typename T>
Product<T> DepthPart(Product<T> product, int64_t first, int64_t depth) {
  product.a = product.a.From(0, first);
  product.b = product.b.From(first, 0);
  product.k = std::min(depth, product.k - first);
  product.accumulate |= first > 0;
  return product;
}

template <typename T>
GemmTile<T> TileOf(const Product<T>& product) {
  return {.a_row_stride = product.a.row_stride,
          .a_depth_stride = product.a.column_stride,
          .c_stride = product.c.row_stride,
          .depth = product.k,
          .accumulate = product.accumulate};
}

// Asks for the cache lines of a matrix a few at a time, so that they arrive during other work.
class Lookahead {
 public:
  // All of them in `steps` steps.
  template <typename T>
  Lookahead(Matrix<const T> matrix, int64_t rows, int64_t columns, int64_t steps) {
    if (matrix.column_stride != 1) {
      matrix = matrix.Transposed();
      std::swap(rows, columns);
    }
    if (matrix.row_stride == columns) columns *= std::exchange(rows, 1);
    row_ = reinterpret_cast<const char*>(matrix.data);
    stride_ = matrix.row_stride * sizeof(T);
    row_lines_ = CeilDiv(columns * sizeof(T), kLineBytes);
    lines_left_ = rows * row_lines_;
    step_lines_ = CeilDiv(lines_left_, steps);
  }

  void Step() {
    for (int64_t i = std::min(step_lines_, lines_left_); i > 0; --i, --lines_left_) {
      __builtin_prefetch(row_ + line_ * kLineBytes, 0, 2);
      if (++line_ < row_lines_) continue;
      line_ = 0;
      row_ += stride_;
    }
  }

 private:
  static constexpr int64_t kLineBytes = 64;

  const char* row_;
  int64_t stride_;
  int64_t row_lines_;
  int64_t line_ = 0;
  int64_t lines_left_;
  int64_t step_lines_;
};

}  // namespace

template <typename T>
void Gemm<T>::Multiply(const Product<T>& product, void* scratch) const {
  const auto& [a, b, c, m, k, n, accumulate, bias, relu] = product;
  T* const packed = static_cast<T*>(scratch);
  const bool contiguous_depth = a.column_stride == 1 && b.row_stride == 1 && k >= tiles_.lanes;
  if (contiguous_depth && (m <= kFewRows || n <= GemmTiles<T>::kDotColumns)) {
    const int64_t depth = kDotBytes / sizeof(T) / std::bit_ceil<uint64_t>(std::min(m, kFewRows));
    for (int64_t first = 0; first < k; first += depth) {
      ByDots(DepthPart(product, first, depth), packed);
    }
  } else if (m == 1 && b.column_stride == 1 && n >= 4 * tiles_.panel_columns) {
    ByRows(product);
  } else if (m <= kFewRows && (a.column_stride == 1 || k <= kBlockDepth)) {
    const int64_t depth = EvenPart(k, PanelDepth(product));
    for (int64_t first = 0; first < k; first += depth) {
      ByPanels(DepthPart(product, first, depth), packed);
    }
  } else {
    ByBlocks(product, packed);
  }
  Finish(product);
}

template <typename T>
void Gemm<T>::Finish(const Product<T>& product) const {
  for (int64_t row = 0; product.bias != nullptr && row < product.m; ++row) {
    tiles_.finish_row(product.c.At(row, 0), product.bias, product.n, product.relu);
  }
}

template <typename T>
int64_t Gemm<T>::PanelDepth(const Product<T>& product) const {
  const bool read_once = product.m <= kRowMultiple && product.b.column_stride == 1;
  if (!read_once) return kNearBytes / sizeof(T) / tiles_.panel_columns;
  return product.k * product.n > 2 * kBlockBytes ? kStreamedRows : kBlockDepth;
}

template <typename T>
void Gemm<T>::ByRows(const Product<T>& product) const {
  const int64_t columns = EvenPart(product.n, kNearBytes / 2 / sizeof(T));
  GemmTile<T> tile = TileOf(product);
  tile.a = product.a.data;
  tile.b_stride = product.b.row_stride;
  for (int64_t column = 0; column < product.n; column += columns) {
    tile.b = product.b.At(0, column);
    tile.c = product.c.At(0, column);
    tile.columns = std::min(columns, product.n - column);
    tiles_.row(tile);
  }
}

template <typename T>
void Gemm<T>::ByDots(Product<T> product, T* scratch) const {
  if (product.m <= kFewRows && product.n >= kFewRows && product.a.row_stride > kBlockDepth) {
    // Rows that lie far apart may share few cache sets, and may straddle cache lines.
    const int64_t stride = RoundUp(product.k, 2 * tiles_.lanes) + tiles_.lanes;
    Pack(product.a, product.m, product.k, scratch, stride);
    product.a = {scratch, stride};
  }
  GemmTile<T> tile = TileOf(product);
  tile.b_stride = product.b.column_stride;
  for (int64_t column = 0; column < product.n; column += GemmTiles<T>::kDotColumns) {
    tile.b = product.b.At(0, column);
    tile.columns = std::min<int64_t>(GemmTiles<T>::kDotColumns, product.n - column);
    for (int64_t row = 0; row < product.m; row += tiles_.dot_rows) {
      tile.a = product.a.At(row, 0);
      tile.c = product.c.At(row, column);
      tile.next_b = product.b.At(0, column + GemmTiles<T>::kDotColumns + (row == 0 ? 0 : 2));
      tiles_.dots[std::min<int64_t>(tiles_.dot_rows, product.m - row) - 1](tile);
    }
  }
}

// Passes all rows of a over one panel of b after another. The first rows read the panel where it
// lies, and leave a packed copy in the nearest cache if others follow.
template <typename T>
void Gemm<T>::ByPanels(const Product<T>& product, T* scratch) const {
  const int64_t width = tiles_.panel_columns;
  GemmTile<T> tile = TileOf(product);
  tile.packed_b = scratch;
  for (int64_t column = 0; column < product.n; column += width) {
    tile.columns = std::min(width, product.n - column);
    tile.b = product.b.At(0, column);
    tile.b_stride = product.b.row_stride;
    const auto use_packed = [&] {
      tile.b = scratch;
      tile.b_stride = width;
    };
    if (product.b.column_stride != 1 || (tile.columns & (tiles_.lanes - 1)) != 0) {
      Pack(product.b.From(0, column), product.k, tile.columns, scratch, width);
      use_packed();
    }
    for (int64_t row = 0, height = 0; row < product.m; row += height) {
      height = row == 0 ? std::min(kRowMultiple, product.m) : TileRows(product.m - row);
      tile.a = product.a.At(row, 0);
      tile.c = product.c.At(row, column);
      if (row + kRowMultiple < product.m && tile.b_stride > width && tile.columns == width) {
        tiles_.packing_panel(tile);
        use_packed();
      } else {
        RunPanel(height, tile);
      }
    }
  }
}

template <typename T>
void Gemm<T>::ByBlocks(const Product<T>& product, T* scratch) const {
  const int64_t depth = EvenPart(product.k, kBlockDepth);
  const int64_t width = tiles_.panel_columns;
  const int64_t columns = width * EvenPart(CeilDiv(product.n, width),
                                           kBlockBytes / (depth * width * int64_t{sizeof(T)}));
  const int64_t blocks = CeilDiv(product.k, depth);
  const auto block = [&](int64_t index) {
    const int64_t column = index / blocks * columns;
    Product<T> strip = product;
    strip.b = product.b.From(0, column);
    strip.c = product.c.From(0, column);
    strip.n = std::min(columns, product.n - column);
    return DepthPart(strip, index % blocks * depth, depth);
  };
  const int64_t count = blocks * CeilDiv(product.n, columns);
  for (int64_t i = 0; i < count; ++i) {
    MultiplyBlock(block(i), i + 1 < count ? block(i + 1) : Product<T>{}, scratch);
  }
}

template <typename T>
void Gemm<T>::PackBlock(const Product<T>& block, T* scratch) const {
  const int64_t width = tiles_.panel_columns;
  if (block.b.column_stride == 1) {
    return tiles_.pack_b(block.b.data, block.b.row_stride, block.k, block.n, scratch);
  }
  for (int64_t column = 0; column < block.n; column += width) {
    Pack(block.b.From(0, column), block.k, std::min(width, block.n - column),
         scratch + column * block.k, width);
  }
}

// The part of the depth outside of which a tile's rows of a are zero, as half of them are behind a
// causal mask. All of it unless that saves much.
template <typename T>
std::pair<int64_t, int64_t> Gemm<T>::NonzeroDepth(const GemmTile<T>& tile, int64_t rows) const {
  constexpr int64_t kLeastSkipped = 32;
  const bool is_packed = tile.a_row_stride == 1 && tile.a_depth_stride == GemmTiles<T>::kPackedRows;
  if (tile.depth < 4 * kLeastSkipped || (!is_packed && tile.a_depth_stride != 1))
    return {0, tile.depth};
  const auto zeros = [&](int64_t depth, bool at_end) {
    return tiles_.zero_columns(tile.a, tile.a_row_stride, is_packed ? 1 : rows,
                               depth * tile.a_depth_stride, at_end) /
           tile.a_depth_stride;
  };
  const int64_t end = tile.depth - zeros(tile.depth, true);
  const int64_t first = zeros(end, false);
  return tile.depth - (end - first) < kLeastSkipped ? std::pair{int64_t{0}, tile.depth}
                                                    : std::pair{first, end};
}

template <typename T>
bool Gemm<T>::HasFiniteB(const Product<T>& product) const {
  const bool by_rows = product.b.column_stride == 1;
  const Matrix<const T> lines = by_rows ? product.b : product.b.Transposed();
  for (int64_t line = 0; line < (by_rows ? product.k : product.n); ++line) {
    if (!tiles_.is_finite(lines.At(line, 0), by_rows ? product.n : product.k)) return false;
  }
  return true;
}

// Packs all of b into the second-level cache, and passes a few rows of a at a time along it.
// Meanwhile it asks for the next strip of a, and for the b of the `next` block.
template <typename T>
void Gemm<T>::MultiplyBlock(const Product<T>& block, const Product<T>& next, T* scratch) const {
  const int64_t width = tiles_.panel_columns;
  const int64_t panels = CeilDiv(block.n, width);
  // Tiles pass over such short rows too seldom for a copy to pay.
  const bool is_slim = std::min(block.m, block.n) <= kSlimSide &&
                       block.a.column_stride + block.b.row_stride <= kShortRows;
  const bool packs_a =
      !is_slim && block.a.column_stride > GemmTiles<T>::kPackedRows && block.a.row_stride == 1;
  const bool packs_b =
      !is_slim || block.b.column_stride != 1 || block.m > kShortRows || block.n % tiles_.lanes != 0;
  if (packs_b) PackBlock(block, scratch);
  T* const packed_a = scratch + block.k * panels * width;
  std::optional<bool> has_finite_b;  // Zero times anything else is NaN.

  Lookahead next_b(next.b, next.k, next.n, CeilDiv(block.m, kRowMultiple) * panels);
  GemmTile<T> tile = TileOf(block);
  tile.b_stride = packs_b ? width : block.b.row_stride;
  if (packs_a) tile.a_depth_stride = GemmTiles<T>::kPackedRows;
  for (int64_t first = 0, rows = 0; first < block.m; first += rows) {
    rows = block.m - first < kStripRows + kRowMultiple ? block.m - first : kStripRows;
    const Matrix<const T> a = block.a.From(first, 0);
    if (packs_a) tiles_.pack_transposed_a(a.data, a.column_stride, block.k, rows, packed_a);
    const int64_t rest = block.m - first - rows;
    Lookahead next_a(rest > 0 ? a.From(rows, 0) : next.a,
                     std::min(kStripRows, rest > 0 ? rest : next.m), rest > 0 ? block.k : next.k,
                     CeilDiv(rows, kRowMultiple) * panels);
    for (int64_t row = 0, height = 0; row < rows; row += height) {
      height = packs_a ? std::min(kRowMultiple, rows - row) : TileRows(rows - row);
      tile.a = packs_a ? packed_a + row / kRowMultiple * block.k * GemmTiles<T>::kPackedRows
                       : a.At(row, 0);
      tile.depth = block.k;
      auto [start, end] = NonzeroDepth(tile, height);
      if (end - start < block.k && !has_finite_b) has_finite_b = HasFiniteB(block);
      if (!has_finite_b.value_or(true)) std::tie(start, end) = std::pair{0, block.k};
      tile.a += start * tile.a_depth_stride;
      tile.depth = end - start;
      for (int64_t column = 0; column < block.n; column += width) {
        tile.b =
            (packs_b ? scratch + column * block.k : block.b.At(0, column)) + start * tile.b_stride;
        tile.c = block.c.At(first + row, column);
        tile.columns = std::min(width, block.n - column);
        next_a.Step();
        next_b.Step();
        RunPanel(height, tile);
      }
    }
  }
}

template <typename T>
void Gemm<T>::Pack(Matrix<const T> from, int64_t rows, int64_t columns, T* to,
                   int64_t to_stride) const {
  copy_({reinterpret_cast<uintptr_t>(to), to_stride},
        {reinterpret_cast<uintptr_t>(from.data), from.row_stride, from.column_stride}, rows,
        columns);
}

template <typename T>
void Gemm<T>::RunPanel(int64_t rows, const GemmTile<T>& tile) const {
  const int lane_bits = std::countr_zero(static_cast<unsigned>(tiles_.lanes));
  tiles_.panel[rows - 1][(tile.columns - 1) >> lane_bits](tile);
}

template class Gemm<float>;
template class Gemm<double>;

}  // namespace berth::cpu
