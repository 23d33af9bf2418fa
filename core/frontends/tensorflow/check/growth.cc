#include "core/frontends/tensorflow/check/growth.h"

#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace berth {
namespace {

constexpr int kStepsBeforeWarning = 20;

// The last node of the op that is most common from `first` on. Constants only serve other ops.
const Node& MostRepeated(const Graph& graph, int first) {
  std::map<std::string_view, int> counts;
  const Node* most = &graph.nodes().back();
  for (int index = first; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    if (node.op != "Const" && ++counts[node.op] >= counts[most->op]) most = &node;
  }
  return *most;
}

}  // namespace

std::optional<Diagnosis> GrowthWatch::Observe(const Graph& graph) {
  const MutexLock lock(mutex_);
  const int previous = std::exchange(size_, graph.size());
  if (previous == size_ || previous == 0) {
    streak_ = 0;
    size_before_streak_ = size_;
    return std::nullopt;
  }
  if (++streak_ < kStepsBeforeWarning || std::exchange(has_warned_, true)) return std::nullopt;
  const Node& node = MostRepeated(graph, size_before_streak_);
  return Diagnosis{
      .kind = Diagnosis::Kind::kPerformance,
      .code = absl::StatusCode::kOk,
      .message =
          absl::StrCat("The graph has grown before each of the last ", streak_, " steps, by ",
                       size_ - size_before_streak_, " nodes. The repeated op is ", node.op,
                       ", as in \"", node.name, "\". Each such step is compiled anew."),
      .nodes = {{node.name, node.op}},
      .fix =
          "Build the op once, before the loop, and feed what changes. graph.finalize() shows "
          "where it is built."};
}

}  // namespace berth
