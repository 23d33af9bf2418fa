#pragma once

#include "absl/status/status.h"
#include "core/ir/module.h"

namespace berth {

// Checks what passes and buffer assignment rely on: that regions nest and pass on values of the
// right types, each value is defined once and used only where that definition holds, accesses lie
// within their values and keep their types, and operands suit their operation. An error is
// Internal.
absl::Status Verify(const Module& module);

}  // namespace berth
