#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// The optimizers' updates: dense and sparse, of reference and of resource variables.
void AddTrainingOps(OpTable& ops);

}  // namespace berth
