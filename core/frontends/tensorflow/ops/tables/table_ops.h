#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Lookup tables.
void AddTableOps(OpTable& ops);

}  // namespace berth
