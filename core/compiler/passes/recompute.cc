#include <algorithm>
#include <optional>
#include <set>

#include "core/compiler/passes/passes.h"

namespace berth {
namespace {

// Smaller values are not worth dropping, and may live on for the sake of larger ones.
constexpr int64_t kLeastDroppedBytes = 16 << 10;
constexpr int kLongestChain = 24;
constexpr int kDeepestRepeat = 256;
constexpr double kMultipliesPerByte = 8;
constexpr int64_t kSearchStepsPerOperation = 4000;

// Roughly its time, as that of moving so many bytes.
double CostOf(const Operation& operation) {
  if (!operation.IsArithmetic()) return 0;
  double bytes = 0;
  for (const auto* accesses : {&operation.operands, &operation.results}) {
    for (const Access& access : *accesses) {
      double distinct = SizeOf(access.layout.dtype);
      for (int axis = 0; axis < access.layout.rank(); ++axis) {
        if (access.layout.strides[axis] != 0)
          distinct *= static_cast<double>(access.layout.shape[axis]);
      }
      bytes += distinct;
    }
  }
  const Layout& result = operation.results[0].layout;
  double multiplies = 0;
  if (operation.Launches<MatMul>() != nullptr) {
    multiplies = static_cast<double>(result.elements()) *
                 static_cast<double>(operation.operands[0].layout.shape.back());
  } else if (const auto* convolution = operation.Launches<Convolution>()) {
    const bool is_forward = convolution->kind == Convolution::Kind::kForward;
    const bool makes_filter = convolution->kind == Convolution::Kind::kFilterGradient;
    const Layout& y = is_forward ? result : operation.operands[makes_filter ? 1 : 0].layout;
    const Layout& w = makes_filter ? result : operation.operands[1].layout;
    multiplies = static_cast<double>(y.elements()) * static_cast<double>(w.elements()) /
                 static_cast<double>(w.shape.back());
  }
  return bytes + multiplies / kMultipliesPerByte;
}

// Goes through the operations as a run would. Where the live values pass the budget, it drops those
// that are cheap to make again, large, and not needed for long, and repeats their operations then.
// A region counts as one operation, and nothing in it is repeated.
class Recomputer {
 public:
  Recomputer(Module& module, int64_t budget)
      : module_(module),
        old_(std::exchange(module.operations, {})),
        budget_(budget),
        values_(module.values.size()),
        steps_left_(kSearchStepsPerOperation * std::ssize(old_)) {
    for (int at = 0, depth = 0, start = 0; at < std::ssize(old_); ++at) {
      const Operation& operation = old_[at];
      if (depth == 0) start = at;
      depth += operation.OpensRegion() ? 1 : operation.ClosesRegion() ? -1 : 0;
      const bool is_repeatable = depth == 0 && operation.IsArithmetic();
      const bool shares = operation.Is<VariableRead>() || operation.Is<Reinterpretation>();
      for (const Access& operand : operation.operands) {
        State& state = values_[operand.value];
        state.uses.push_back(start);
        if (operation.Is<Reinterpretation>() || operation.Is<Box>()) state.definition = -1;
        if (operation.Is<Box>() && !std::get<Box>(operation.kind).to_host)
          state.uses.push_back(INT32_MAX);
      }
      for (const Access& result : operation.results) {
        const ValueSpec& value = module.values[result.value];
        values_[result.value].definition = is_repeatable ? at : -1;
        values_[result.value].bytes =
            depth > 0 || shares || value.is_box || value.on_host ? 0 : value.bytes();
      }
      total_cost_ += CostOf(operation);
    }
    for (ValueId id = 0; id < std::ssize(values_); ++id) {
      std::ranges::sort(values_[id].uses);
      values_[id].name = id;
    }
  }

  Recomputation Run() && {
    for (int depth = 0; now_ < std::ssize(old_);) {
      int end = now_;
      do {
        depth += old_[end].OpensRegion() ? 1 : old_[end].ClosesRegion() ? -1 : 0;
        ++end;
      } while (depth > 0);
      Emit(absl::MakeConstSpan(old_).subspan(now_, end - now_), /*is_repeat=*/false);
      now_ = end;
    }
    return {.bytes = dropped_bytes_,
            .extra_work = extra_cost_ / std::max(total_cost_, 1.0),
            .meets_budget = meets_budget_};
  }

 private:
  struct State {
    std::vector<int> uses;
    int definition = -1;  // If that can be repeated.
    int64_t bytes = 0;
    ValueId name = -1;     // Of its latest copy.
    bool is_gone = false;  // Dropped, or past its last use.
    int holds = 0;
    int height = 0;  // A bound on the chain of dropped values that are made from it.
  };

  int NextUse(ValueId id, int from) const {
    const auto next = std::ranges::lower_bound(values_[id].uses, from);
    return next == values_[id].uses.end() ? -1 : *next;
  }

