#include "core/device/cpu/tile_grid.h"

#include <cstdlib>
#include <limits>
#include <numeric>
#include <utility>

#include "core/device/cpu/context.h"

namespace berth::cpu {
namespace {

int64_t StepSize(const Layout& layout, int axis) {
  const bool moves = layout.shape[axis] > 1 && layout.strides[axis] != 0;
  return moves ? std::abs(layout.strides[axis]) : std::numeric_limits<int64_t>::max();
}

}  // namespace

std::vector<Layout> OperandLayouts(const Expression& expression, std::vector<Layout> operands) {
  if (std::ranges::count(expression.terms, ScalarOp::kIndex, &Term::op) > 0) {
    operands.push_back(Layout::Dense(DType::kUint8, operands[0].shape));
  }
  return operands;
}

void SortAxes(std::vector<Layout>& layouts, size_t leader, int first, int last) {
  for (int next = first + 1; next < last; ++next) {
    for (int axis = next;
         axis > first && StepSize(layouts[leader], axis - 1) < StepSize(layouts[leader], axis);
         --axis) {
      for (Layout& layout : layouts) {
        std::swap(layout.shape[axis - 1], layout.shape[axis]);
        std::swap(layout.strides[axis - 1], layout.strides[axis]);
      }
    }
  }
}

void InsertAxis(std::vector<Layout>& layouts, int axis) {
  for (Layout& layout : layouts) {
    layout.shape.insert(layout.shape.begin() + axis, 1);
    layout.strides.insert(layout.strides.begin() + axis, 0);
  }
}

int FastestAxis(const Layout& layout, int first, int last) {
  int fastest = -1;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (int axis = first; axis < last; ++axis) {
    if (StepSize(layout, axis) < least) {
      fastest = axis;
      least = StepSize(layout, axis);
    }
  }
  return fastest;
}

TileShape ShapeTile(int64_t length, int64_t capacity, int64_t most_rows) {
  constexpr int64_t kGroup = 32;
  if (length > capacity) {
    return {1, std::min(capacity, RoundUp(CeilDiv(length, CeilDiv(length, capacity)), kGroup))};
  }
  const int64_t rows = std::min(capacity / length, most_rows);
  const int64_t multiple = kGroup / std::gcd(length, kGroup);
  return {rows < multiple ? rows : rows / multiple * multiple, length};
}

TileGrid::TileGrid(const std::vector<Layout>& layouts, Side rows, Side columns)
    : operands_(static_cast<int>(layouts.size())),
      row_axis_(rows.axis),
      column_axis_(columns.axis) {
  const Shape& shape = layouts[0].shape;
  steps_.reserve(shape.size() * layouts.size());
  for (int axis = 0; axis < layouts[0].rank(); ++axis) {
    const int64_t wanted = axis == rows.axis      ? rows.length
                           : axis == columns.axis ? columns.length
                                                  : 1;
    const int64_t length = std::clamp<int64_t>(wanted, 1, shape[axis]);
    loops_.push_back({shape[axis], length, CeilDiv(shape[axis], length)});
    tiles_ *= loops_.back().count;
    for (const Layout& layout : layouts) {
      steps_.push_back(layout.strides[axis] * length * SizeOf(layout.dtype));
    }
  }
}

int64_t TileGrid::TilesFrom(int axis) const {
  int64_t tiles = 1;
  for (size_t i = axis; i < loops_.size(); ++i) tiles *= loops_[i].count;
  return tiles;
}

Block TileGrid::BlockOf(const Layout& layout) const {
  return {0, layout.strides[row_axis_], columns() == 1 ? 1 : layout.strides[column_axis_]};
}

bool TileGrid::IsFlat(const Layout& layout) const {
  const Block block = BlockOf(layout);
  return block.column_stride == 1 &&
         (rows() == 1 || (block.row_stride == columns() && loops_[column_axis_].count == 1));
}

void TileGrid::Seek(int64_t tile, int64_t* position, uintptr_t* addresses) const {
  for (int axis = static_cast<int>(loops_.size()) - 1; axis >= 0; --axis) {
    position[axis] = 0;
    if (tile == 0) continue;
    position[axis] = tile % loops_[axis].count;
    tile /= loops_[axis].count;
    Move(axis, position[axis], addresses);
  }
}

void TileGrid::Advance(int64_t* position, uintptr_t* addresses) const {
  int axis = static_cast<int>(loops_.size()) - 1;
  for (; ++position[axis] == loops_[axis].count; --axis) {
    position[axis] = 0;
    if (loops_[axis].count > 1) Move(axis, 1 - loops_[axis].count, addresses);
  }
  Move(axis, 1, addresses);
}

void TileGrid::Move(int axis, int64_t tiles, uintptr_t* addresses) const {
  const int64_t* const steps = &steps_[axis * operands_];
  for (int i = 0, count = operands_; i < count; ++i) addresses[i] += tiles * steps[i];
}

}  // namespace berth::cpu
