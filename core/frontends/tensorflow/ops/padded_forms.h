#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Lets the ops that usually follow a Unique or a Where take padded tensors: sparse updates,
// gathers, elementwise functions and sums. REQUIRES: the table has those ops.
void AddPaddedForms(OpTable& ops);

}  // namespace berth
