#include "core/ops/data/data_ops.h"

#include "core/ops/data/families.h"

namespace berth {

void AddDataOps(OpTable& ops) {
  AddIteratorOps(ops);
  AddRaggedPackingOps(ops);
  AddSourceOps(ops);
  AddSparsePackingOps(ops);
  AddStageOps(ops);
}

}  // namespace berth
