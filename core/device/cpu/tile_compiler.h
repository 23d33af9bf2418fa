#pragma once

#include <vector>

#include "core/device/cpu/tile_program.h"

namespace berth::cpu {

// How many elements a tile may have so that all values of the expression fit in cache.
int64_t TileCapacity(const Expression& expression);

// `layouts` are those of the grid: `inputs` inputs, then the outputs, then the index.
// REQUIRES: tiles are within TileCapacity.
TileProgram CompileMap(const Expression& expression, const std::vector<Layout>& layouts, int inputs,
                       const TileGrid& grid);

// The same, but the program leaves the expression's values at its `result`, which is flat.
TileProgram CompileValues(const Expression& expression, const std::vector<Layout>& layouts,
                          const TileGrid& grid);

}  // namespace berth::cpu
