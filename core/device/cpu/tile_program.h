#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/device/cpu/simd/step.h"
#include "core/device/cpu/tile_grid.h"

namespace berth::cpu {

// An expression as a list of vectorized steps, each of which runs over a whole tile while the tile
// is in the first-level cache.
//
// Steps work on an operand where it lies if its tiles are flat, and otherwise on a copy in a
// register, which here is a buffer of one tile. Terms that are the same everywhere are computed
// once, before the first tile.
struct TileProgram {
  static constexpr int kUniformBytes = kMaxMapTerms * kMaxVectorBytes;
  static constexpr int kRegisterBytes = 40 << 10;

  // The number of the base that Places in a Scratchpad use. Operand i has base i + 1.
  static constexpr uint8_t kScratch = 0;

  // One thread's state.
  struct Scratchpad {
    alignas(kMaxVectorBytes) std::byte scratch[kUniformBytes + kRegisterBytes];
    uintptr_t bases[TileGrid::kMaxOperands + 1];

    // What each load last copied, so that a broadcast operand is copied only once.
    uintptr_t loaded[TileGrid::kMaxOperands];
    int64_t loaded_rows;
    int64_t loaded_columns;

    uintptr_t* operands() { return bases + 1; }
  };

  // A term that is the same everywhere. Uniform i fills the i-th vector of the scratch.
  struct Uniform {
    ScalarFunction formula;  // Null for a leaf.
    uint64_t word;           // Of a constant.
    std::array<uint8_t, 3> arguments;
    uint8_t base;  // Of an input, else kScratch.
    uint8_t bytes;
  };

  // A copy between the tile of an operand and a flat or uniform place.
  struct Transfer {
    BlockCopy copy;
    int64_t row_stride;
    int64_t column_stride;
    Place operand;
    Place flat;
  };

  // An operand that is the same all over each tile, and the uniform that it fills.
  struct Spread {
    uint8_t base;
    uint8_t bytes;
    uint16_t offset;
  };

  std::vector<Uniform> uniforms;
  std::vector<Spread> spreads;
  std::vector<Transfer> loads;
  std::vector<Step> steps;
  std::vector<Transfer> stores;

  // Flat operands that are too large for the caches. Reading them one at a time, in bursts, would
  // leave memory idle during the other steps, so their next tiles are asked for between steps.
  struct Stream {
    uint8_t base;
    uint8_t element_bytes;
  };
  std::vector<Stream> streams;

  // Of a Reduce: where its values are after a tile has run.
  Place result;

  // For one element, in the units of kTaskWork.
  int64_t work = 0;

  // Points the pad at the first element of `count` operands, and computes the uniforms.
  void Begin(void* const* operands, int count, Scratchpad& pad) const;

  void RunTile(int64_t rows, int64_t columns, Scratchpad& pad) const;
};

}  // namespace berth::cpu
