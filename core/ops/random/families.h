#pragma once

#include "core/ops/op_table.h"

// The parts of AddRandomOps, one a source file.

namespace berth {

void AddPhiloxOps(OpTable& ops);

}  // namespace berth
