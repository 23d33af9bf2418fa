#pragma once

#include "absl/status/status.h"
#include "core/program/program.h"

namespace berth {

// Checks what the executor relies on: that regions nest, views lie within their
// buffers, operands have the types and shapes that their primitive takes, nothing is read before it
// is written, and no output overlaps another operand. An error is Internal.
absl::Status Verify(const Program& program);

}  // namespace berth
