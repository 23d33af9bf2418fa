#include "core/runtime/buffer_kinds.h"

#include <algorithm>
#include <initializer_list>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/resources/variable.h"

namespace berth {
namespace {

// Whether a part of the name is one of `words`, but for case and for a number such as "_1".
bool HasPart(std::string_view name, std::initializer_list<std::string_view> words) {
  for (std::string_view part : absl::StrSplit(name, '/')) {
    part = part.substr(0, part.find_last_not_of("_0123456789") + 1);
    const auto is_part = [&](std::string_view word) { return absl::EqualsIgnoreCase(part, word); };
    if (std::ranges::any_of(words, is_part)) return true;
  }
  return false;
}

}  // namespace

BufferKind KindOfVariable(std::string_view name) {
  const bool is_optimizers =
      HasPart(name, {"Adadelta", "Adafactor", "Adagrad", "AdagradDA", "Adam", "Adamax", "AdamW",
                     "beta1_power", "beta2_power", "Ftrl", "Lamb", "Lion", "Momentum", "Nadam",
                     "ProximalAdagrad", "RMSProp", "SGD"});
  return is_optimizers ? BufferKind::kOptimizerState : BufferKind::kVariable;
}

std::vector<BufferKind> KindsOfBuffers(const Program& program, const Lifetimes& lifetimes,
                                       const StepGraph& graph, BufferId first_workspace) {
  const auto is_backward = [&](int at) {
    const bool is_instruction = at >= 0 && at < std::ssize(program.instructions);
    const int32_t origin = is_instruction ? program.instructions[at].origin : -1;
    return origin >= 0 && absl::StrContains(graph.nodes[origin].name, "gradient");
  };
  const auto kind_of = [&](BufferId id) {
    const BufferSpec& buffer = program.buffers[id];
    switch (buffer.kind) {
      case BufferSpec::Kind::kVariable:
        return KindOfVariable(buffer.variable->name());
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
