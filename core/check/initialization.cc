#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/check/checks.h"
#include "core/resources/variable.h"

namespace berth {
namespace {

using absl::StrCat;

bool IsVariable(const StepNode& node) {
  return node.role == OpRole::kReferenceVariable || node.role == OpRole::kResourceVariable;
}

bool Assigns(std::string_view op) { return op == "Assign" || op == "AssignVariableOp"; }

bool NeedsValue(const StepNode& node, size_t input) {
  if (node.Updates(input)) return !Assigns(node.op) && node.op != "DestroyResourceOp";
  // A handle may just be passed on.
  return node.op != "IsVariableInitialized" && node.op != "VarIsInitializedOp";
}

bool HasValue(ResourceStore& resources, std::string_view name, const Attributes& attributes) {
  const auto variable =
      std::dynamic_pointer_cast<Variable>(resources.Find(ResourceKey(name, attributes)));
  return variable != nullptr && variable->shape().has_value();
}

// The variables that the step is certain to need before anything in it could have assigned them,
// and that have no value. `first_user` is set to a node that needs the first.
std::vector<const StepNode*> FindUninitialized(const StepToCheck& step,
                                               Diagnosis::Node& first_user) {
  const Schedule& schedule = step.schedule;
  const std::vector<const Statement*> certain = CertainStatements(schedule);
  absl::flat_hash_set<std::string> settled;
  std::vector<const StepNode*> found;
  const auto need = [&](const StepNode& variable, const StepNode& user) {
    if (!settled.insert(ResourceKey(variable.name, *variable.attributes)).second ||
        HasValue(step.resources, variable.name, *variable.attributes)) {
      return;
    }
    if (found.empty()) first_user = user.Identify();
    found.push_back(&variable);
  };

  for (const Statement& statement : schedule.statements) {
    const StepNode& node = schedule.graph.nodes[statement.node];
    if (Assigns(node.op) && !IsVariable(schedule.NodeOf(statement.inputs[0].tensor))) {
      // Through a loop variable or a Merge it may assign any of them.
      if (schedule.NodeOf(statement.inputs[0].tensor).role == OpRole::kMerge) return found;
    }
    const bool is_certain = std::ranges::binary_search(certain, &statement);
    for (size_t i = statement.inputs.size(); i-- > 0;) {
      const StepNode& source = schedule.NodeOf(statement.inputs[i].tensor);
      if (!IsVariable(source)) continue;
      const bool reads = source.role == OpRole::kReferenceVariable || node.Updates(i) ||
                         node.op == "ReadVariableOp" || node.op.starts_with("ResourceGather");
      if (Assigns(node.op) && i == 0) {
        settled.insert(ResourceKey(source.name, *source.attributes));
      } else if (is_certain && reads && NeedsValue(node, i)) {
        need(source, node);
      }
    }
  }
  for (const Use& fetch : schedule.fetches) {
    const StepNode& source = schedule.NodeOf(fetch.tensor);
    if (source.role == OpRole::kReferenceVariable && schedule.guards[fetch.guard].empty())
      need(source, source);
  }
  return found;
}

// The last NoOp before node `end` that groups initializers, all of whose variables have a value.
const Node* LastInitializerThatRan(const StepToCheck& step, int end) {
  const auto has_run = [&](std::string_view control) {
    const std::optional<int> assign =
        step.graph.IndexOf(control.substr(control.starts_with('^') ? 1 : 0));
    if (!assign || !Assigns(step.graph.node(*assign).op) || step.graph.node(*assign).inputs.empty())
      return false;
    const std::optional<int> variable =
        step.graph.IndexOf(TensorName::Parse(step.graph.node(*assign).inputs[0]).node);
    return variable && HasValue(step.resources, step.graph.node(*variable).name,
                                *step.graph.node(*variable).attributes);
  };
  for (int index = end - 1; index >= 0; --index) {
    const Node& node = step.graph.node(index);
    if (node.op == "NoOp" && !node.inputs.empty() && std::ranges::all_of(node.inputs, has_run))
      return &node;
  }
  return nullptr;
}

}  // namespace

std::vector<Diagnosis> CheckInitialization(const StepToCheck& step) {
  if (step.assume_initialized) return {};
  Diagnosis::Node user;
  std::vector<const StepNode*> variables = FindUninitialized(step, user);
  if (variables.empty()) return {};
  std::ranges::sort(variables);

  std::vector<Diagnosis::Node> nodes;
  for (const StepNode* variable : variables) nodes.push_back(variable->Identify());
  Diagnosis fault{.kind = Diagnosis::Kind::kUninitialized,
                  .code = absl::StatusCode::kFailedPrecondition,
                  .message = StrCat("Attempting to use uninitialized value ", nodes[0].name),
                  .fix =
                      "Run tf.global_variables_initializer() first, or "
                      "tf.local_variables_initializer() for the variables of metrics."};
  if (nodes.size() > 1)
    absl::StrAppend(&fault.message, "\nThe step needs ", nodes.size(),
                    " variables that have no value: ", ListNames(nodes), ".");
  if (const Node* initializer =
          LastInitializerThatRan(step, step.graph.IndexOf(nodes[0].name).value_or(0))) {
    absl::StrAppend(&fault.message, "\nThey were created after the initializer \"",
                    initializer->name, "\".");
  }
  nodes.insert(nodes.begin(), user);
  fault.nodes = std::move(nodes);
  return {std::move(fault)};
}

}  // namespace berth
