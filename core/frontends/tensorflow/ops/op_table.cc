#include "core/frontends/tensorflow/ops/op_table.h"

#include <utility>

#include "absl/log/check.h"

namespace berth {

OpDefinition& OpDefinition::MixesPrecision() {
  mixes_precision = true;
  return *this;
}

OpDefinition& OpDefinition::Outputs(std::string_view arguments) {
  outputs = arguments;
  return *this;
}

OpDefinition& OpDefinition::Updates(std::initializer_list<int> variable_inputs) {
  for (const int input : variable_inputs) updated_inputs |= 1U << input;
  return Stateful();
}

OpDefinition& OpDefinition::ForwardsVariable() {
  forwards_variable = true;
  return *this;
}

OpDefinition& OpDefinition::Stateful() {
  stateful = true;
  return *this;
}

OpDefinition& OpDefinition::ReadsDataset() {
  reads_dataset = true;
  return Stateful();
}

OpDefinition& OpDefinition::Blocking() {
  blocking = true;
  return Stateful();
}

OpDefinition& OpTable::Add(std::string name, int inputs, Lowering lower) {
  const auto [entry, added] = ops_.try_emplace(name);
  CHECK(added) << name << " is defined twice";
  OpDefinition& op = entry->second;
  op.name = std::move(name);
  op.inputs = inputs;
  op.lower = std::move(lower);
  return op;
}

const OpDefinition* OpTable::Find(std::string_view op) const {
  const auto found = ops_.find(op);
  return found == ops_.end() ? nullptr : &found->second;
}

std::vector<std::string> OpTable::Names() const {
  std::vector<std::string> names;
  names.reserve(ops_.size());
  for (const auto& [name, op] : ops_) names.push_back(name);
  return names;
}

}  // namespace berth
