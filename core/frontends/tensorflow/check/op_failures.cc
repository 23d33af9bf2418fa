#include "core/frontends/tensorflow/check/op_failures.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace berth {
namespace {

using absl::StrCat;

constexpr size_t kMostInputsShown = 12;
constexpr size_t kMostNodesSearched = 2000;

// ", from the feed "x"" for the nearest feed behind `node`, or else the nearest variable.
std::string Provenance(const StepGraph& graph, int node) {
  std::vector<int> queue = {node};
  absl::flat_hash_set<int> seen = {node};
  std::string variable;
  for (size_t next = 0; next < std::min(queue.size(), kMostNodesSearched); ++next) {
    const StepNode& source = graph.nodes[queue[next]];
    if (source.role == OpRole::kFeed) {
      return next == 0 ? ", as fed" : StrCat(", from the feed \"", source.name, "\"");
    }
    const bool is_variable =
        source.role == OpRole::kReferenceVariable || source.role == OpRole::kResourceVariable;
    if (is_variable && variable.empty()) {
      variable = next == 0 ? ", a variable" : StrCat(", from the variable \"", source.name, "\"");
    }
    for (const Edge& input : source.inputs) {
      if (seen.insert(input.node).second) queue.push_back(input.node);
    }
  }
  return variable;
}

}  // namespace

std::vector<Diagnosis> ExplainOpFailure(const Schedule& schedule, const Statement& statement,
                                        const std::vector<std::string>& inputs,
                                        const absl::Status& failure) {
  const StepNode& node = schedule.graph.nodes[statement.node];
  std::vector<Diagnosis> diagnoses = Blame(node.Identify(), failure);
  Diagnosis& diagnosis = diagnoses.front();
  for (size_t i = 0; i < std::min(inputs.size(), kMostInputsShown); ++i) {
    const TensorId input = statement.inputs[i].tensor;
    const std::string name = schedule.NameOf(input);
    absl::StrAppend(&diagnosis.message, "\n  input ", i, " is \"", name, "\": ", inputs[i],
                    Provenance(schedule.graph, schedule.tensors[input].edge.node));
    diagnosis.facts.emplace_back(name, inputs[i]);
  }
  return diagnoses;
}

Diagnosis ExplainUnrunnable(const StepNode& node) {
  if (node.role == OpRole::kUnsupported) {
    return {.kind = Diagnosis::Kind::kUnsupportedOp,
            .code = absl::StatusCode::kUnimplemented,
            .message = StrCat("Berth does not have the op ", node.op, ", which node \"", node.name,
                              "\" needs."),
            .nodes = {node.Identify()}};
  }
  return {.kind = Diagnosis::Kind::kMissingFeed,
          .message = StrCat("You must feed a value for placeholder tensor '", node.name, "'."),
          .nodes = {node.Identify()}};
}

Diagnosis ExplainDeadFetch(const Schedule& schedule, int node, Condition unmet) {
  const StepNode& fetched = schedule.graph.nodes[node];
  const StepNode& predicate = schedule.NodeOf(unmet.tensor);
  const std::string source =
      schedule
          .NodeOf(schedule
                      .fetches[std::ranges::find(schedule.fetch_nodes, node) -
                               schedule.fetch_nodes.begin()]
                      .tensor)
          .name;
  const std::string value = unmet.value ? "false" : "true";
  return {
      .kind = Diagnosis::Kind::kDeadFetch,
      .message = StrCat("The fetch \"", fetched.name, "\" does not have a value: \"", source,
                        "\" lies in the branch of a cond that was not taken, because \"",
                        predicate.name, "\" is ", value, "."),
      .nodes = {fetched.Identify(), predicate.Identify()},
      .facts = {{"predicate", predicate.name}, {"value", value}},
      .fix = "Fetch the result of the cond instead of a tensor from inside one of its branches."};
}

}  // namespace berth
