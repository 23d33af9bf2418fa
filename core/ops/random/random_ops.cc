#include "core/ops/random/random_ops.h"

#include "core/ops/random/families.h"

namespace berth {

void AddRandomOps(OpTable& ops) { AddPhiloxOps(ops); }

}  // namespace berth
