#include "core/frontends/tensorflow/graph/idioms.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace berth {
namespace {

using Types = std::vector<Attribute>;

// Whether the node waits for nothing but its prefix, so that joining it makes no cycle.
bool IsPlainRestore(const StepGraph& graph, const StepNode& node) {
  const auto is_constant = [&](Edge edge) {
    const StepNode& source = graph.nodes[edge.node];
    return source.role == OpRole::kConstant && source.controls.empty();
  };
  return node.op == "RestoreV2" && node.role == OpRole::kCompute && node.inputs.size() == 3 &&
         node.controls.empty() && node.attributes->Get<Types>("dtypes") != nullptr &&
         is_constant(node.inputs[1]) && is_constant(node.inputs[2]);
}

// The edge behind the few Identities that a Saver or a call puts on it.
Edge SourceOf(const StepGraph& graph, Edge edge) {
  constexpr int kMostIdentities = 16;
  for (int i = 0; i < kMostIdentities && graph.nodes[edge.node].role == OpRole::kIdentity; ++i) {
    edge = graph.nodes[edge.node].inputs[0];
  }
  return edge;
}

// The first entry of a name hides any others.
void SetAttribute(StepNode& node, std::string_view name, Attribute value) {
  std::vector<Attributes::Entry> entries = node.attributes->entries();
  entries.emplace(entries.begin(), name, std::move(value));
  node.attributes = std::make_shared<Attributes>(std::move(entries));
}

void ValidateRestoredShape(const StepGraph& graph, StepNode& assign) {
  const auto source = [&](int input) {
    return &graph.nodes[SourceOf(graph, assign.inputs[input]).node];
  };
  const auto* shape = source(0)->attributes->Get<PartialShape>("shape");
  if (source(1)->op == "RestoreV2" && shape != nullptr && shape->IsComplete()) {
    SetAttribute(assign, "validate_shape", {true});
  }
}

void MarkDistinctInput(const StepGraph& graph, StepNode& update) {
  for (int64_t input = 0; input < std::ssize(update.inputs); ++input) {
    const Edge source = SourceOf(graph, update.inputs[input]);
    if (graph.nodes[source.node].op == "Unique" && source.output == 0) {
      SetAttribute(update, kDistinctInputAttribute, {input});
    }
  }
}

void MarkLastEnqueues(StepGraph& graph) {
  const auto blocks = [](const StepNode& node) {
    return node.signature != nullptr && node.signature->blocking;
  };
  if (std::ranges::count_if(graph.nodes, blocks) < 2) return;
  std::vector<bool> is_awaited(graph.nodes.size());  // By anything but a group.
  std::vector<int> pending;
  const auto await = [&](int id) {
    if (!is_awaited[id]) pending.push_back(id);
    is_awaited[id] = true;
  };
  for (const StepNode& node : graph.nodes) {
    if (node.role != OpRole::kNoOp) node.ForEachPredecessor(await);
  }
  while (!pending.empty()) {
    const int id = pending.back();
    pending.pop_back();
    graph.nodes[id].ForEachPredecessor(await);
  }
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    if (blocks(graph.nodes[id]) && !is_awaited[id])
      SetAttribute(graph.nodes[id], kFinishesLastAttribute, {true});
  }
}

void JoinCollectives(StepGraph& graph) {
  constexpr size_t kLargestGroup = 256;
  std::map<std::pair<int64_t, int64_t>, std::vector<StepNode*>> instances;
  for (StepNode& node : graph.nodes) {
    if (node.role != OpRole::kCompute || !node.op.starts_with("Collective")) continue;
    const auto* group = node.attributes->Get<int64_t>("group_key");
    const auto* instance = node.attributes->Get<int64_t>("instance_key");
    if (group != nullptr && instance != nullptr) instances[{*group, *instance}].push_back(&node);
  }
  for (const auto& [key, members] : instances) {
    if (members.size() > kLargestGroup) continue;
    std::vector<Edge> inputs;
    for (const StepNode* member : members) {
      inputs.insert(inputs.end(), member->inputs.begin(), member->inputs.end());
    }
    for (StepNode* member : members) member->inputs = inputs;
  }
}

void JoinRestores(StepGraph& graph) {
  std::map<Edge, std::vector<int>> by_prefix;
  for (int id = 0; id < std::ssize(graph.nodes); ++id) {
    if (IsPlainRestore(graph, graph.nodes[id])) by_prefix[graph.nodes[id].inputs[0]].push_back(id);
  }

  absl::flat_hash_map<int, Edge> first_outputs;
  for (const auto& [prefix, ids] : by_prefix) {
    StepNode& joined = graph.nodes[ids[0]];
    Types types = *joined.attributes->Get<Types>("dtypes");
    for (const int id : absl::MakeSpan(ids).subspan(1)) {
      StepNode& node = graph.nodes[id];
      const Types& more = *node.attributes->Get<Types>("dtypes");
      types.insert(types.end(), more.begin(), more.end());
      joined.inputs.insert(joined.inputs.end(), node.inputs.begin() + 1, node.inputs.end());
      first_outputs[id] = {ids[0], joined.output_count};
      joined.output_count += node.output_count;
      node.role = OpRole::kNoOp;
      node.signature = nullptr;
      node.inputs.clear();
      node.controls = {ids[0]};
    }
    SetAttribute(joined, "dtypes", {std::move(types)});
  }
  if (first_outputs.empty()) return;

  const auto redirect = [&](Edge& edge) {
    const auto first = first_outputs.find(edge.node);
    if (first != first_outputs.end())
      edge = {first->second.node, first->second.output + edge.output};
  };
  for (StepNode& node : graph.nodes) std::ranges::for_each(node.inputs, redirect);
  std::ranges::for_each(graph.fetches, redirect);
}

}  // namespace

void RecognizeIdioms(StepGraph& graph) {
  for (StepNode& node : graph.nodes) {
    if (node.op == "AssignVariableOp" && node.inputs.size() == 2)
      ValidateRestoredShape(graph, node);
    if (node.Updates(0) && node.op.find("SparseApply") != std::string::npos) {
      MarkDistinctInput(graph, node);
    }
  }
  MarkLastEnqueues(graph);
  JoinCollectives(graph);
  JoinRestores(graph);
}

}  // namespace berth
