#pragma once

#include <vector>

#include "core/frontends/tensorflow/graph/step_graph.h"

namespace berth {

// Which tensor each edge really carries, and which variable it stands for.
class Aliases {
 public:
  // `order` is topological.
  Aliases(const StepGraph& graph, const std::vector<int>& order);

  // The tensor behind Identity, Switch, Enter, Exit and the like.
  Edge Source(Edge edge) const { return sources_[edge.node].node < 0 ? edge : sources_[edge.node]; }

  // The first node that declares the variable to which `edge` is a reference or a handle, or -1.
  int VariableOf(Edge edge) const {
    const Edge source = Source(edge);
    return source.output == 0 ? variables_[source.node] : -1;
  }

 private:
  std::vector<Edge> sources_;
  std::vector<int> variables_;
};

// A reference variable is read by its consumer. Where that read needs a place of its own, adds a
// Snapshot node: before a write that reads another variable, so that a swap reads both first, and
// for a predicate, which must not change between the guards that test it.
void SeparateReads(StepGraph& graph, const Aliases& aliases, const OpCatalog& ops);

}  // namespace berth
