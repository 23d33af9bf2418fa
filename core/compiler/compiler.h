#pragma once

#include "absl/status/statusor.h"
#include "core/compiler/options.h"
#include "core/ir/module.h"
#include "core/program/program.h"

namespace berth {

// Runs the passes, and assigns buffers. Fails, as Internal, only if a verifier finds a flaw.
absl::StatusOr<Program> Compile(Module module, const CompilerOptions& options = {});

}  // namespace berth
