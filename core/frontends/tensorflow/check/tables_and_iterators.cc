#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "core/frontends/tensorflow/check/checks.h"
#include "core/frontends/tensorflow/resources/initializable.h"

namespace berth {
namespace {

// Ops go by the beginnings of their names, which all their versions share.
struct Family {
  std::string_view declared_by;
  std::string_view read_by;
  std::array<std::string_view, 2> initialized_by;
  std::string_view phrase;
  std::string_view fix;

  bool Initializes(std::string_view op) const {
    return std::ranges::any_of(initialized_by,
                               [&](std::string_view start) { return op.starts_with(start); });
  }
};

constexpr std::array<Family, 2> kFamilies = {{
    {"HashTable",
     "LookupTableFind",
     {"InitializeTable", "LookupTableImport"},
     "Table not initialized",
     "Run tf.tables_initializer() first."},
    {"Iterator",
     "IteratorGetNext",
     {"MakeIterator", "DeserializeIterator"},
     "GetNext() failed because the iterator has not been initialized",
     "Run iterator.initializer first."},
}};

const Node* FindInitializer(const Graph& graph, const Family& family, std::string_view resource) {
  const auto found = std::ranges::find_if(graph.nodes(), [&](const Node& node) {
    return family.Initializes(node.op) &&
           std::ranges::any_of(node.inputs, [&](const std::string& input) {
             return TensorName::Parse(input).node == resource;
           });
  });
  return found == graph.nodes().end() ? nullptr : &*found;
}

// The family's resources that the step is certain to read, and that are not initialized.
std::set<const StepNode*> FindUninitialized(const StepToCheck& step, const Family& family,
                                            Diagnosis& fault) {
  const Schedule& schedule = step.schedule;
  std::set<const StepNode*> resources;
  for (const Statement* statement : CertainStatements(schedule)) {
    const StepNode& reader = schedule.graph.nodes[statement->node];
    if (!reader.op.starts_with(family.read_by) || statement->inputs.empty()) continue;
    const StepNode& source = schedule.NodeOf(statement->inputs[0].tensor);
    if (!source.op.starts_with(family.declared_by) || !source.inputs.empty()) continue;
    const auto resource = std::dynamic_pointer_cast<Initializable>(
        step.resources.Find(ResourceKey(source.name, *source.attributes)));
    if (source.role == OpRole::kFeed || (resource != nullptr && resource->initialized())) continue;
    if (resources.empty()) fault.nodes.push_back(reader.Identify());
    resources.insert(&source);
  }
  return resources;
}

}  // namespace

std::vector<Diagnosis> CheckTablesAndIterators(const StepToCheck& step) {
  constexpr size_t kMostDescribed = 20;
  std::vector<Diagnosis> faults;
  for (const Family& family : kFamilies) {
    const auto initializes = [&](const StepNode& node) { return family.Initializes(node.op); };
    if (step.assume_initialized || std::ranges::any_of(step.schedule.graph.nodes, initializes))
      continue;
    Diagnosis fault{.kind = Diagnosis::Kind::kUninitialized,
                    .code = absl::StatusCode::kFailedPrecondition,
                    .message = absl::StrCat(family.phrase, ":"),
                    .fix = std::string(family.fix)};
    for (const StepNode* resource : FindUninitialized(step, family, fault)) {
      fault.nodes.push_back(resource->Identify());
      if (fault.nodes.size() > kMostDescribed) continue;
      absl::StrAppend(&fault.message, "\n  \"", resource->name, "\"");
      if (const Node* initializer = FindInitializer(step.graph, family, resource->name)) {
        absl::StrAppend(&fault.message, ", which \"", initializer->name, "\" initializes");
      }
    }
    if (!fault.nodes.empty()) faults.push_back(std::move(fault));
  }
  return faults;
}

}  // namespace berth
