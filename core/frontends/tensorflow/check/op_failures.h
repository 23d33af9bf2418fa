#pragma once

#include <string>
#include <vector>

#include "core/base/diagnosis.h"
#include "core/frontends/tensorflow/graph/schedule.h"

// Diagnoses of the faults that the compiler meets.

namespace berth {

// An op's refusal of its inputs, with their names, their types and shapes (`inputs`, one for each),
// and the feeds and variables that they come from.
std::vector<Diagnosis> ExplainOpFailure(const Schedule& schedule, const Statement& statement,
                                        const std::vector<std::string>& inputs,
                                        const absl::Status& failure);

// A placeholder that is not fed, or an unsupported op.
Diagnosis ExplainUnrunnable(const StepNode& node);

// The fetch of `node`, which has a value only if `unmet` holds.
Diagnosis ExplainDeadFetch(const Schedule& schedule, int node, Condition unmet);

}  // namespace berth
