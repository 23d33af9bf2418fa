#include "core/frontends/tensorflow/graph/predicates.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include "core/base/status.h"

namespace berth {
namespace {

using Conjunction = Predicates::Conjunction;
using Literal = Predicates::Literal;
using enum OpRole;

// The one conjunction that equals `a` or `b`, if there is one: p ∨ (p ∧ q), or (p ∧ q) ∨ (p ∧ ¬q).
std::optional<Conjunction> Either(const Conjunction& a, const Conjunction& b) {
  if (std::ranges::includes(b, a)) return a;
  if (std::ranges::includes(a, b)) return b;
  Conjunction differing;
  std::ranges::set_symmetric_difference(a, b, std::back_inserter(differing));
  if (differing.size() != 2 || differing[0].source != differing[1].source) return std::nullopt;
  Conjunction common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return common;
}

}  // namespace

class PredicateAnalysis {
 public:
  PredicateAnalysis(const StepGraph& graph, const std::vector<int>& order, const Frames& frames,
                    const Aliases& aliases)
      : graph_(graph), order_(order), frames_(frames), aliases_(aliases), ranks_(order.size()) {}

  absl::StatusOr<Predicates> Run() && {
    result_.Intern({});
    result_.of_node_.resize(order_.size());
    for (int rank = 0; rank < std::ssize(order_); ++rank) {
      const int id = order_[rank];
      ranks_[id] = rank;
      const Predicates::Id live = result_.of_node_[id] = Of(id);
      if (result_[live].size() > Predicates::kMaxLiterals) {
        return graph_.Fault(
            Diagnosis::Kind::kLimit, id,
            absl::StrCat("Node \"", graph_.nodes[id].name, "\" lies in more than the limit of ",
                         Predicates::kMaxLiterals, " nested conditionals."));
      }
      if (graph_.nodes[id].role == kSwitch) Fork(id);
    }
    return std::move(result_);
  }

 private:
  Predicates::Id Both(Predicates::Id a, Predicates::Id b) {
    if (a == b || a == 0 || b == 0) return std::max(a, b);
    Conjunction both;
    std::ranges::set_union(result_[a], result_[b], std::back_inserter(both));
    return result_.Intern(std::move(both));
  }

  template <typename Test>
  Predicates::Id Without(Predicates::Id id, Test drop) {
    Conjunction rest = result_[id];
    std::erase_if(rest, drop);
    return result_.Intern(std::move(rest));
  }

  // Keeps only which loops' bodies a predicate lies in.
  Predicates::Id LoopsOf(Predicates::Id id) {
    return Without(id, [this](const Literal& literal) {
      return graph_.nodes[literal.source.node].role != kLoopCond;
    });
  }

  Predicates::Id Of(int id) {
    const StepNode& node = graph_.nodes[id];
    if (const Edge* entry = graph_.LoopEntry(id)) return result_.OfEdge(*entry);
    Predicates::Id live = 0;
    for (const int control : node.controls) live = Both(live, result_.OfNode(control));
    if (node.role == kMerge) return Both(LoopsOf(live), OfMerge(id));
    for (const Edge& input : node.inputs) live = Both(live, result_.OfEdge(input));
    if (node.role == kControlTrigger) return LoopsOf(live);
    if (node.role != kExit) return live;
    return Without(live, [&](const Literal& literal) {
      return frames_.home[literal.source.node] == frames_.crossed[id];
    });
  }

  Predicates::Id OfMerge(int id) {
    std::vector<Conjunction> cases;
    for (const Edge& input : graph_.nodes[id].inputs) {
      cases.push_back(result_[result_.OfEdge(input)]);
    }
    // From the back, since the last branches of a chain are the most deeply nested.
    for (size_t i = cases.size() - 1; i > 0; --i) {
      for (size_t j = i; j-- > 0;) {
        if (std::optional<Conjunction> joined = Either(cases[i], cases[j])) {
          cases[j] = *std::move(joined);
          cases.erase(cases.begin() + static_cast<ptrdiff_t>(i));
          break;
        }
      }
    }
    Conjunction common = cases[0];
    for (const Conjunction& other : cases) {
      std::erase_if(common, [&](const Literal& literal) {
        return !std::ranges::binary_search(other, literal);
      });
    }
    if (cases.size() > 1) common.push_back({ranks_[id], {id, Predicates::kMergeIsLive}, true});
    return result_.Intern(std::move(common));
  }

  void Fork(int id) {
    Edge source = graph_.nodes[id].inputs[1];
    if (graph_.nodes[source.node].role != kLoopCond) source = aliases_.Source(source);
    for (const bool value : {false, true}) {
      const Predicates::Id literal = result_.Intern({{ranks_[source.node], source, value}});
      result_.of_switch_output_[{id, value ? 1 : 0}] = Both(result_.OfNode(id), literal);
    }
  }

  const StepGraph& graph_;
  const std::vector<int>& order_;
  const Frames& frames_;
  const Aliases& aliases_;
  std::vector<int> ranks_;
  Predicates result_;
};

absl::StatusOr<Predicates> Predicates::Analyze(const StepGraph& graph,
                                               const std::vector<int>& order, const Frames& frames,
                                               const Aliases& aliases) {
  return PredicateAnalysis(graph, order, frames, aliases).Run();
}

Predicates::Id Predicates::Intern(Conjunction conjunction) {
  const auto [entry, added] = ids_.try_emplace(std::move(conjunction), size());
  if (added) conjunctions_.push_back(&entry->first);
  return entry->second;
}

}  // namespace berth
