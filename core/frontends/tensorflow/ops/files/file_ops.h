#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Checkpoints and whole files, within the server's storage directories.
void AddFileOps(OpTable& ops);

}  // namespace berth
