#pragma once

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/graph/aliases.h"
#include "core/frontends/tensorflow/graph/frames.h"
#include "core/frontends/tensorflow/graph/step_graph.h"

namespace berth {

// The condition under which each node of a step is live, as a conjunction of bools.
class Predicates {
 public:
  static constexpr size_t kMaxLiterals = 512;

  // A Merge whose inputs do not cover all cases gains this output: whether it is live.
  static constexpr int kMergeIsLive = 2;

  struct Literal {
    int rank = 0;  // Of the source in topological order, so that outer conditions come first.
    Edge source;   // A bool, or a LoopCond.
    bool value = true;

    auto operator<=>(const Literal&) const = default;
  };

  using Conjunction = std::vector<Literal>;  // Sorted.

  // Equal conjunctions have equal ids. 0 is "always".
  using Id = int;

  static absl::StatusOr<Predicates> Analyze(const StepGraph& graph, const std::vector<int>& order,
                                            const Frames& frames, const Aliases& aliases);

  Id OfNode(int node) const { return of_node_[node]; }
  Id OfEdge(Edge edge) const {
    const auto found = of_switch_output_.find(edge);
    return found == of_switch_output_.end() ? of_node_[edge.node] : found->second;
  }

  const Conjunction& operator[](Id id) const { return *conjunctions_[id]; }
  int size() const { return static_cast<int>(conjunctions_.size()); }

 private:
  friend class PredicateAnalysis;

  Id Intern(Conjunction conjunction);

  std::map<Conjunction, Id> ids_;
  std::vector<const Conjunction*> conjunctions_;
  std::vector<Id> of_node_;
  std::map<Edge, Id> of_switch_output_;
};

}  // namespace berth