  bool IsLarge(ValueId id) const { return module_.values[id].bytes() >= kLeastDroppedBytes; }

  // Of making the value again at `then`, with all that will be gone by that time.
  // `chain` gains the values that would be made.
  std::optional<double> CostAt(ValueId id, int then, std::vector<ValueId>& chain) {
    chain.push_back(id);
    if (values_[id].definition < 0 || chain.size() > kLongestChain || --steps_left_ < 0)
      return std::nullopt;
    const Operation& operation = old_[values_[id].definition];
    double cost = CostOf(operation);
    for (const Access& operand : operation.operands) {
      const bool lasts = NextUse(operand.value, then) >= 0;
      if (!IsLarge(operand.value) || module_.values[operand.value].constant ||
          (lasts && !values_[operand.value].is_gone))
        continue;
      const std::optional<double> more = CostAt(operand.value, then, chain);
      if (!more) return std::nullopt;
      cost += *more;
    }
    return cost;
  }

  void MakeRoom(int64_t bytes) {
    while (live_bytes_ + bytes > budget_ && steps_left_ > 0 && extra_cost_ < total_cost_) {
      ValueId best = -1;
      double least = 0;
      std::vector<ValueId> chain;
      for (const ValueId id : live_) {
        --steps_left_;
        const int then = NextUse(id, now_);
        if (values_[id].holds > 0 || then <= now_ || values_[id].height > kDeepestRepeat) continue;
        chain.clear();
        const std::optional<double> cost = CostAt(id, then, chain);
        if (!cost) continue;
        const double price =
            *cost * (1 + DependantsOf(id)) / static_cast<double>(values_[id].bytes) / (then - now_);
        if (best < 0 || price < least) std::tie(best, least) = std::pair(id, price);
      }
      if (best < 0) return;
      chain.clear();
      CostAt(best, NextUse(best, now_), chain);
      const int height = values_[best].height + static_cast<int>(chain.size());
      for (const ValueId link : chain) {
        if (values_[link].definition < 0) continue;
        for (const Access& operand : old_[values_[link].definition].operands) {
          values_[operand.value].height = std::max(values_[operand.value].height, height);
        }
      }
      dropped_bytes_ += values_[best].bytes;
      Drop(best);
    }
  }

  // How many dropped values, that are still needed, are made straight from this one.
  int DependantsOf(ValueId id) const {
    int count = 0;
    for (const int use : values_[id].uses) {
      if (use >= now_) break;
      for (const Access& result : old_[use].results) {
        count += values_[result.value].is_gone && NextUse(result.value, now_) >= 0 ? 1 : 0;
      }
    }
    return count;
  }

  void Drop(ValueId id) {
    if (live_.erase(id) == 0) return;
    live_bytes_ -= values_[id].bytes;
    values_[id].is_gone = values_[id].definition >= 0;
  }

  void Emit(absl::Span<const Operation> operations, bool is_repeat) {
    std::vector<ValueId> held;
    int64_t bytes = 0;
    for (const Operation& operation : operations) {
      for (const Access& operand : operation.operands)
        ++values_[held.emplace_back(operand.value)].holds;
      for (const Access& result : operation.results) bytes += values_[result.value].bytes;
    }
    for (const ValueId id : held) {
      if (values_[id].is_gone) Emit({&old_[values_[id].definition], 1}, /*is_repeat=*/true);
    }
    MakeRoom(bytes);
    meets_budget_ &= live_bytes_ + bytes <= budget_;
    for (Operation operation : operations) {
      for (Access& operand : operation.operands) operand.value = values_[operand.value].name;
      for (Access& result : operation.results) {
        const ValueId id = result.value;
        State& state = values_[id];
        if (is_repeat) result.value = module_.AddValue(ValueSpec(module_.values[id]));
        if (is_repeat && !state.is_gone) continue;
        state.name = result.value;
        state.is_gone = false;
        if (state.bytes >= kLeastDroppedBytes && live_.insert(id).second)
          live_bytes_ += state.bytes;
        ++values_[held.emplace_back(id)].holds;
      }
      if (is_repeat) extra_cost_ += CostOf(operation);
      module_.operations.push_back(std::move(operation));
    }
    for (const ValueId id : held) {
      if (--values_[id].holds == 0 && NextUse(id, now_ + 1) < 0) Drop(id);
    }
  }

  Module& module_;
  const std::vector<Operation> old_;
  const int64_t budget_;
  std::vector<State> values_;
  std::set<ValueId> live_;  // The large ones.
  int64_t live_bytes_ = 0;
  int now_ = 0;
  int64_t steps_left_;
  int64_t dropped_bytes_ = 0;
  double total_cost_ = 0;
  double extra_cost_ = 0;
  bool meets_budget_ = true;
};

}  // namespace

Recomputation Recompute(Module& module, int64_t budget_bytes) {
  const Recomputation done = Recomputer(module, budget_bytes).Run();
  RemoveDeadCode(module);
  return done;
}

}  // namespace berth
