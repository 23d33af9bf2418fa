#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// State through which steps wait for each other: mutexes and gradient accumulators.
void AddCoordinationOps(OpTable& ops);

// Reductions and broadcasts among the members of a group.
void AddCollectiveOps(OpTable& ops);

// Tensors that a session keeps by handle, and its figures of memory.
void AddSessionOps(OpTable& ops);

}  // namespace berth
