#pragma once

#include "core/ops/op_table.h"

namespace berth {

// Random numbers, stateful and stateless, and the samplers.
void AddRandomOps(OpTable& ops);

}  // namespace berth
