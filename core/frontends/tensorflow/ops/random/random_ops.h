#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddCandidateOps(OpTable& ops);
void AddChoiceOps(OpTable& ops);
void AddClusteringOps(OpTable& ops);
void AddPhiloxOps(OpTable& ops);
void AddRejectionOps(OpTable& ops);

// Random numbers, stateful and stateless, and the samplers.
inline void AddRandomOps(OpTable& ops) {
  AddCandidateOps(ops);
  AddChoiceOps(ops);
  AddClusteringOps(ops);
  AddPhiloxOps(ops);
  AddRejectionOps(ops);
}

}  // namespace berth
