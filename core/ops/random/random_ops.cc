#include "core/ops/random/random_ops.h"

#include "core/ops/random/families.h"

namespace berth {

void AddRandomOps(OpTable& ops) {
  AddCandidateOps(ops);
  AddChoiceOps(ops);
  AddPhiloxOps(ops);
  AddRejectionOps(ops);
}

}  // namespace berth
