#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/device/cpu/simd/block_copy.h"
#include "core/ir/primitive.h"

namespace berth::cpu {

// The layouts of a Map's or Reduce's operands over the shape that is mapped. If the expression uses
// kIndex, a last layout of bytes follows, whose address from 0 is that index.
std::vector<Layout> OperandLayouts(const Expression& expression, std::vector<Layout> operands);

// Sorts the axes in [first, last) of all layouts, so that the strides of `layouts[leader]` shrink.
// Its broadcast axes go first.
void SortAxes(std::vector<Layout>& layouts, size_t leader, int first, int last);

// Inserts an axis of size 1 in all layouts.
void InsertAxis(std::vector<Layout>& layouts, int axis);

// The axis in [first, last) along which the layout moves in the smallest steps, or -1.
int FastestAxis(const Layout& layout, int first, int last);

// The shape of a tile of at most `capacity` elements and `most_rows` rows, for rows of `length`.
// Where it can, it holds whole groups of vectors.
struct TileShape {
  int64_t rows;
  int64_t columns;
};
TileShape ShapeTile(int64_t length, int64_t capacity, int64_t most_rows);

// Cuts operands of one shape into tiles that extend along two of its axes, and visits the tiles in
// row-major order.
class TileGrid {
 public:
  static constexpr int kMaxOperands = kMaxMapOperands + 1;

  struct Side {
    int axis;
    int64_t length;  // Tiles at the end of the axis may be shorter.
  };

  TileGrid(const std::vector<Layout>& layouts, Side rows, Side columns);

  int operands() const { return operands_; }
  int64_t tiles() const { return tiles_; }
  int64_t rows() const { return loops_[row_axis_].length; }
  int64_t columns() const { return loops_[column_axis_].length; }

  // The number of tiles along the axes from `axis` on.
  int64_t TilesFrom(int axis) const;

  // How an operand lies in a tile. The address is 0.
  Block BlockOf(const Layout& layout) const;

  // Whether the elements of every tile of an operand are adjacent, in row-major order.
  bool IsFlat(const Layout& layout) const;

  // Calls `visit(rows, columns)` for the tiles in [first, last), with `addresses` moved from the
  // first element of each operand to the first in the tile.
  template <typename Visitor>
  void ForEachTile(int64_t first, int64_t last, uintptr_t* addresses, Visitor&& visit) const {
    if (tiles_ == 1) return visit(rows(), columns());
    int64_t position[kMaxRank + 2];
    Seek(first, position, addresses);
    for (int64_t tile = first;;) {
      visit(LengthAt(row_axis_, position), LengthAt(column_axis_, position));
      if (++tile == last) return;
      Advance(position, addresses);
    }
  }

 private:
  struct Loop {
    int64_t size;
    int64_t length;  // Of a tile.
    int64_t count;   // Of tiles.
  };

  int64_t LengthAt(int axis, const int64_t* position) const {
    const Loop& loop = loops_[axis];
    return std::min(loop.length, loop.size - position[axis] * loop.length);
  }

  void Seek(int64_t tile, int64_t* position, uintptr_t* addresses) const;
  void Advance(int64_t* position, uintptr_t* addresses) const;
  void Move(int axis, int64_t tiles, uintptr_t* addresses) const;

  int operands_;
  int row_axis_;
  int column_axis_;
  int64_t tiles_ = 1;
  absl::InlinedVector<Loop, 3> loops_;
  std::vector<int64_t> steps_;  // In bytes from one tile to the next, by axis and then by operand.
};

}  // namespace berth::cpu
