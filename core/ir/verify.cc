#include "core/ir/verify.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/ir/operand_rules.h"

namespace berth {
namespace {

bool HoldsNumbers(const Access& access) { return IsNumeric(PartType(access.layout.dtype)); }

using AccessList = absl::Span<const Access>;

class ModuleVerifier {
 public:
  explicit ModuleVerifier(const Module& module)
      : module_(module), states_(module.values.size(), State::kUndefined) {
    for (size_t id = 0; id < states_.size(); ++id) {
      if (module.values[id].constant) states_[id] = State::kVisible;
    }
    for (const ValueId id : module.parameters) states_[id] = State::kVisible;
  }

  Flaw Check(const Operation& operation) {
    for (const Access& operand : operation.operands) {
      if (const Flaw flaw = CheckAccess(operand); !flaw.empty()) return flaw;
      if (states_[operand.value] != State::kVisible) return "a value is not defined here";
    }
    for (const Access& result : operation.results) {
      if (const Flaw flaw = CheckAccess(result); !flaw.empty()) return flaw;
      const bool is_complete =
          IsBox(result) ||
          (operation.IsPointwise() ? module_.IsPermutation(result) : module_.IsWhole(result));
      if (!is_complete) return "a result is not all of its value";
    }
    in_ = operation.operands;
    out_ = operation.results;
    const Flaw flaw =
        std::visit([&](const auto& kind) { return CheckKind(kind, operation); }, operation.kind);
    for (const Access& result : operation.results) {
      if (std::exchange(states_[result.value], State::kVisible) != State::kUndefined) {
        return "a value is defined twice";
      }
      visible_.push_back(result.value);
    }
    return flaw;
  }

  Flaw CheckEnd() const {
    if (!open_.empty()) return "a region does not end";
    const auto is_visible_box = [this](ValueId id) {
      return module_.values[id].is_box && states_[id] == State::kVisible;
    };
    return std::ranges::all_of(module_.parameters, is_visible_box) &&
                   std::ranges::all_of(module_.results, is_visible_box)
               ? ""
               : "a parameter or a result is not a box that is defined here";
  }

 private:
  enum class State : uint8_t { kUndefined, kVisible, kGone };

  struct Region {
    const Operation* opening;
    size_t first_visible;
    const Operation* exit = nullptr;
  };

  static Flaw Unless(bool is_right) { return is_right ? "" : "the operands do not suit it"; }

  bool IsBox(const Access& access) const { return module_.values[access.value].is_box; }
  bool AreBoxes(AccessList list, bool expected = true) const {
    return std::ranges::all_of(list, [&](const Access& each) { return IsBox(each) == expected; });
  }
  bool IsCondition(const Access& access) const {
    return access.layout.dtype == DType::kBool && access.layout.elements() == 1;
  }
  bool Counts(size_t operands, size_t results) const {
    return in_.size() == operands && out_.size() == results;
  }
  static bool AreAlike(const Access& a, const Access& b) {
    return a.layout.dtype == b.layout.dtype && a.layout.shape == b.layout.shape;
  }
  static bool AllAlike(AccessList a, AccessList b) { return std::ranges::equal(a, b, AreAlike); }

  Flaw CheckAccess(const Access& access) const {
    if (static_cast<size_t>(access.value) >= states_.size()) return "an access has no value";
    const ValueSpec& value = module_.values[access.value];
    if (access.layout.dtype != value.dtype) return "an access changes the type";
    if (access.layout.strides.size() != access.layout.shape.size()) return "strides are missing";
    if (value.is_box || access.layout.elements() == 0) return "";
    const Reach reach = ReachOf(access.offset, access.layout);
    return reach.begin < 0 || reach.end > NumElements(value.shape) ? "an access leaves its value"
                                                                   : "";
  }

  Flaw CheckKind(const Launch& launch, const Operation& operation) const {
    if (!AreBoxes(in_, false) || !AreBoxes(out_, false)) return Unless(false);
    LayoutList inputs;
    LayoutList outputs;
    for (const Access& operand : in_) inputs.push_back(&operand.layout);
    for (const Access& result : out_) outputs.push_back(&result.layout);
    if (operation.HasBase()) {
      if (in_.empty() || !AllAlike(in_.last(1), out_)) return "the base is unlike the result";
      inputs.pop_back();
    }
    return CheckOperands(launch.primitive, inputs, outputs);
  }

  Flaw CheckKind(const Concatenation& concatenation, const Operation&) const {
    if (out_.size() != 1 || !AreBoxes(in_, false)) return Unless(false);
    const size_t axis = concatenation.axis;
    Layout whole = out_[0].layout;
    if (axis >= whole.shape.size()) return Unless(false);
    int64_t missing = whole.shape[axis];
    for (const Access& part : in_) {
      if (part.layout.rank() != whole.rank()) return Unless(false);
      missing -= whole.shape[axis] = part.layout.shape[axis];
      if (!AreAlike(part, {.layout = whole})) return Unless(false);
    }
    return Unless(missing == 0);
  }

  Flaw CheckKind(const SliceUpdate& update, const Operation&) const {
    if (!Counts(2, 1) || !AreAlike(in_[1], out_[0])) return Unless(false);
    const Layout& part = in_[0].layout;
    const Layout& whole = out_[0].layout;
    const size_t rank = whole.shape.size();
    if (part.dtype != whole.dtype || part.shape.size() != rank || update.starts.size() != rank ||
        update.steps.size() != rank) {
      return Unless(false);
    }
    for (size_t axis = 0; axis < rank; ++axis) {
      const int64_t first = update.starts[axis];
      const int64_t last = first + (part.shape[axis] - 1) * update.steps[axis];
      if (std::min(first, last) < 0 || std::max(first, last) >= whole.shape[axis]) {
        return "the update leaves its base";
      }
    }
    return "";
  }

