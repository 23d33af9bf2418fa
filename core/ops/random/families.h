#pragma once

#include "core/ops/op_table.h"

// The parts of AddRandomOps, one a source file.

namespace berth {

void AddCandidateOps(OpTable& ops);
void AddChoiceOps(OpTable& ops);
void AddPhiloxOps(OpTable& ops);
void AddRejectionOps(OpTable& ops);

}  // namespace berth
