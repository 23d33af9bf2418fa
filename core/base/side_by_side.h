#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace berth {

// Calls `work(i)` for each i below `count`, starting them in order, on this thread and on new ones
// that share its HostBudget. If the system refuses those, fewer do it.
void RunSideBySide(size_t count, int threads, absl::FunctionRef<void(size_t i)> work);

}  // namespace berth
