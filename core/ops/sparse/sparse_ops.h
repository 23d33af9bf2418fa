#pragma once

#include "core/ops/op_table.h"

namespace berth {

// Ops on tf.SparseTensor, and on the sets and sequences that are written as one.
void AddSparseOps(OpTable& ops);

}  // namespace berth
