#pragma once

#include <string>
#include <vector>

#include "core/frontends/tensorflow/check/check_step.h"

// The parts of CheckStep, and what they share.

namespace berth {

std::vector<Diagnosis> CheckOps(const StepToCheck& step);
std::vector<Diagnosis> CheckFeeds(const StepToCheck& step);
std::vector<Diagnosis> CheckInitialization(const StepToCheck& step);
std::vector<Diagnosis> CheckTablesAndIterators(const StepToCheck& step);

// '"a", "b" and "c"'. A long list ends with how many more there are.
std::string ListNames(const std::vector<Diagnosis::Node>& nodes);

// The statements that are certain to run if the step finishes: those under no guard, outside the
// bodies of loops.
std::vector<const Statement*> CertainStatements(const Schedule& schedule);

}  // namespace berth
