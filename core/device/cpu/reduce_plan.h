#pragma once

#include <cstdint>
#include <optional>

#include "core/device/cpu/tile_program.h"

namespace berth::cpu {

// How a Reduce walks its inputs. The tiles that add to the same results are consecutive, and make
// up a unit. Tiles lie along the axis on which the largest input is contiguous.
struct ReducePlan {
  // The most results that a unit has.
  static constexpr int64_t kMaxWidth = 1024;

  // What a tile gives.
  enum class Yield : uint8_t { kOneResult, kResultPerRow, kResultPerColumn };

  // The values of the expression for one tile.
  struct Values {
    const void* data;
    int64_t row_stride;
    int64_t rows;
    int64_t columns;
  };

  static ReducePlan For(const Reduce& reduce, const KernelSpec& spec);

  int64_t units() const { return grid.tiles() / tiles_per_unit; }

  // The number of results that a tile of this shape adds to.
  int64_t Width(int64_t rows, int64_t columns) const {
    return yield == Yield::kOneResult ? 1 : yield == Yield::kResultPerRow ? rows : columns;
  }

  // Calls `visit(values, results)` for the tiles in [first, last), where `results` is a Block of
  // one row in the output.
  template <typename Visitor>
  void ForEachTile(void* const* operands, int64_t first, int64_t last, Visitor&& visit) const {
    TileProgram::Scratchpad pad;
    program.Begin(operands, output + 1, pad);
    grid.ForEachTile(first, last, pad.operands(), [&](int64_t rows, int64_t columns) {
      program.RunTile(rows, columns, pad);
      visit(Values{program.result.In<const void>(pad.bases), input_row_stride.value_or(columns),
                   rows, columns},
            Block{pad.operands()[output], 0, result_stride});
    });
  }

  TileGrid grid;
  Yield yield;
  int output;  // Its number among the operands.
  int64_t tiles_per_unit = 1;
  int64_t result_stride = 1;
  TileProgram program = {};

  // Set if the values are an input's, read where they lie.
  std::optional<int64_t> input_row_stride = {};
};

}  // namespace berth::cpu
