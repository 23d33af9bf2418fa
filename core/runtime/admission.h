#pragma once

#include "core/runtime/executable.h"
#include "core/runtime/step.h"

// Whether a program fits. Neither function changes anything, and both need the device turn.

namespace berth {

// False if all that a run needs would fit on the device at once, true if it would have to allocate
// piece by piece and perhaps spill, or else the error that explains why it cannot run.
// `extra_bytes` are to be held besides.
absl::StatusOr<bool> Admit(const Executable& executable, const Heap& heap, const MemoryOwner& owner,
                           int64_t extra_bytes = 0);

// What a run would take, given that its variables may be yet to be initialized, or Admit's error.
absl::StatusOr<StepForecast> Forecast(const Executable& executable, const Heap& heap,
                                      const MemoryOwner& owner, v1::MemoryReport* report);

}  // namespace berth
