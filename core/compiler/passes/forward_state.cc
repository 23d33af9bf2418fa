#include <algorithm>
#include <numeric>

#include "core/compiler/passes/passes.h"
#include "core/compiler/passes/rewriting.h"

namespace berth {
namespace {

class StateForwarder {
 public:
  explicit StateForwarder(Module& module)
      : module_(module), names_(module.values.size()), is_computed_(module.values.size()) {
    std::iota(names_.begin(), names_.end(), 0);
  }

  void Run() {
    std::vector<Operation> operations = std::exchange(module_.operations, {});
    module_.operations.reserve(operations.size());
    for (Operation& operation : operations) {
      for (Access& operand : operation.operands) operand.value = names_[operand.value];
      if (operation.Is<VariableWrite>()) {
        PutOff(std::move(operation));
      } else if (!operation.Is<VariableRead>() || !Forward(operation)) {
        Append(std::move(operation));
      }
    }
    Flush();
  }

 private:
  // What is known of a variable since the last place where another step or path could change it.
  struct Knowledge {
    ValueId value = -1;
    int64_t written_in = -1;  // The number of the flush that has its last write.
  };

  // Whether the read is not needed.
  bool Forward(const Operation& read) {
    Knowledge& known = known_[read.variable];
    if (known.value >= 0) {
      names_[read.results[0].value] = known.value;
      return true;
    }
    if (known.written_in == flushes_) Flush();
    known.value = read.results[0].value;
    return false;
  }

  void PutOff(Operation write) {
    Knowledge& known = known_[write.variable];
    const Access& value = write.operands[0];
    const bool is_whole = module_.IsWhole(value);
    if (is_whole && value.value == known.value) return;
    if (known.written_in == flushes_) Flush();
    // Any other value would have to be kept beside the variable.
    known = {is_whole && is_computed_[value.value] ? value.value : -1, flushes_};
    writes_.push_back(std::move(write));
  }

  void Append(Operation operation) {
    // Writes that came after a download would make the step wait for the device a second time.
    const auto* box = std::get_if<Box>(&operation.kind);
    if (operation.IsBarrier() || (box != nullptr && box->to_host)) Flush();
    if (operation.IsControl() || operation.SharesVariables()) {
      known_ = {};
    } else if (operation.Is<FillVariable>() || operation.Is<BindVariable>()) {
      known_.erase(operation.variable);
    }
    for (const Access& result : operation.results) {
      is_computed_[result.value] = operation.IsArithmetic();
    }
    module_.operations.push_back(std::move(operation));
  }

  void Flush() {
    std::ranges::move(writes_, std::back_inserter(module_.operations));
    writes_.clear();
    ++flushes_;
  }

  Module& module_;
  std::vector<ValueId> names_;
  std::vector<bool> is_computed_;
  absl::flat_hash_map<int32_t, Knowledge> known_;
  std::vector<Operation> writes_;  // To distinct variables.
  int64_t flushes_ = 0;
};

}  // namespace

void ForwardState(Module& module) {
  if (!module.variables.empty()) StateForwarder(module).Run();
}

}  // namespace berth
