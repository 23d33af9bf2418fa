#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddSparseDenseOps(OpTable& ops);
void AddSparseLayoutOps(OpTable& ops);
void AddSparseArithmeticOps(OpTable& ops);
void AddSparseSetOps(OpTable& ops);

// Ops on tf.SparseTensor, and on the sets and sequences that are written as one.
inline void AddSparseOps(OpTable& ops) {
  AddSparseDenseOps(ops);
  AddSparseLayoutOps(ops);
  AddSparseArithmeticOps(ops);
  AddSparseSetOps(ops);
}

}  // namespace berth
