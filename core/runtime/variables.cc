#include "core/runtime/variables.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/graph/nearest_names.h"
#include "core/ops/standard_ops.h"
#include "core/resources/variable.h"
#include "core/runtime/buffer_kinds.h"
#include "core/runtime/step_context.h"

namespace berth {
namespace {

bool DeclaresVariable(const Node& node) {
  const OpSignature* op = StandardOps().Find(node.op);
  return op != nullptr &&
         (op->role == OpRole::kReferenceVariable || op->role == OpRole::kResourceVariable);
}

absl::StatusOr<std::shared_ptr<Variable>> FindVariable(Workspace& workspace,
                                                       const std::string& name) {
  return workspace.WithGraph([&](const Graph& graph) -> absl::StatusOr<std::shared_ptr<Variable>> {
    const std::optional<int> index = graph.IndexOf(TensorName::Parse(name).node);
    if (!index || !DeclaresVariable(graph.node(*index))) {
      return NotFound("The graph has no variable \"", name, "\". ",
                      index ? "" : SuggestNames(graph, name));
    }
    return DeclareVariable(workspace.resources(), graph.node(*index).name,
                           *graph.node(*index).attributes);
  });
}

// Runs `work` with the device turn.
template <typename Work>
auto WithTurn(Workspace& workspace, Work work) -> decltype(work(std::declval<StepContext&>())) {
  const Cancellation never;
  StringPool strings;
  StepContext::Shared shared{
      *workspace.state(), workspace.options(), never, &strings, {*workspace.state(), nullptr}};
  StepContext context(shared, strings, nullptr);
  BERTH_RETURN_IF_ERROR(context.AcquireTurn());
  return work(context);
}

}  // namespace

std::vector<VariableSummary> ListVariables(Workspace& workspace) {
  return workspace.WithGraph([&](const Graph& graph) {
    std::vector<VariableSummary> summaries;
    absl::flat_hash_set<const Variable*> listed;
    for (const Node& node : graph.nodes()) {
      if (!DeclaresVariable(node)) continue;
      const auto variable = DeclareVariable(workspace.resources(), node.name, *node.attributes);
      if (variable.ok() && listed.insert(variable->get()).second) {
        summaries.push_back({node.name, (*variable)->dtype(), (*variable)->shape()});
      }
    }
    return summaries;
  });
}

absl::StatusOr<HostTensor> ReadVariable(Workspace& workspace, const std::string& name) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Variable> variable, FindVariable(workspace, name));
  return WithTurn(workspace, [&](StepContext& context) -> absl::StatusOr<HostTensor> {
    if (HostTensor strings = variable->strings(); strings.valid()) return strings;
    const std::shared_ptr<VariableStorage> storage = variable->storage();
    if (storage == nullptr)
      return FailedPrecondition("Attempting to use uninitialized value ", name);
    return context.ToHost(DeviceTensor{variable->dtype(), storage->shape, storage->buffer});
  });
}

absl::Status WriteVariable(Workspace& workspace, const std::string& name, const HostTensor& value) {
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Variable> variable, FindVariable(workspace, name));
  if (value.dtype() != variable->dtype() || !variable->declared_shape().Admits(value.shape())) {
    return InvalidArgument("cannot assign ", value.Describe(), " to the variable \"", name,
                           "\", which is ", variable->dtype(),
                           variable->declared_shape().ToString());
  }
  return WithTurn(workspace, [&](StepContext& context) -> absl::Status {
    if (value.dtype() == DType::kString) {
      variable->Set(context.identity(), nullptr, value);
      return absl::OkStatus();
    }
    // In place if nothing shares it, so that a model which fits can be loaded.
    if (const std::shared_ptr<VariableStorage> storage = variable->storage();
        storage != nullptr && storage->shape == value.shape() && storage->buffer.use_count() == 1) {
      BERTH_RETURN_IF_ERROR(workspace.machine().heap().MakeResident(*storage->buffer));
      return context.CopyToDevice(value, storage->buffer, 0);
    }
    BERTH_ASSIGN_OR_RETURN(
        std::shared_ptr<Buffer> buffer,
        workspace.machine().heap().Allocate(
            value.bytes(),
            MakeTag(workspace.owner(), KindOfVariable(variable->name()), variable->name())));
    BERTH_RETURN_IF_ERROR(context.CopyToDevice(value, buffer, 0));
    variable->Assign(context.identity(), value.shape(), std::move(buffer));
    return absl::OkStatus();
  });
}

}  // namespace berth
