#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Factorizations and linear systems. They run on the host, in float64.
void AddLinalgOps(OpTable& ops);

}  // namespace berth
