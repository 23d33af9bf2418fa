#include "core/builder/probe.h"

#include <cstring>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/program/reference/reference.h"

namespace berth {

absl::Status RunOnHost(const Instruction& launch,
                       absl::FunctionRef<const HostTensor&(BufferId)> storage_of) {
  absl::InlinedVector<void*, 8> operands;
  for (const auto* views : {&launch.inputs, &launch.outputs}) {
    for (const View& view : *views) {
      operands.push_back(storage_of(view.buffer).data() + view.offset * SizeOf(view.layout.dtype));
    }
  }
  const auto violation = RunReference(SpecOf(launch), operands.data());
  if (!violation) return absl::OkStatus();
  return std::get<Launch>(launch.op).explain(violation->position, violation->value);
}

absl::StatusOr<HostTensor> ReadView(const View& view, const HostTensor& storage) {
  const Layout& layout = view.layout;
  if (view.offset == 0 && layout.IsDense() && layout.dtype == storage.dtype() &&
      layout.elements() == storage.elements()) {
    return storage.Reshaped(layout.shape);
  }
  BERTH_ASSIGN_OR_RETURN(HostTensor result, HostTensor::Allocate(layout.dtype, layout.shape));
  const int size = SizeOf(layout.dtype);
  const int64_t elements = layout.elements();
  for (int64_t i = 0; i < elements; ++i) {
    int64_t source = view.offset;
    for (int64_t axis = layout.rank() - 1, rest = i; axis >= 0; rest /= layout.shape[axis--]) {
      source += rest % layout.shape[axis] * layout.strides[axis];
    }
    if (layout.dtype != DType::kString) {
      std::memcpy(result.data() + i * size, storage.data() + source * size, size);
    } else if (storage.dtype() == DType::kString) {  // Otherwise it holds ids of empty strings.
      result.values<std::string>()[i] = storage.values<std::string>()[source];
    }
  }
  return result;
}

std::optional<Probe> Probe::Of(const View& view, const Program& program,
                               absl::FunctionRef<Derivation(BufferId)> derivation_of,
                               absl::Span<const Datum> parameters) {
  Probe probe;
  absl::flat_hash_map<BufferId, BufferId> renamed;
  std::vector<BufferId> pending;
  const auto adopt = [&](BufferId id) {
    const auto [entry, added] = renamed.try_emplace(id, probe.slice_.buffers.size());
    if (added) {
      probe.slice_.AddBuffer(program.buffers[id]);
      pending.push_back(id);
    }
    return entry->second;
  };

  probe.result_ = view;
  probe.result_.buffer = adopt(view.buffer);
  std::set<int32_t> positions;
  while (!pending.empty()) {
    const BufferId id = pending.back();
    pending.pop_back();
    const Derivation derivation = derivation_of(id);
    if (derivation.parameter >= 0) probe.parameters_.emplace_back(adopt(id), derivation.parameter);
    for (int32_t at = derivation.first; at < derivation.first + derivation.count; ++at) {
      if (!positions.insert(at).second) continue;
      for (const View& input : program.instructions[at].inputs) adopt(input.buffer);
    }
  }
  for (const int32_t at : positions) {
    Instruction& launch = probe.slice_.instructions.emplace_back(program.instructions[at]);
    for (View& input : launch.inputs) input.buffer = adopt(input.buffer);
    for (View& output : launch.outputs) output.buffer = adopt(output.buffer);
  }

  probe.expected_ = probe.Evaluate(parameters);
  return probe.expected_.valid() ? std::optional(std::move(probe)) : std::nullopt;
}

HostTensor Probe::Evaluate(absl::Span<const Datum> parameters) const {
  std::vector<HostTensor> storage(slice_.buffers.size());
  for (const auto& [buffer, parameter] : parameters_) {
    const auto* tensor = std::get_if<HostTensor>(&parameters[parameter]);
    if (tensor == nullptr) return {};
    storage[buffer] = *tensor;
  }
  for (size_t id = 0; id < storage.size(); ++id) {
    const BufferSpec& buffer = slice_.buffers[id];
    if (storage[id].valid()) continue;
    const auto* constant = std::get_if<HostTensor>(&buffer.constant);
    storage[id] = constant != nullptr ? *constant : HostTensor(buffer.dtype, buffer.shape);
  }
  const auto storage_of = [&](BufferId id) -> const HostTensor& { return storage[id]; };
  for (const Instruction& launch : slice_.instructions) {
    if (!RunOnHost(launch, storage_of).ok()) return {};
  }
  return ReadView(result_, storage[result_.buffer]).value_or(HostTensor());
}

}  // namespace berth
