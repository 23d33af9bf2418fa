#include "core/runtime/buffer_kinds.h"

#include <algorithm>
#include <initializer_list>

#include "core/ir/variable.h"

namespace berth {

std::vector<BufferKind> KindsOfBuffers(const Program& program, const Lifetimes& lifetimes,
                                       const Origins& origins, BufferId first_workspace) {
  const auto is_backward = [&](int at) {
    const bool is_instruction = at >= 0 && at < std::ssize(program.instructions);
    const int32_t origin = is_instruction ? program.instructions[at].origin : -1;
    return origin >= 0 && origins.IsBackward(origin);
  };
  const auto kind_of = [&](BufferId id) {
    const BufferSpec& buffer = program.buffers[id];
    switch (buffer.kind) {
      case BufferSpec::Kind::kVariable:
        return KindOfVariable(*buffer.variable);
      case BufferSpec::Kind::kConstant:
        return BufferKind::kCache;
      case BufferSpec::Kind::kUnboxed:
        return BufferKind::kFeed;
      case BufferSpec::Kind::kShared:
        return BufferKind::kSavedActivation;
      default:
        return is_backward(lifetimes[id].last) && !is_backward(lifetimes[id].first)
                   ? BufferKind::kSavedActivation
                   : BufferKind::kTemporary;
    }
  };
  std::vector<BufferKind> kinds(program.buffers.size(), BufferKind::kWorkspace);
  for (BufferId id = 0; id < first_workspace; ++id) kinds[id] = kind_of(id);
  return kinds;
}

}  // namespace berth
