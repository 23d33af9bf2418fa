#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddKeyedOps(OpTable& ops);
void AddQueueOps(OpTable& ops);
void AddReaderOps(OpTable& ops);

// Queues and their kin, and the readers that take file names from them.
inline void AddPipelineOps(OpTable& ops) {
  AddKeyedOps(ops);
  AddQueueOps(ops);
  AddReaderOps(ops);
}

}  // namespace berth
