#include "core/compiler/dataflow.h"

#include <algorithm>

namespace berth {

Dataflow::Dataflow(const Module& module)
    : module_(module),
      facts_(module.values.size()),
      regions_(module.operations.size()),
      ends_(module.operations.size(), -1),
      exits_(module.operations.size(), -1) {
  FindRegions();
  FindUses();
  FindReplacements();
  ExtendThroughOtherNames();
}

void Dataflow::FindRegions() {
  int region = -1;
  for (int at = 0; at < std::ssize(regions_); ++at) {
    const Operation& operation = module_.operations[at];
    regions_[at] = region;
    if (operation.OpensRegion()) region = at;
    if (operation.Is<BreakUnless>()) exits_[region] = at;
    if (!operation.ClosesRegion()) continue;
    ends_[region] = at;
    region = regions_[region];
  }
}

void Dataflow::FindUses() {
  std::vector<int> loops;
  const int count = static_cast<int>(regions_.size());
  for (int at = 0; at < count; ++at) {
    const Operation& operation = module_.operations[at];
    const auto* box = std::get_if<Box>(&operation.kind);
    for (const Access& operand : operation.operands) {
      Facts& facts = facts_[operand.value];
      ++facts.uses;
      facts.is_boxed |= box != nullptr && !box->to_host;
      const auto outermost = std::ranges::upper_bound(loops, facts.definition);
      facts.end = std::max(facts.end, outermost == loops.end() ? at : ends_[*outermost]);
    }
    for (int i = 0; i < std::ssize(operation.results); ++i) {
      facts_[operation.results[i].value] = {.definition = at, .index = i, .end = at};
    }
    if (operation.Is<Loop>()) loops.push_back(at);
    if (operation.Is<EndLoop>()) loops.pop_back();
  }
  for (const ValueId result : module_.results) {
    ++facts_[result].uses;
    facts_[result].end = count;
  }
}

void Dataflow::FindReplacements() {
  std::vector<ValueId> current(module_.variables.size(), -1);
  for (int at = 0; at < std::ssize(regions_); ++at) {
    const Operation& operation = module_.operations[at];
    if (operation.Is<VariableRead>() || operation.Is<VariableWrite>()) {
      const bool writes = operation.Is<VariableWrite>();
      const ValueId value = (writes ? operation.operands : operation.results)[0].value;
      const ValueId old = std::exchange(current[operation.variable], value);
      if (facts_[value].variable < 0) facts_[value].variable = operation.variable;
      if (writes && old >= 0) Replace(old, value);
    } else if (operation.ClosesRegion()) {
      const std::vector<Access>& arguments = module_.operations[regions_[at]].results;
      for (size_t i = 0; i < arguments.size(); ++i) {
        Replace(arguments[i].value, operation.operands[i].value);
      }
    }
  }
}

void Dataflow::Replace(ValueId old, ValueId next) {
  if (old == next || facts_[next].replaces >= 0) return;
  facts_[next].replaces = old;
  facts_[old].replaced_by = next;
}

void Dataflow::ExtendThroughOtherNames() {
  for (int at = static_cast<int>(regions_.size()); at-- > 0;) {
    const Operation& operation = module_.operations[at];
    if (!operation.ClosesRegion() && !operation.Is<Reinterpretation>()) continue;
    const int opening = regions_[at];
    const size_t finals = operation.Is<EndIf>() ? module_.operations[opening].results.size() : 0;
    for (size_t i = finals; i < operation.results.size(); ++i) {
      const Access& source = operation.Is<EndLoop>()
                                 ? module_.operations[exits_[opening]].operands[i + 1]
                                 : operation.operands[i];
      Facts& facts = facts_[source.value];
      // An exported argument is that of the last iteration, which has no body.
      if (operation.Is<EndLoop>() && facts.definition == opening) continue;
      facts.end = std::max(facts.end, facts_[operation.results[i].value].end);
    }
  }
}

bool Dataflow::IsSoleUse(const Access& access, int position) const {
  const Facts& facts = facts_[access.value];
  return facts.uses == 1 && facts.definition >= 0 && module_.IsWhole(access) &&
         regions_[facts.definition] == regions_[position];
}

void Dataflow::ForEachSource(ValueId value, absl::FunctionRef<void(const Access&)> visit) const {
  const Operation* operation = DefinitionOf(value);
  if (operation == nullptr) return;
  const int at = facts_[value].definition;
  const int index = facts_[value].index;
  const std::vector<Operation>& operations = module_.operations;
  if (operation->OpensRegion()) {
    visit(operation->operands[index + (operation->Is<If>() ? 1 : 0)]);
    visit(operations[ends_[at]].operands[index]);
  } else if (operation->Is<EndIf>()) {
    const std::vector<Access>& arguments = operations[regions_[at]].results;
    visit(index < std::ssize(arguments) ? arguments[index] : operation->operands[index]);
  } else if (operation->Is<EndLoop>()) {
    visit(operations[exits_[regions_[at]]].operands[index + 1]);
  } else if (const auto* choice = std::get_if<Choice>(&operation->kind)) {
    size_t next = 0;
    for (const std::vector<bool>& expected : choice->expected) {
      next += expected.size();
      visit(operation->operands[next++]);
    }
  } else {
    std::ranges::for_each(operation->operands, visit);
  }
}

}  // namespace berth
