#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/frontends/tensorflow/check/check_step.h"

// Why variables have no value, as far as the session's graph and state tell.

namespace berth {

bool IsAssignment(std::string_view op);

bool HasValue(ResourceStore& resources, std::string_view node, const Attributes& attributes);

// Appends to `fault`, for each cause, the `variables` that it explains and the way out.
void ExplainUninitialized(const StepToCheck& step, const std::vector<const StepNode*>& variables,
                          Diagnosis& fault);

}  // namespace berth
