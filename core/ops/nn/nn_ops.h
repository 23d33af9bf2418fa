#pragma once

#include "core/ops/op_table.h"

namespace berth {

// The layers and losses of neural networks.
void AddNnOps(OpTable& ops);

}  // namespace berth
