#include "core/ir/builder/probe.h"

#include <set>

#include "absl/container/flat_hash_map.h"
#include "core/ir/interpreter.h"

namespace berth {

std::optional<Probe> Probe::Of(const Access& access, const Module& module,
                               absl::FunctionRef<Derivation(ValueId)> derivation_of,
                               absl::Span<const Datum> parameters) {
  Probe probe;
  Module& slice = probe.slice_;
  absl::flat_hash_map<ValueId, ValueId> renamed;
  std::vector<ValueId> pending;
  const auto adopt = [&](ValueId id) {
    const auto [entry, added] = renamed.try_emplace(id, slice.values.size());
    if (added) {
      slice.AddValue(module.values[id]);
      pending.push_back(id);
    }
    return entry->second;
  };
  probe.result_ = access;
  slice.results = {adopt(access.value)};

  std::set<int32_t> positions;
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    const Derivation derivation = derivation_of(id);
    if (derivation.parameter >= 0) {
      slice.parameters.push_back(adopt(id));
      probe.parameters_.push_back(derivation.parameter);
    }
    if (derivation.position < 0 || !positions.insert(derivation.position).second) continue;
    for (const Access& operand : module.operations[derivation.position].operands) {
      adopt(operand.value);
    }
  }
  for (const int32_t at : positions) {
    Operation& operation = slice.operations.emplace_back(module.operations[at]);
    for (Access& operand : operation.operands) operand.value = adopt(operand.value);
    for (Access& result : operation.results) result.value = adopt(result.value);
  }
  probe.expected_ = probe.Measure(parameters);
  return probe.expected_.valid() ? std::optional(std::move(probe)) : std::nullopt;
}

HostTensor Probe::Measure(absl::Span<const Datum> parameters) const {
  std::vector<Datum> own;
  own.reserve(parameters_.size());
  for (const int32_t parameter : parameters_) own.push_back(parameters[parameter]);
  const absl::StatusOr<std::vector<Datum>> results = Interpret(slice_, std::move(own));
  if (!results.ok()) return {};
  return ReadAccess(result_, std::get<HostTensor>(results->front())).value_or(HostTensor());
}

}  // namespace berth
