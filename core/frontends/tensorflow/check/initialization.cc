#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/frontends/tensorflow/check/checks.h"
#include "core/frontends/tensorflow/check/initializers.h"

namespace berth {
namespace {

// Whether `node` fails if the variable of its input has no value.
bool NeedsValue(const StepNode& node, size_t input, const StepNode& variable) {
  if (node.Updates(input)) return !IsAssignment(node.op) && node.op != "DestroyResourceOp";
  if (variable.role == OpRole::kReferenceVariable) return node.op != "IsVariableInitialized";
  // Other ops may just pass a handle on.
  return node.op == "ReadVariableOp" || node.op.starts_with("ResourceGather");
}

// Finds the variables that have no value, and that a step is certain to need before anything in it
// could have assigned them.
class UninitializedSearch {
 public:
  explicit UninitializedSearch(const StepToCheck& step) : step_(step), schedule_(step.schedule) {
    const std::vector<const Statement*> certain = CertainStatements(schedule_);
    for (const Statement& statement : schedule_.statements) {
      if (!Visit(statement, std::ranges::binary_search(certain, &statement))) return;
    }
    for (const Use& fetch : schedule_.fetches) {
      const StepNode& source = schedule_.NodeOf(fetch.tensor);
      if (source.role == OpRole::kReferenceVariable && schedule_.guards[fetch.guard].empty())
        Need(source, source);
    }
  }

  std::vector<const StepNode*> variables;
  const StepNode* first_user = nullptr;

 private:
  // False if nothing can be certain from here on.
  bool Visit(const Statement& statement, bool is_certain) {
    const StepNode& node = schedule_.graph.nodes[statement.node];
    for (size_t i = statement.inputs.size(); i-- > 0;) {
      const StepNode& source = schedule_.NodeOf(statement.inputs[i].tensor);
      const bool is_variable =
          source.role == OpRole::kReferenceVariable || source.role == OpRole::kResourceVariable;
      if (i == 0 && IsAssignment(node.op)) {
        if (is_variable) settled_.insert(ResourceKey(source.name, *source.attributes));
        // Any variable may come through a loop variable or a list, but not through an update.
        return is_variable || source.role == OpRole::kFeed || source.Updates(0);
      }
      if (is_variable && is_certain && NeedsValue(node, i, source)) Need(source, node);
    }
    return true;
  }

  void Need(const StepNode& variable, const StepNode& user) {
    if (!settled_.insert(ResourceKey(variable.name, *variable.attributes)).second ||
        HasValue(step_.resources, variable.name, *variable.attributes)) {
      return;
    }
    if (variables.empty()) first_user = &user;
    variables.push_back(&variable);
  }

  const StepToCheck& step_;
  const Schedule& schedule_;
  absl::flat_hash_set<std::string> settled_;
};

}  // namespace

std::vector<Diagnosis> CheckInitialization(const StepToCheck& step) {
  if (step.assume_initialized) return {};
  UninitializedSearch search(step);
  std::vector<const StepNode*>& variables = search.variables;
  if (variables.empty()) return {};
  std::ranges::sort(variables);  // They lie in one vector, in the client's order.

  const size_t others = variables.size() - 1;
  Diagnosis fault{
      .kind = Diagnosis::Kind::kUninitialized,
      .code = absl::StatusCode::kFailedPrecondition,
      .message = absl::StrCat("Attempting to use uninitialized value ", variables[0]->name,
                              others == 0 ? "" : absl::StrCat(", and ", others, " more"), ":"),
      .nodes = {search.first_user->Identify()}};
  for (const StepNode* variable : variables) fault.nodes.push_back(variable->Identify());
  ExplainUninitialized(step, variables, fault);
  return {std::move(fault)};
}

}  // namespace berth
