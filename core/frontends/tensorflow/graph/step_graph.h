#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/diagnosis.h"
#include "core/frontends/tensorflow/graph/op_signature.h"

namespace berth {

// An output of a node of a StepGraph.
struct Edge {
  int node = -1;
  int output = 0;

  auto operator<=>(const Edge&) const = default;
};

struct StepNode {
  std::string name;  // A feed has the name and op of the node whose output it replaces.
  std::string op;
  OpRole role = OpRole::kCompute;
  const OpSignature* signature = nullptr;  // Null for a feed and for an unsupported op.
  std::shared_ptr<const Attributes> attributes = nullptr;
  std::vector<Edge> inputs = {};
  std::vector<int> controls = {};
  int output_count = 1;

  Diagnosis::Node Identify() const { return {name, op}; }

  bool Updates(size_t input) const {
    return signature != nullptr && input < 32 && ((signature->updated_inputs >> input) & 1U) != 0;
  }

  // Calls `visit` with each node that this one waits for.
  template <typename Visitor>
  void ForEachPredecessor(Visitor visit) const {
    for (const Edge& input : inputs) visit(input.node);
    for (const int control : controls) visit(control);
  }
};

// The nodes that one step needs, in the client's order, with checked edges. Calls are inlined, and
// functional conditionals and loops are spelled with Switch, Merge, Enter and Exit.
struct StepGraph {
  static constexpr int kMaxNodes = 1'000'000;

  std::vector<StepNode> nodes;  // The feeds come first, in the signature's order.
  int feed_count = 0;
  std::vector<Edge> fetches;
  std::vector<int> targets;
  std::shared_ptr<const FunctionLibrary> library;  // Of the functions that its nodes name.

  // "node:0"
  std::string NameOf(Edge edge) const;

  // The error for a graph that is wrong at `node`.
  absl::Status Fault(Diagnosis::Kind kind, int node, std::string message,
                     std::string fix = "") const;

  // Keeps the feeds and what the fetches and targets need. `order` lists every node once, feeds
  // first, and gives the new numbering.
  void Prune(const std::vector<int>& order);

  // Checks the number of inputs of each node, and the output that each edge names.
  absl::Status CheckEdges();

  // The nodes, each after its predecessors, a loop's back edges apart. Fails on any other cycle.
  absl::StatusOr<std::vector<int>> TopologicalOrder() const;

  bool IsBackEdge(int from, int to) const {
    return nodes[from].role == OpRole::kNextIteration && nodes[to].role == OpRole::kMerge;
  }

  // The input through which a value enters a loop, if `node` is the Merge of a loop variable.
  const Edge* LoopEntry(int node) const;
};

}  // namespace berth
