#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Warm starts from a checkpoint whose vocabulary was another.
void AddRemappingOps(OpTable& ops);

}  // namespace berth
