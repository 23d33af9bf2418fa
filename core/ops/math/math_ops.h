#pragma once

#include "core/ops/op_table.h"

namespace berth {

// Elementwise functions, reductions, segments, ordering and matrix products.
void AddMathOps(OpTable& ops);

}  // namespace berth
