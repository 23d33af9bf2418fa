#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddDistributionOps(OpTable& ops);
void AddIteratorOps(OpTable& ops);
void AddRaggedPackingOps(OpTable& ops);
void AddSourceOps(OpTable& ops);
void AddPythonOps(OpTable& ops);
void AddSparsePackingOps(OpTable& ops);
void AddStageOps(OpTable& ops);
void AddStatisticsOps(OpTable& ops);
void AddWholePassOps(OpTable& ops);

// tf.data: datasets, iterators, and the packing of sparse and ragged tensors into their elements.
inline void AddDataOps(OpTable& ops) {
  AddDistributionOps(ops);
  AddIteratorOps(ops);
  AddRaggedPackingOps(ops);
  AddSourceOps(ops);
  AddPythonOps(ops);
  AddSparsePackingOps(ops);
  AddStageOps(ops);
  AddStatisticsOps(ops);
  AddWholePassOps(ops);
}

}  // namespace berth
