#pragma once

#include <vector>

#include "core/runtime/executable.h"
#include "core/runtime/step.h"
#include "core/runtime/step_context.h"

namespace berth {

// Runs `executable`, replacing `values`, its parameters, by its results. Gives false,
// having done nothing, if another step has changed the shape of one of its variables. With `spills`
// each buffer is allocated, and can be evicted, on its own.
//
// The context must hold the device turn. A long run lets others have it in between. `trace`, unless
// null, gains an event for each instruction.
absl::StatusOr<bool> Execute(const Executable& executable, StepContext& context, bool spills,
                             std::vector<Datum>& values, std::vector<TraceEvent>* trace);

}  // namespace berth