  Flaw CheckKind(const Reinterpretation&, const Operation&) const {
    return Unless(Counts(1, 1) && in_[0].layout.IsDense() && HoldsNumbers(in_[0]) &&
                  HoldsNumbers(out_[0]) &&
                  in_[0].layout.elements() * SizeOf(in_[0].layout.dtype) ==
                      module_.values[out_[0].value].bytes());
  }

  Flaw CheckKind(const Box&, const Operation&) const {
    return Unless(Counts(1, 1) && !IsBox(in_[0]) && in_[0].layout.IsDense() && IsBox(out_[0]));
  }
  Flaw CheckKind(const Unbox&, const Operation&) const {
    return Unless(Counts(1, 1) && IsBox(in_[0]) && !IsBox(out_[0]));
  }
  Flaw CheckKind(const HostInstruction&, const Operation&) const {
    return Unless(AreBoxes(in_) && AreBoxes(out_));
  }

  bool HasVariable(const Operation& effect) const {
    return static_cast<size_t>(effect.variable) < module_.variables.size();
  }
  bool SuitsVariable(const Operation& effect, const Access& access) const {
    if (!HasVariable(effect)) return false;
    const auto& [variable, shape] = module_.variables[effect.variable];
    return access.layout.dtype == variable->dtype() && access.layout.shape == shape;
  }
  Flaw CheckKind(const VariableRead&, const Operation& effect) const {
    return Unless(Counts(0, 1) && SuitsVariable(effect, out_[0]));
  }
  Flaw CheckKind(const VariableWrite&, const Operation& effect) const {
    return Unless(Counts(1, 0) && SuitsVariable(effect, in_[0]));
  }
  Flaw CheckKind(const FillVariable&, const Operation& effect) const {
    return Unless(Counts(1, 0) && IsBox(in_[0]) && HasVariable(effect));
  }
  Flaw CheckKind(const BindVariable&, const Operation& effect) const {
    return CheckKind(FillVariable{}, effect);
  }

  Flaw CheckKind(const If&, const Operation& opening) {
    open_.push_back({&opening, visible_.size()});
    return Unless(!in_.empty() && IsCondition(in_[0]) && AllAlike(in_.subspan(1), out_));
  }
  Flaw CheckKind(const Loop&, const Operation& opening) {
    open_.push_back({&opening, visible_.size()});
    return Unless(AllAlike(in_, out_));
  }

  Flaw CheckKind(const BreakUnless&, const Operation& exit) {
    if (open_.empty() || !open_.back().opening->Is<Loop>() ||
        std::exchange(open_.back().exit, &exit) != nullptr) {
      return "regions do not nest";
    }
    return Unless(!in_.empty() && IsCondition(in_[0]) && out_.empty());
  }

  Flaw CheckKind(const EndIf&, const Operation&) {
    if (open_.empty() || !open_.back().opening->Is<If>()) return "regions do not nest";
    const AccessList arguments = Close().opening->results;
    return Unless(AllAlike(in_.subspan(0, arguments.size()), arguments) && AllAlike(in_, out_) &&
                  AreWhole(in_.subspan(arguments.size())));
  }

  Flaw CheckKind(const EndLoop&, const Operation&) {
    if (open_.empty() || open_.back().exit == nullptr) return "regions do not nest";
    const Region loop = Close();
    const AccessList exports = AccessList(loop.exit->operands).subspan(1);
    return Unless(AllAlike(in_, loop.opening->results) && AllAlike(exports, out_) &&
                  AreWhole(exports));
  }

  Flaw CheckKind(const Choice& choice, const Operation&) const {
    AccessList rest = in_;
    for (const std::vector<bool>& expected : choice.expected) {
      if (rest.size() <= expected.size() || !AllAlike(rest.subspan(expected.size(), 1), out_) ||
          !std::ranges::all_of(rest.first(expected.size()),
                               [this](const Access& each) { return IsCondition(each); })) {
        return Unless(false);
      }
      rest.remove_prefix(expected.size() + 1);
    }
    return Unless(rest.empty() && out_.size() == 1 && !in_.empty());
  }

  bool AreWhole(AccessList list) const {
    return std::ranges::all_of(
        list, [this](const Access& each) { return IsBox(each) || module_.IsWhole(each); });
  }

  Region Close() {
    const Region region = open_.back();
    open_.pop_back();
    for (; visible_.size() > region.first_visible; visible_.pop_back()) {
      states_[visible_.back()] = State::kGone;
    }
    return region;
  }

  const Module& module_;
  std::vector<State> states_;
  std::vector<ValueId> visible_;
  std::vector<Region> open_;
  AccessList in_;  // Of the operation at hand.
  AccessList out_;
};

}  // namespace

absl::Status Verify(const Module& module) {
  ModuleVerifier verifier(module);
  for (size_t at = 0; at < module.operations.size(); ++at) {
    const Operation& operation = module.operations[at];
    if (const Flaw flaw = verifier.Check(operation); !flaw.empty()) {
      return Internal("in operation ", at, " (", NameOf(operation), "), ", flaw);
    }
  }
  const Flaw flaw = verifier.CheckEnd();
  return flaw.empty() ? absl::OkStatus() : Internal(flaw);
}

}  // namespace berth
