#include "core/compiler/buffers/destinations.h"

#include <algorithm>

namespace berth {
namespace {

class DestinationFinder {
 public:
  DestinationFinder(const Module& module, const Dataflow& dataflow)
      : module_(module),
        dataflow_(dataflow),
        destinations_(module.values.size()),
        last_effects_(module.variables.size(), -1) {}

  std::vector<Destination> Run() && {
    for (int at = 0; at < std::ssize(module_.operations); ++at) {
      const Operation& operation = module_.operations[at];
      for (int i = 0; i < std::ssize(operation.operands); ++i) {
        const ValueId value = operation.Is<Choice>() ? BranchValue(at, i) : StraightValue(at, i);
        if (value >= 0 && destinations_[value].at < 0) destinations_[value] = {at, i};
      }
      if (operation.IsBarrier()) last_barrier_ = at;
      if (operation.variable >= 0) last_effects_[operation.variable] = at;
    }
    return std::move(destinations_);
  }

 private:
  // The value of operand `i` if it can go early to where the operation copies it, else -1.
  ValueId StraightValue(int at, int i) const {
    const Operation& operation = module_.operations[at];
    const Access& operand = operation.operands[i];
    const Dataflow::Facts& facts = dataflow_[operand.value];
    const int region = dataflow_.RegionOf(at);
    bool is_safe = false;
    if (operation.Is<VariableWrite>()) {
      is_safe = facts.definition > std::max(last_barrier_, last_effects_[operation.variable]);
    } else if (operation.ClosesRegion()) {
      is_safe = i < std::ssize(module_.operations[region].results) && !facts.is_boxed &&
                facts.definition > region && dataflow_.RegionOf(facts.definition) == region;
    } else if (operation.Is<Concatenation>()) {
      is_safe = dataflow_.IsSoleUse(operand, at);
    } else if (operation.Is<SliceUpdate>()) {  // The base must be copied before the update.
      is_safe = i == 0 && dataflow_.IsSoleUse(operand, at) &&
                module_.values[operation.operands[1].value].constant;
    }
    return is_safe && module_.IsWhole(operand) ? operand.value : -1;
  }

  // The same for a Choice between the two outcomes of one condition. Its candidate must be computed
  // in an If on that outcome, so that only one of the two is ever written.
  ValueId BranchValue(int at, int i) const {
    const Operation& operation = module_.operations[at];
    const std::vector<std::vector<bool>>& expected = std::get<Choice>(operation.kind).expected;
    const std::vector<Access>& operands = operation.operands;
    if (i % 2 == 0 || expected.size() != 2 || expected[0].size() != 1 || expected[1].size() != 1 ||
        expected[0][0] == expected[1][0] || operands[0] != operands[2]) {
      return -1;
    }
    const Dataflow::Facts& exported = dataflow_[operands[i].value];
    const Operation* end = dataflow_.DefinitionOf(operands[i].value);
    if (end == nullptr || !end->Is<EndIf>() || exported.uses != 1 ||
        !module_.IsWhole(operands[i])) {
      return -1;
    }
    const int opening = dataflow_.RegionOf(exported.definition);
    const Operation& branch = module_.operations[opening];
    const Access& inner = end->operands[exported.index];
    const bool is_safe = branch.results.empty() && branch.operands[0] == operands[0] &&
                         std::get<If>(branch.kind).expected == expected[i / 2][0] &&
                         dataflow_.RegionOf(opening) == dataflow_.RegionOf(at) &&
                         dataflow_.IsSoleUse(inner, exported.definition);
    return is_safe ? inner.value : -1;
  }

  const Module& module_;
  const Dataflow& dataflow_;
  std::vector<Destination> destinations_;
  std::vector<int> last_effects_;  // By variable.
  int last_barrier_ = -1;
};

}  // namespace

std::vector<Destination> FindDestinations(const Module& module, const Dataflow& dataflow) {
  return DestinationFinder(module, dataflow).Run();
}

}  // namespace berth
