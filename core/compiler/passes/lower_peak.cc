#include <algorithm>
#include <numeric>

#include "core/compiler/dataflow.h"
#include "core/compiler/passes/passes.h"

namespace berth {
namespace {

// For less than this, an operation is better left beside the others that use its operands.
constexpr int64_t kLeastSavedBytes = 32 << 10;

// Each of the two sweeps gives every operation a *place*: the position of the one that it is to
// stand beside, which is its own if it stays. Neither has more bytes live where an operation
// passes.
class Mover {
 public:
  explicit Mover(Module& module)
      : module_(module), dataflow_(module), places_(module.operations.size()) {}

  // Moves arithmetic as early as it can go if it ends more memory than it begins, and scalars and
  // effects on variables always.
  void Hasten() && {
    defined_.assign(module_.values.size(), -1);
    used_ = defined_;
    touched_.assign(module_.variables.size(), -1);
    written_ = touched_;
    for (int at = 0; at < std::ssize(places_); ++at) {
      const Operation& operation = module_.operations[at];
      const int place = places_[at] = EarlyPlace(operation, at);
      NoteFence(operation, at);
      for (const Access& result : operation.results) defined_[result.value] = place;
      for (const Access& operand : operation.operands) {
        used_[operand.value] = std::max(used_[operand.value], place);
        Touch(dataflow_[operand.value].variable, place);
      }
      Touch(operation.variable, place);
      if (operation.Is<VariableWrite>()) written_[operation.variable] = place;
    }
    Reorder();
  }

  // Moves arithmetic as late as it can go if it begins more memory than it ends.
  void Delay() && {
    control_ = barrier_ = static_cast<int>(places_.size());
    used_.assign(module_.values.size(), control_);
    written_.assign(module_.variables.size(), control_);
    for (int at = control_; at-- > 0;) {
      const Operation& operation = module_.operations[at];
      const int place = places_[at] = operation.IsArithmetic() ? LatePlace(operation, at) : at;
      NoteFence(operation, at);
      for (const Access& operand : operation.operands) {
        used_[operand.value] = std::min(used_[operand.value], place);
      }
      if (operation.Is<VariableWrite>()) written_[operation.variable] = at;
    }
    Reorder();
  }

 private:
  void NoteFence(const Operation& operation, int at) {
    if (operation.IsControl()) control_ = at;
    if (operation.IsBarrier()) barrier_ = at;
  }

  void Touch(int32_t variable, int place) {
    if (variable >= 0) touched_[variable] = std::max(touched_[variable], place);
  }

  // What the value takes for as long as it lives. One in a variable or a loop's argument takes no
  // more than the one before it.
  int64_t BytesOf(ValueId value) const {
    const Dataflow::Facts& facts = dataflow_[value];
    const bool is_free = facts.definition < 0 || facts.variable >= 0 || facts.replaces >= 0 ||
                         facts.replaced_by >= 0;
    return is_free ? 0 : module_.values[value].bytes();
  }

  // Whether its memory is free as soon as it is not needed.
  bool IsTemporary(ValueId value) const {
    const Operation* definition = dataflow_.DefinitionOf(value);
    return definition != nullptr && !definition->Is<Unbox>() && !dataflow_[value].is_boxed;
  }

  static absl::InlinedVector<ValueId, 8> DistinctOperands(const Operation& operation) {
    absl::InlinedVector<ValueId, 8> values;
    for (const Access& operand : operation.operands) values.push_back(operand.value);
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
  }

  int EarlyPlace(const Operation& operation, int at) const {
    if (operation.Is<VariableRead>()) return std::max(barrier_, written_[operation.variable]);
    if (operation.Is<VariableWrite>()) {
      return std::max(
          {barrier_, touched_[operation.variable], defined_[operation.operands[0].value]});
    }
    if (!operation.IsArithmetic()) return at;
    int place = control_;
    int64_t saved_bytes = 0;
    for (const ValueId value : DistinctOperands(operation)) {
      place = std::max(place, defined_[value]);
      if (dataflow_[value].end != at || !IsTemporary(value)) continue;
      saved_bytes += BytesOf(value);
      place = std::max(place, used_[value]);
    }
    for (const Access& result : operation.results) {
      const Dataflow::Facts& facts = dataflow_[result.value];
      saved_bytes -= BytesOf(result.value);
      if (facts.replaces >= 0) place = std::max(place, used_[facts.replaces]);
      if (facts.variable >= 0) place = std::max({place, barrier_, touched_[facts.variable]});
    }
    return saved_bytes >= kLeastSavedBytes || IsAboutScalars(operation) ? place : at;
  }

  // Such as an optimizer's rate for this step, which must not hold back the updates that use it.
  bool IsAboutScalars(const Operation& operation) const {
    return operation.Launches<Map>() != nullptr && operation.results[0].layout.elements() == 1 &&
           std::ranges::all_of(operation.results, [&](const Access& result) {
             return !module_.values[result.value].on_host && BytesOf(result.value) > 0;
           });
  }

  int LatePlace(const Operation& operation, int at) const {
    int place = control_;
    int64_t saved_bytes = 0;
    for (const Access& result : operation.results) {
      place = std::min(place, used_[result.value]);
      if (dataflow_[result.value].variable >= 0) {
        // Only past the last barrier before its write can it go straight into the variable.
        if (used_[result.value] < barrier_) return at;
        const int64_t bytes = module_.values[result.value].bytes();
        saved_bytes += bytes + std::min(bytes, kLeastSavedBytes);
      }
      if (IsTemporary(result.value)) saved_bytes += BytesOf(result.value);
    }
    const absl::InlinedVector<ValueId, 8> operands = DistinctOperands(operation);
    for (const ValueId value : operands) {
      const Dataflow::Facts& facts = dataflow_[value];
      if (facts.variable >= 0) place = std::min({place, barrier_, written_[facts.variable]});
      if (facts.replaced_by >= 0 && dataflow_[facts.replaced_by].definition > at) {
        place = std::min(place, places_[dataflow_[facts.replaced_by].definition]);
      }
    }
    for (const ValueId value : operands) {
      const int end = dataflow_[value].end;
      if (end == at || (end < std::ssize(places_) && places_[end] < place)) {
        saved_bytes -= BytesOf(value);
      }
    }
    return saved_bytes >= kLeastSavedBytes ? place : at;
  }

  void Reorder() {
    if (std::ranges::is_sorted(places_)) return;
    std::vector<int> order(places_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [this](int at) { return places_[at]; });
    std::vector<Operation> old = std::exchange(module_.operations, {});
    module_.operations.reserve(old.size());
    for (const int at : order) module_.operations.push_back(std::move(old[at]));
  }

  Module& module_;
  const Dataflow dataflow_;
  std::vector<int> places_;

  // The nearest places, among the operations that the sweep has passed.
  int control_ = -1;
  int barrier_ = -1;
  std::vector<int> defined_;  // By value.
  std::vector<int> used_;
  std::vector<int> written_;  // By variable.
  std::vector<int> touched_;  // By an effect, or by a use of one of its values.
};

}  // namespace

void LowerPeak(Module& module) {
  Mover(module).Hasten();
  Mover(module).Delay();
}

}  // namespace berth
