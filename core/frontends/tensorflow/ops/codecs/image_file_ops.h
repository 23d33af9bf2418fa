#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Image files.
void AddImageFileOps(OpTable& ops);

}  // namespace berth
