#include <algorithm>

#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

bool HasEffect(const Operation& operation) {
  if (const auto* host = std::get_if<HostInstruction>(&operation.kind)) return !host->pure;
  return operation.Launches<CheckRange>() != nullptr ||
         (operation.variable >= 0 && !operation.Is<VariableRead>());
}

class Liveness {
 public:
  explicit Liveness(const Module& module)
      : module_(module),
        dataflow_(module),
        is_dead_(module.operations.size(), true),
        is_needed_(module.values.size()) {
    for (const ValueId result : module.results) Need(result);
    std::vector<int> quiet_loops;  // The open ones, innermost last, that have read no variable.
    for (int at = 0; at < std::ssize(is_dead_); ++at) {
      const Operation& operation = module.operations[at];
      if (HasEffect(operation)) Keep(at);
      if (operation.Is<Loop>()) quiet_loops.push_back(at);
      if (operation.Is<EndLoop>() && !quiet_loops.empty()) quiet_loops.pop_back();
      // A loop that reads a variable may be waiting for another step to change it.
      if (!operation.Is<VariableRead>()) continue;
      for (const int loop : std::exchange(quiet_loops, {})) Keep(loop);
    }
    while (!pending_.empty()) {
      const ValueId value = pending_.back();
      pending_.pop_back();
      Keep(dataflow_[value].definition);
      dataflow_.ForEachSource(value, [this](const Access& source) { Need(source.value); });
    }
  }

  const std::vector<bool>& is_dead() const { return is_dead_; }

  // Takes from the region that opens at `at` what it need not carry or export.
  void Prune(std::vector<Operation>& operations, int at) const {
    Operation& opening = operations[at];
    Operation& closing = operations[dataflow_.EndOf(at)];
    const std::vector<bool> carried = Needed(opening.results);
    std::vector<bool> given = Needed(closing.results);
    Filter(opening.results, 0, carried);
    if (opening.Is<Loop>()) {
      Filter(opening.operands, 0, carried);
      Filter(closing.operands, 0, carried);
      Filter(operations[dataflow_.ExitOf(at)].operands, 1, given);
    } else {
      std::copy(carried.begin(), carried.end(), given.begin());
      Filter(opening.operands, 1, carried);
      Filter(closing.operands, 0, given);
    }
    Filter(closing.results, 0, given);
  }

 private:
  void Need(ValueId value) {
    if (is_needed_[value]) return;
    is_needed_[value] = true;
    pending_.push_back(value);
  }

  // Keeps the regions around it too. What a region passes on is needed value by value.
  void Keep(int at) {
    for (; at >= 0 && is_dead_[at]; at = dataflow_.RegionOf(at)) {
      const Operation& operation = module_.operations[at];
      if (operation.ClosesRegion()) continue;
      is_dead_[at] = false;
      if (!operation.OpensRegion()) {
        for (const Access& operand : operation.operands) Need(operand.value);
        continue;
      }
      const int test = operation.Is<Loop>() ? dataflow_.ExitOf(at) : at;
      is_dead_[test] = is_dead_[dataflow_.EndOf(at)] = false;
      Need(module_.operations[test].operands[0].value);
    }
  }

  std::vector<bool> Needed(const std::vector<Access>& results) const {
    std::vector<bool> flags;
    flags.reserve(results.size());
    for (const Access& result : results) flags.push_back(is_needed_[result.value]);
    return flags;
  }

  static void Filter(std::vector<Access>& list, size_t first, const std::vector<bool>& kept) {
    size_t count = first;
    for (size_t i = first; i < list.size(); ++i) {
      if (kept[i - first]) std::swap(list[count++], list[i]);
    }
    list.resize(count);
  }

  const Module& module_;
  const Dataflow dataflow_;
  std::vector<bool> is_dead_;
  std::vector<bool> is_needed_;
  std::vector<ValueId> pending_;
};

}  // namespace

void RemoveDeadCode(Module& module) {
  const Liveness liveness(module);
  for (int at = 0; at < std::ssize(module.operations); ++at) {
    if (module.operations[at].OpensRegion()) liveness.Prune(module.operations, at);
  }
  RemoveOperations(module, liveness.is_dead());
}

}  // namespace berth
