#pragma once

#include <cstdint>

#include "core/ir/reference/window_geometry.h"

namespace berth::cpu {

// Does the work of a Pool for the cells of y in [first, last). A gradient is added to dx.
using PoolCells = void (*)(const WindowGeometry& geometry, int64_t channels, void* const* operands,
                           int64_t first, int64_t last);

PoolCells FindPoolCells(Pool::Kind kind, DType dtype);

}  // namespace berth::cpu
