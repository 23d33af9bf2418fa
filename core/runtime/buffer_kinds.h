#pragma once

#include <string_view>
#include <vector>

#include "core/memory/tag.h"
#include "core/program/lifetimes.h"
#include "core/runtime/executable.h"

// What memory reports say that buffers are for.

namespace berth {

// Whether such a buffer is freed when its step ends.
constexpr bool BelongsToStep(BufferKind kind) {
  return kind == BufferKind::kTemporary || kind == BufferKind::kSavedActivation ||
         kind == BufferKind::kWorkspace || kind == BufferKind::kFeed;
}

inline BufferKind KindOfVariable(const Variable& variable) {
  return variable.is_optimizer_state() ? BufferKind::kOptimizerState : BufferKind::kVariable;
}

// By BufferId. The buffers from `first_workspace` on are the workspaces of kernels.
std::vector<BufferKind> KindsOfBuffers(const Program& program, const Lifetimes& lifetimes,
                                       const Origins& origins, BufferId first_workspace);

}  // namespace berth
