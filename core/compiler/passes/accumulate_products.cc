#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {

void AccumulateProducts(Module& module) {
  const Dataflow dataflow(module);
  std::vector<bool> removed(module.operations.size());
  std::vector<int> last_use(module.values.size(), -1);  // So far.
  for (int at = 0; at < std::ssize(removed); ++at) {
    const Operation& addition = module.operations[at];
    for (int side = 0; side < 2 && IsAddition(addition) && !removed[at]; ++side) {
      const Access& total = addition.operands[side];
      const Access& addend = addition.operands[1 - side];
      const Access& sum = addition.results[0];
      const Operation* carrier = dataflow.DefinitionOf(total.value);
      if (carrier == nullptr || !carrier->Is<Loop>() ||
          dataflow[sum.value].replaces != total.value || !module.IsWhole(total) ||
          !module.IsWhole(sum) || !dataflow.IsSoleUse(addend, at) ||
          module.values[addend.value].on_host || module.values[total.value].on_host) {
        continue;
      }
      const int from = dataflow[addend.value].definition;
      Operation& product = module.operations[from];
      // With another use from there on, the product would need a copy of the total.
      if (!IsPlainProduct(product) || last_use[total.value] >= from ||
          dataflow[total.value].end != at) {
        continue;
      }
      Accumulate(product, total.value);
      product.results[0].value = sum.value;
      removed[at] = true;
    }
    for (const Access& operand : addition.operands) last_use[operand.value] = at;
  }
  RemoveOperations(module, removed);
}

}  // namespace berth
