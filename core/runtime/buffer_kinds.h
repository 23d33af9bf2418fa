#pragma once

#include <string_view>
#include <vector>

#include "core/graph/step_graph.h"
#include "core/memory/tag.h"
#include "core/program/lifetimes.h"

// What memory reports say that buffers are for. Graphs do not state that, so it is told from the
// names that TensorFlow and Keras give to gradients and to the variables of optimizers.

namespace berth {

// Whether such a buffer is freed when its step ends.
constexpr bool BelongsToStep(BufferKind kind) {
  return kind == BufferKind::kTemporary || kind == BufferKind::kSavedActivation ||
         kind == BufferKind::kWorkspace || kind == BufferKind::kFeed;
}

BufferKind KindOfVariable(std::string_view name);

// By BufferId. The buffers from `first_workspace` on are the workspaces of kernels.
std::vector<BufferKind> KindsOfBuffers(const Program& program, const Lifetimes& lifetimes,
                                       const StepGraph& graph, BufferId first_workspace);

}  // namespace berth
