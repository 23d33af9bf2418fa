#include "core/ops/sparse/sparse_ops.h"

#include "core/ops/sparse/groups.h"

namespace berth {

void AddSparseOps(OpTable& ops) {
  AddSparseDenseOps(ops);
  AddSparseLayoutOps(ops);
  AddSparseArithmeticOps(ops);
  AddSparseSetOps(ops);
}

}  // namespace berth
