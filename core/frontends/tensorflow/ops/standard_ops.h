#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// All the ops that Berth runs.
const OpTable& StandardOps();

}  // namespace berth
