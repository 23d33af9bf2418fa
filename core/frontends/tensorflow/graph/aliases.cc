#include "core/frontends/tensorflow/graph/aliases.h"

#include <algorithm>
#include <map>
#include <string>

#include "absl/container/flat_hash_map.h"

namespace berth {

using enum OpRole;

Aliases::Aliases(const StepGraph& graph, const std::vector<int>& order)
    : sources_(graph.nodes.size()), variables_(graph.nodes.size(), -1) {
  absl::flat_hash_map<std::string, int> declared;
  for (const int id : order) {
    const StepNode& node = graph.nodes[id];
    switch (node.role) {
      case kIdentity:
      case kSwitch:
      case kEnter:
      case kExit:
      case kNextIteration:
      case kLoopCond:
        sources_[id] = Source(node.inputs[0]);
        break;
      case kReferenceVariable:
      case kResourceVariable:
        variables_[id] =
            declared.try_emplace(ResourceKey(node.name, *node.attributes), id).first->second;
        break;
      case kMerge: {
        const Edge* entry = graph.LoopEntry(id);
        const int variable = VariableOf(entry != nullptr ? *entry : node.inputs[0]);
        const auto agrees = [&](Edge input) { return VariableOf(input) == variable; };
        if (entry != nullptr || std::ranges::all_of(node.inputs, agrees)) variables_[id] = variable;
        break;
      }
      default:
        if (node.signature != nullptr && node.signature->forwards_variable &&
            !node.inputs.empty()) {
          variables_[id] = VariableOf(node.inputs[0]);
        }
    }
  }
}

void SeparateReads(StepGraph& graph, const Aliases& aliases, const OpCatalog& ops) {
  const auto is_reference = [&](Edge edge) {
    const int variable = aliases.VariableOf(edge);
    return variable >= 0 && graph.nodes[variable].role == kReferenceVariable;
  };
  const auto add_read = [&](Edge edge, std::vector<int> controls) {
    const StepNode& source = graph.nodes[edge.node];
    StepNode read{source.name,       "Snapshot", kCompute,           ops.Find("Snapshot"),
                  source.attributes, {edge},     std::move(controls)};
    graph.nodes.push_back(std::move(read));
    return Edge{static_cast<int>(graph.nodes.size()) - 1};
  };

  std::map<Edge, Edge> predicates;
  const size_t original_count = graph.nodes.size();
  for (size_t id = 0; id < original_count; ++id) {
    const bool writes = graph.nodes[id].Updates(0);
    const OpRole role = graph.nodes[id].role;
    if (writes) {
      const StepNode node = graph.nodes[id];
      std::vector<int> awaited;
      node.ForEachPredecessor([&](int predecessor) { awaited.push_back(predecessor); });
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.Updates(i) || !is_reference(node.inputs[i])) continue;
        const Edge read = add_read(node.inputs[i], awaited);
        graph.nodes[id].inputs[i] = read;
      }
    } else if (role == kSwitch && is_reference(graph.nodes[id].inputs[1])) {
      Edge edge = graph.nodes[id].inputs[1];
      if (graph.nodes[edge.node].role == kLoopCond) continue;
      while (graph.nodes[edge.node].role == kIdentity && graph.nodes[edge.node].controls.empty()) {
        edge = graph.nodes[edge.node].inputs[0];
      }
      const auto [entry, added] = predicates.try_emplace(edge);
      if (added) entry->second = add_read(edge, {});
      graph.nodes[id].inputs[1] = entry->second;
    }
  }
}

}  // namespace berth
