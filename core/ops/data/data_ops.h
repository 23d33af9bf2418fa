#pragma once

#include "core/ops/op_table.h"

namespace berth {

// tf.data: datasets, iterators, and the packing of sparse and ragged tensors into their elements.
void AddDataOps(OpTable& ops);

}  // namespace berth
