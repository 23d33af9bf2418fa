#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "core/ir/primitive.h"

namespace berth {

// Which cells of an image x [batch, spatial..., channels] lie under the window of each cell of y.
// Cells are numbered in row-major order over the batch and spatial axes, and the taps of a window
// in row-major order too.
class WindowGeometry {
 public:
  WindowGeometry(const Window& window, const Shape& x, const Shape& y) : batch_(x[0]) {
    const int rank = static_cast<int>(window.size.size());
    for (int i = 0; i < rank; ++i) {
      axes_[3 - rank + i] = {x[i + 1],
                             y[i + 1],
                             window.size[i],
                             window.strides[i],
                             window.dilations.empty() ? 1 : window.dilations[i],
                             window.padding_before[i]};
    }
  }

  int64_t batch() const { return batch_; }
  int64_t x_cells_per_image() const { return axes_[0].x * axes_[1].x * axes_[2].x; }
  int64_t y_cells_per_image() const { return axes_[0].y * axes_[1].y * axes_[2].y; }
  int64_t y_cells() const { return batch_ * y_cells_per_image(); }
  int64_t taps() const { return axes_[0].taps * axes_[1].taps * axes_[2].taps; }

  // Calls `visit(tap, x_cell)`, in order, for the taps of `y_cell` that are not padding.
  template <typename Visitor>
  void ForEachTap(int64_t y_cell, Visitor&& visit) const {
    const auto& [depth, height, width] = axes_;
    const int64_t column = width.Start(y_cell % width.y);
    y_cell /= width.y;
    const int64_t row = height.Start(y_cell % height.y);
    y_cell /= height.y;
    const int64_t plane = depth.Start(y_cell % depth.y);
    const int64_t image = y_cell / depth.y;
    const auto [first_plane, end_plane] = depth.RealTaps(plane);
    const auto [first_row, end_row] = height.RealTaps(row);
    const auto [first_column, end_column] = width.RealTaps(column);
    for (int64_t i = first_plane; i < end_plane; ++i) {
      const int64_t d = image * depth.x + plane + i * depth.dilation;
      for (int64_t j = first_row; j < end_row; ++j) {
        const int64_t h = d * height.x + row + j * height.dilation;
        for (int64_t k = first_column; k < end_column; ++k) {
          visit((i * height.taps + j) * width.taps + k, h * width.x + column + k * width.dilation);
        }
      }
    }
  }

  // Consecutive cells of y whose windows have the same taps, each `x_step` cells past the last.
  struct Run {
    int64_t length;
    int64_t x_step;
  };

  Run RunAt(int64_t y_cell) const {
    const Axis& width = axes_[2];
    const int64_t start = width.Start(y_cell % width.y);
    const int64_t room = width.x - 1 - start - (width.taps - 1) * width.dilation;
    if (start < 0 || room < 0) return {1, width.stride};
    return {std::min(room / width.stride + 1, width.y - y_cell % width.y), width.stride};
  }

 private:
  struct Axis {
    int64_t x = 1;
    int64_t y = 1;
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t padding = 0;

    int64_t Start(int64_t position) const { return position * stride - padding; }

    // The range of taps that are not padding, so that a window far larger than x costs nothing.
    std::pair<int64_t, int64_t> RealTaps(int64_t start) const {
      const auto taps_before = [&](int64_t position) -> int64_t {
        if (position <= start) return 0;
        const int64_t distance = position - start;
        return distance > (taps - 1) * dilation ? taps : (distance - 1) / dilation + 1;
      };
      return {taps_before(0), taps_before(x)};
    }
  };

  int64_t batch_;
  std::array<Axis, 3> axes_;  // Missing leading axes have size 1.
};

// Where x, w and y (or their gradients) are among a Convolution's operands.
struct ConvolutionRoles {
  int x;
  int w;
  int y;
};

constexpr ConvolutionRoles RolesOf(Convolution::Kind kind) {
  if (kind == Convolution::Kind::kForward) return {0, 1, 2};
  return kind == Convolution::Kind::kInputGradient ? ConvolutionRoles{2, 1, 0}
                                                   : ConvolutionRoles{0, 2, 1};
}

// The layout of operand `operand`, counting inputs and then outputs.
inline const Layout& OperandLayout(const KernelSpec& spec, size_t operand) {
  return operand < spec.inputs.size() ? spec.inputs[operand]
                                      : spec.outputs[operand - spec.inputs.size()];
}

inline WindowGeometry GeometryOf(const Pool& pool, const KernelSpec& spec) {
  const bool forward = pool.kind == Pool::Kind::kMax || pool.kind == Pool::Kind::kAverage;
  const Shape& input = spec.inputs.back().shape;
  const Shape& output = spec.outputs[0].shape;
  return {pool.window, forward ? input : output, forward ? output : input};
}

}  // namespace berth
