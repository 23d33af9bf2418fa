#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "core/device/cpu/simd/block_copy.h"
#include "core/device/cpu/simd/fold.h"
#include "core/ir/reference/window_geometry.h"

namespace berth::cpu {

// A convolution's input as a matrix: a row for each cell of y, with the elements under its window
// for one group. Operands point to that group's first channel.
template <typename T>
class Patches {
 public:
  // Some rows and columns of that matrix, which are held without gaps.
  struct Part {
    int64_t first_cell;
    int64_t cells;
    int64_t first_column;
    int64_t columns;
  };

  Patches(const Convolution& convolution, const KernelSpec& spec)
      : x_channels_(OperandLayout(spec, RolesOf(convolution.kind).x).shape.back()),
        in_(x_channels_ / convolution.groups),
        geometry_(convolution.window, OperandLayout(spec, RolesOf(convolution.kind).x).shape,
                  OperandLayout(spec, RolesOf(convolution.kind).y).shape) {}

  const WindowGeometry& geometry() const { return geometry_; }
  int64_t group_channels() const { return in_; }
  int64_t columns() const { return geometry_.taps() * in_; }

  void Gather(const T* x, const Part& part, T* patches) const {
    ForEachRun(part, [&](int64_t row, int64_t rows, int64_t x_step, const Stretches& stretches) {
      T* const to = patches + row * part.columns;
      int64_t covered = 0;
      for (const Stretch& stretch : stretches) covered += stretch.count;
      if (covered < part.columns) std::fill_n(to, rows * part.columns, T{0});
      for (const auto& [column, source, count] : stretches) {
        copy_({reinterpret_cast<uintptr_t>(to + column), part.columns},
              {reinterpret_cast<uintptr_t>(x + source), x_step}, rows, count);
      }
    });
  }

  // The adjoint of Gather.
  void AddTo(T* x, const Part& part, const T* patches) const {
    ForEachRun(part, [&](int64_t row, int64_t rows, int64_t x_step, const Stretches& stretches) {
      for (const auto& [column, source, count] : stretches) {
        for (int64_t i = 0; i < rows; ++i) {
          sum_.Merge(patches + (row + i) * part.columns + column, count, x + source + i * x_step);
        }
      }
    });
  }

 private:
  // Elements that lie side by side both in a row and in x.
  struct Stretch {
    int64_t column;
    int64_t source;
    int64_t count;
  };
  using Stretches = absl::InlinedVector<Stretch, 16>;

  // Calls `visit(row, rows, x_step, stretches)` for runs of rows that differ only by steps in x.
  template <typename Visitor>
  void ForEachRun(const Part& part, const Visitor& visit) const {
    for (int64_t row = 0; row < part.cells;) {
      Stretches stretches;
      geometry_.ForEachTap(part.first_cell + row, [&](int64_t tap, int64_t x_cell) {
        const int64_t start = tap * in_ - part.first_column;
        const int64_t column = std::max<int64_t>(start, 0);
        const int64_t count = std::min(start + in_, part.columns) - column;
        if (count <= 0) return;
        const int64_t source = x_cell * x_channels_ + column - start;
        Stretch* const last = stretches.empty() ? nullptr : &stretches.back();
        if (last != nullptr && last->column + last->count == column &&
            last->source + last->count == source) {
          last->count += count;
        } else {
          stretches.push_back({column, source, count});
        }
      });
      const WindowGeometry::Run run = geometry_.RunAt(part.first_cell + row);
      const int64_t rows = std::min(run.length, part.cells - row);
      visit(row, rows, run.x_step * x_channels_, stretches);
      row += rows;
    }
  }

  int64_t x_channels_;
  int64_t in_;
  WindowGeometry geometry_;
  BlockCopy copy_ = FindBlockCopy(sizeof(T));
  Fold sum_ = FindFold(Combiner::kSum, kDTypeOf<T>);
};

}  // namespace berth::cpu
