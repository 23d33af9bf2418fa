#include "core/frontends/tensorflow/graph/step_graph.h"

#include <algorithm>

#include "core/base/status.h"

namespace berth {

using enum Diagnosis::Kind;

std::string StepGraph::NameOf(Edge edge) const {
  return absl::StrCat(nodes[edge.node].name, ":", edge.output);
}

absl::Status StepGraph::Fault(Diagnosis::Kind kind, int node, std::string message,
                              std::string fix) const {
  return Refusal({{.kind = kind,
                   .message = std::move(message),
                   .nodes = {nodes[node].Identify()},
                   .fix = std::move(fix)}});
}

void StepGraph::Prune(const std::vector<int>& order) {
  std::vector<bool> needed(nodes.size());
  std::vector<int> pending;
  const auto need = [&](int node) {
    if (!needed[node]) pending.push_back(node);
    needed[node] = true;
  };
  for (int feed = 0; feed < feed_count; ++feed) need(feed);
  for (const Edge& fetch : fetches) need(fetch.node);
  for (const int target : targets) need(target);
  while (!pending.empty()) {
    const int node = pending.back();
    pending.pop_back();
    nodes[node].ForEachPredecessor(need);
  }

  std::vector<int> renumbered(nodes.size());
  std::vector<StepNode> kept;
  for (const int node : order) {
    if (!needed[node]) continue;
    renumbered[node] = static_cast<int>(kept.size());
    kept.push_back(std::move(nodes[node]));
  }
  nodes = std::move(kept);
  for (StepNode& node : nodes) {
    for (Edge& input : node.inputs) input.node = renumbered[input.node];
    for (int& control : node.controls) control = renumbered[control];
  }
  for (Edge& fetch : fetches) fetch.node = renumbered[fetch.node];
  for (int& target : targets) target = renumbered[target];
}

absl::Status StepGraph::CheckEdges() {
  for (int id = 0; id < std::ssize(nodes); ++id) {
    StepNode& node = nodes[id];
    if (node.signature == nullptr) continue;
    const int expected = node.signature->inputs;
    const absl::StatusOr<int> outputs = node.signature->CountOutputs(*node.attributes);
    if (!outputs.ok()) return Refusal(Blame(node.Identify(), outputs.status()));
    node.output_count = *outputs;
    const bool lacks_inputs = node.role == OpRole::kMerge && node.inputs.empty();
    if (lacks_inputs ||
        (expected != OpSignature::kVariadic && expected != std::ssize(node.inputs))) {
      return Fault(
          kMalformedGraph, id,
          absl::StrCat("Node \"", node.name, "\" has ", node.inputs.size(), " inputs, but ",
                       node.op, " takes ", std::max(expected, int{lacks_inputs}), "."));
    }
  }

  const auto check = [&](Edge edge) {
    const StepNode& source = nodes[edge.node];
    if (edge.output < source.output_count || source.role == OpRole::kUnsupported) {
      return absl::OkStatus();
    }
    return Fault(kMalformedGraph, edge.node,
                 absl::StrCat("The step needs \"", NameOf(edge), "\", but that node has ",
                              source.output_count, " outputs."));
  };
  for (const StepNode& node : nodes) {
    for (const Edge& input : node.inputs) BERTH_RETURN_IF_ERROR(check(input));
  }
  for (const Edge& fetch : fetches) BERTH_RETURN_IF_ERROR(check(fetch));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int>> StepGraph::TopologicalOrder() const {
  enum class State : uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(nodes.size(), State::kNew);
  std::vector<int> order;
  std::vector<int> stack;
  for (int root = 0; root < std::ssize(nodes); ++root) {
    stack.push_back(root);
    while (!stack.empty()) {
      const int node = stack.back();
      if (states[node] != State::kNew) {
        if (states[node] == State::kOpen) order.push_back(node);
        states[node] = State::kDone;
        stack.pop_back();
        continue;
      }
      states[node] = State::kOpen;
      bool closes_cycle = false;
      nodes[node].ForEachPredecessor([&](int predecessor) {
        if (IsBackEdge(predecessor, node)) return;
        closes_cycle |= states[predecessor] == State::kOpen;
        if (states[predecessor] == State::kNew) stack.push_back(predecessor);
      });
      if (closes_cycle) {
        return Fault(kMalformedGraph, node,
                     absl::StrCat("The graph has a cycle through \"", nodes[node].name, "\"."),
                     "Only a loop's edge from NextIteration to Merge may lead back.");
      }
    }
  }
  return order;
}

const Edge* StepGraph::LoopEntry(int node) const {
  const std::vector<Edge>& inputs = nodes[node].inputs;
  if (inputs.size() != 2) return nullptr;
  for (int i = 0; i < 2; ++i) {
    if (IsBackEdge(inputs[i].node, node) && nodes[inputs[1 - i].node].role == OpRole::kEnter) {
      return &inputs[1 - i];
    }
  }
  return nullptr;
}

}  // namespace berth
