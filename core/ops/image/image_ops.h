#pragma once

#include "core/ops/op_table.h"

namespace berth {

// Resizing, cropping, warping, colors and the selection of boxes.
void AddImageOps(OpTable& ops);

}  // namespace berth
