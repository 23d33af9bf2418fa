#pragma once

#include "core/ops/op_table.h"

namespace berth {

// All the ops that Berth runs.
const OpTable& StandardOps();

}  // namespace berth
