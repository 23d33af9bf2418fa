#include "core/frontends/tensorflow/check/initializers.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/frontends/tensorflow/check/checks.h"
#include "core/ir/variable.h"

namespace berth {
namespace {

using absl::StrCat;

// A NoOp that only gathers assignments: an initializer, or a Saver's restore op.
struct Group {
  int index = 0;
  std::set<int> variables;
  bool restores = false;
  bool has_run = false;  // As far as one can tell: all of its variables have a value.
};

std::optional<int> InputOf(const Graph& graph, std::string_view input) {
  return graph.IndexOf(TensorName::Parse(absl::StripPrefix(input, "^")).node);
}

// In the graph's order.
std::vector<Group> FindGroups(const StepToCheck& step) {
  const Graph& graph = step.graph;
  std::vector<Group> groups;
  absl::flat_hash_map<int, size_t> positions;
  for (int index = 0; index < graph.size(); ++index) {
    const Node& node = graph.node(index);
    if (node.op != "NoOp" || node.inputs.empty()) continue;
    Group group{.index = index, .restores = node.name.find("/restore_") != std::string::npos};
    const auto gather = [&](std::string_view input) {
      const std::optional<int> member = InputOf(graph, input);
      if (!member) return false;
      if (const auto inner = positions.find(*member); inner != positions.end()) {
        group.variables.insert(groups[inner->second].variables.begin(),
                               groups[inner->second].variables.end());
        return true;
      }
      const Node& assign = graph.node(*member);
      if (!IsAssignment(assign.op) || assign.inputs.empty()) return false;
      const std::optional<int> variable = InputOf(graph, assign.inputs[0]);
      if (variable) group.variables.insert(*variable);
      return variable.has_value();
    };
    if (!std::ranges::all_of(node.inputs, gather)) continue;
    group.has_run = std::ranges::all_of(group.variables, [&](int variable) {
      return HasValue(step.resources, graph.node(variable).name, *graph.node(variable).attributes);
    });
    positions[index] = groups.size();
    groups.push_back(std::move(group));
  }
  return groups;
}

// Whether an optimizer of the step takes the variable other than as the one that it trains.
bool IsOptimizerState(const Schedule& schedule, const StepNode& variable) {
  const auto is_variable = [&](Use use) {
    const std::string& op = schedule.NodeOf(use.tensor).op;
    const int read = schedule.tensors[use.tensor].definition;
    if (read >= 0 && (op == "Snapshot" || op == "ReadVariableOp"))
      use = schedule.statements[read].inputs[0];
    return &schedule.NodeOf(use.tensor) == &variable;
  };
  return std::ranges::any_of(schedule.statements, [&](const Statement& statement) {
    const StepNode& node = schedule.graph.nodes[statement.node];
    return node.Updates(0) && node.op.find("Apply") != std::string::npos &&
           !statement.inputs.empty() &&
           std::any_of(statement.inputs.begin() + 1, statement.inputs.end(), is_variable);
  });
}

struct Cause {
  std::string reason;
  std::string fix;

  auto operator<=>(const Cause&) const = default;
};

Cause FindCause(const StepToCheck& step, const std::vector<Group>& groups, const StepNode& variable,
                bool is_optimizer_state) {
  const int index = step.graph.IndexOf(variable.name).value_or(-1);
  const auto name_of = [&](const Group* group) {
    return StrCat("\"", step.graph.node(group->index).name, "\"");
  };
  const Group* initializer = nullptr;  // The last that covers the variable.
  const Group* ran = nullptr;          // The last that has run, an initializer if there is one.
  for (const Group& group : groups) {
    if (!group.restores && group.variables.contains(index)) initializer = &group;
    if (group.has_run && (ran == nullptr || ran->restores || !group.restores)) ran = &group;
  }

  const std::string what = is_optimizer_state ? "optimizer state, " : "";
  const std::string run_it =
      initializer == nullptr ? ""
                             : StrCat("Run ", name_of(initializer), ", which initializes them.");
  const auto fix = [&](const std::string& otherwise) {
    return run_it.empty() ? otherwise : run_it;
  };
  if (ran == nullptr && step.other_holder_of != nullptr) {
    const std::string holder =
        step.other_holder_of(ResourceKey(variable.name, *variable.attributes));
    if (!holder.empty()) {
      return {StrCat(what, "initialized in another session of this program, ", holder),
              "Each session has variables of its own. Use that session, or restore a checkpoint of "
              "it into this one."};
    }
  }
  if (ran == nullptr) {
    return {what + "never initialized",
            fix("Run tf.global_variables_initializer() first, and "
                "tf.local_variables_initializer() for the variables of metrics.")};
  }
  if (ran->restores) {
    return {StrCat(what, "absent from what ", name_of(ran), " restores from the checkpoint"),
            fix("Run tf.variables_initializer() of these after the restore.")};
  }
  if (index > ran->index) {
    return {StrCat(what, "created after the initializer ", name_of(ran), ", which has run"),
            fix("Call tf.global_variables_initializer() only after the model and its optimizer "
                "are built, or run tf.variables_initializer() of the new variables.")};
  }
  return {StrCat(what, "left out of the initializer ", name_of(ran),
                 ", as local variables and those of metrics are"),
          StrCat("Run tf.local_variables_initializer() too",
                 initializer == nullptr ? "" : StrCat(", or ", name_of(initializer)), ".")};
}

}  // namespace

bool IsAssignment(std::string_view op) { return op == "Assign" || op == "AssignVariableOp"; }

bool HasValue(ResourceStore& resources, std::string_view node, const Attributes& attributes) {
  const auto variable =
      std::dynamic_pointer_cast<Variable>(resources.Find(ResourceKey(node, attributes)));
  return variable != nullptr && variable->shape().has_value();
}

void ExplainUninitialized(const StepToCheck& step, const std::vector<const StepNode*>& variables,
                          Diagnosis& fault) {
  constexpr size_t kMostSearched = 2000;  // Each search reads the whole step.
  const std::vector<Group> groups = FindGroups(step);
  std::map<Cause, std::vector<Diagnosis::Node>> by_cause;
  for (const StepNode* variable : variables) {
    const bool is_optimizer_state =
        variables.size() <= kMostSearched && IsOptimizerState(step.schedule, *variable);
    by_cause[FindCause(step, groups, *variable, is_optimizer_state)].push_back(
        variable->Identify());
  }
  for (const auto& [cause, nodes] : by_cause) {
    absl::StrAppend(&fault.message, "\n  ", ListNames(nodes), ": ", cause.reason);
    for (const Diagnosis::Node& node : nodes) fault.facts.emplace_back(node.name, cause.reason);
    if (fault.fix.find(cause.fix) == std::string::npos)
      absl::StrAppend(&fault.fix, fault.fix.empty() ? "" : " ", cause.fix);
  }
}

}  // namespace berth
