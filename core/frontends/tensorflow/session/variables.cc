#include "core/frontends/tensorflow/session/variables.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/frontends/tensorflow/graph/nearest_names.h"
#include "core/frontends/tensorflow/ops/data/object_keeper.h"
#include "core/frontends/tensorflow/resources/variables.h"
#include "core/runtime/buffer_kinds.h"
#include "core/runtime/step_context.h"

namespace berth {
namespace {

bool DeclaresVariable(const OpTable& ops, const Node& node) {
  const OpSignature* op = ops.Find(node.op);
  return op != nullptr &&
         (op->role == OpRole::kReferenceVariable || op->role == OpRole::kResourceVariable);
}

absl::StatusOr<std::shared_ptr<Variable>> FindVariable(SessionGraph& graph,
                                                       const std::string& name) {
  return graph.WithGraph([&](const Graph& nodes) -> absl::StatusOr<std::shared_ptr<Variable>> {
    const std::optional<int> index = nodes.IndexOf(TensorName::Parse(name).node);
    if (!index || !DeclaresVariable(graph.ops(), nodes.node(*index))) {
      return NotFound("The graph has no variable \"", name, "\". ",
                      index ? "" : SuggestNames(nodes, name));
    }
    return DeclareVariable(graph.resources(), nodes.node(*index).name,
                           *nodes.node(*index).attributes);
  });
}

// A context that belongs to no step.
struct OutsideSteps {
  explicit OutsideSteps(SessionGraph& graph)
      : shared{*graph.state(), graph.options(), never, &strings, {*graph.state(), nullptr}},
        context(shared, strings, nullptr) {}

  const Cancellation never = {};
  StringPool strings;
  StepContext::Shared shared;
  StepContext context;
};

// Runs `work` with the device turn.
template <typename Work>
auto WithTurn(SessionGraph& graph, Work work) -> decltype(work(std::declval<StepContext&>())) {
  OutsideSteps outside(graph);
  BERTH_RETURN_IF_ERROR(outside.context.AcquireTurn());
  return work(outside.context);
}

absl::StatusOr<HostTensor> ValueOf(SessionGraph& graph, const std::shared_ptr<Variable>& variable) {
  return WithTurn(graph, [&](StepContext& context) -> absl::StatusOr<HostTensor> {
    if (HostTensor strings = variable->strings(); strings.valid()) return strings;
    const std::shared_ptr<VariableStorage> storage = variable->storage();
    if (storage == nullptr)
      return FailedPrecondition("Attempting to use uninitialized value ", variable->name());
    return context.ToHost(DeviceTensor{variable->dtype(), storage->shape, storage->buffer});
  });
}

absl::Status SetValue(SessionGraph& graph, const std::shared_ptr<Variable>& variable,
                      const HostTensor& value) {
  return WithTurn(graph, [&](StepContext& context) -> absl::Status {
    if (value.dtype() == DType::kString) {
      variable->Set(context.identity(), nullptr, value);
      return absl::OkStatus();
    }
    // In place if nothing shares it, so that a model which fits can be loaded.
    if (const std::shared_ptr<VariableStorage> storage = variable->storage();
        storage != nullptr && storage->shape == value.shape() && storage->buffer.use_count() == 1) {
      BERTH_RETURN_IF_ERROR(graph.machine().heap().MakeResident(*storage->buffer));
      return context.CopyToDevice(value, storage->buffer, 0);
    }
    BERTH_ASSIGN_OR_RETURN(
        std::shared_ptr<Buffer> buffer,
        graph.machine().heap().Allocate(
            value.bytes(), MakeTag(graph.owner(), KindOfVariable(*variable), variable->name())));
    BERTH_RETURN_IF_ERROR(context.CopyToDevice(value, buffer, 0));
    variable->Assign(context.identity(), value.shape(), std::move(buffer));
    return absl::OkStatus();
  });
}

absl::Status KeepVariable(SessionGraph& graph, const std::shared_ptr<Variable>& variable,
                          Archive& archive) {
  std::optional<HostTensor> value;
  if (variable->shape()) {
    BERTH_ASSIGN_OR_RETURN(value, ValueOf(graph, variable));
  }
  archive(value);
  if (!archive.is_reading() || !value || !archive.Require(value->dtype() == variable->dtype())) {
    return archive.status();
  }
  return SetValue(graph, variable, *value);
}

}  // namespace

std::vector<VariableSummary> ListVariables(SessionGraph& graph) {
  return graph.WithGraph([&](const Graph& nodes) {
    std::vector<VariableSummary> summaries;
    absl::flat_hash_set<const Variable*> listed;
    for (const Node& node : nodes.nodes()) {
      if (!DeclaresVariable(graph.ops(), node)) continue;
      const auto variable = DeclareVariable(graph.resources(), node.name, *node.attributes);
      if (variable.ok() && listed.insert(variable->get()).second) {
        summaries.push_back({node.name, (*variable)->dtype(), (*variable)->shape()});
      }
    }
    return summaries;
  });
}

absl::StatusOr<HostTensor> ReadVariable(SessionGraph& graph, const std::string& name) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Variable> variable, FindVariable(graph, name));
  return ValueOf(graph, variable);
}

absl::Status WriteVariable(SessionGraph& graph, const std::string& name, const HostTensor& value) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Variable> variable, FindVariable(graph, name));
  if (value.dtype() != variable->dtype() || !variable->declared_shape().Admits(value.shape())) {
    return InvalidArgument("cannot assign ", value.Describe(), " to the variable \"", name,
                           "\", which is ", variable->dtype(),
                           variable->declared_shape().ToString());
  }
  return SetValue(graph, variable, value);
}

absl::Status KeepResources(SessionGraph& graph, Archive& archive) {
  ResourceStore& store = graph.resources();
  BERTH_ASSIGN_OR_RETURN(ResourceStore::Contents undeclared, store.UndeclaredContents());
  archive(undeclared);
  if (archive.is_reading()) store.SetUndeclaredContents(std::move(undeclared));

  OutsideSteps outside(graph);
  ObjectKeeper objects(archive, graph.ops(), store, outside.context);
  ResourceStore::Resources declared = store.All();
  std::erase_if(declared, [](const auto& entry) { return entry.second->declaration() == nullptr; });
  archive(declared);
  absl::flat_hash_set<const Resource*> kept;  // One may have several keys.
  for (const auto& [key, resource] : declared) {
    if (!archive.Require(resource != nullptr)) break;
    BERTH_RETURN_IF_ERROR(store.FindOrCreate(key, [&] { return resource; }).status());
    if (!kept.insert(resource.get()).second) continue;
    if (const auto variable = std::dynamic_pointer_cast<Variable>(resource)) {
      BERTH_RETURN_IF_ERROR(KeepVariable(graph, variable, archive));
    } else {
      resource->Keep(archive);
    }
  }
  objects.Finish();
  return archive.status();
}

}  // namespace berth
