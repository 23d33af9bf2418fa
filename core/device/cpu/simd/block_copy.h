#pragma once

#include <cstdint>

namespace berth::cpu {

// Rows and columns of elements in memory. Strides count elements.
struct Block {
  uintptr_t address = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
};

// Copies between blocks that are the same or do not overlap. It may broadcast or transpose.
using BlockCopy = void (*)(const Block& to, const Block& from, int64_t rows, int64_t columns);

// For elements of 1, 2, 4 or 8 bytes.
BlockCopy FindBlockCopy(int element_bytes);

}  // namespace berth::cpu
