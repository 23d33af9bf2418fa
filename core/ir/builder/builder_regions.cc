// The part of Builder that makes regions.
#include "core/ir/builder/builder.h"

namespace berth {
namespace {

// Exports each value from the regions that have ended since its definition, as far as it is used.
class Exporter {
 public:
  explicit Exporter(Module& module) : module_(module), scopes_(module.values.size()) {}

  void Run() {
    int current = -1;
    for (int at = 0; at < std::ssize(module_.operations); ++at) {
      Operation& operation = module_.operations[at];
      for (Access& operand : operation.operands) operand.value = Visible(operand.value);
      if (operation.OpensRegion()) {
        regions_.push_back({current});
        current = static_cast<int>(regions_.size()) - 1;
      }
      if (operation.Is<BreakUnless>() || operation.Is<EndIf>()) regions_[current].exit = at;
      if (operation.ClosesRegion()) {
        regions_[current].end = at;
        current = regions_[current].parent;
      }
      for (const Access& result : operation.results) scopes_[result.value].region = current;
    }
    for (ValueId& result : module_.results) result = Visible(result);
  }

 private:
  struct Region {
    int parent = -1;
    int exit = -1;  // Where it takes its exports.
    int end = -1;   // Where it gives them, once it has ended.
  };
  struct Scope {
    int region = -1;
    ValueId exported = -1;
  };

  ValueId Visible(ValueId value) {
    while (scopes_[value].region >= 0 && regions_[scopes_[value].region].end >= 0) {
      if (scopes_[value].exported < 0) {
        const Region& region = regions_[scopes_[value].region];
        const ValueId name = scopes_[value].exported = module_.AddValue(module_.values[value]);
        scopes_.push_back({region.parent});
        module_.operations[region.exit].operands.push_back(module_.Whole(value));
        module_.operations[region.end].results.push_back(module_.Whole(name));
      }
      value = scopes_[value].exported;
    }
    return value;
  }

  Module& module_;
  std::vector<Region> regions_;
  std::vector<Scope> scopes_;  // By value.
};

bool IsShapedTensor(const Type& type) {
  return type.kind == Type::Kind::kTensor && type.shape.dims;
}

}  // namespace

Value Builder::NewValue(const Type& type) {
  if (!IsShapedTensor(type)) return {this, AddBox(), type};
  return {this, module_.Whole(AddValue({.dtype = type.dtype, .shape = *type.shape.dims}))};
}

Access Builder::AccessOf(const Value& value) {
  return value.is_tensor() ? value.access() : Boxed(value).access();
}

Value Builder::Filler(const Type& type) {
  return IsShapedTensor(type) ? Zeros(type.dtype, *type.shape.dims) : ConstantBox({}, type);
}

void Builder::OpenIf(const Value& condition, bool expected) {
  Append({If{expected}, {condition.access()}});
}

std::vector<Value> Builder::OpenLoop(absl::Span<const Value> initials,
                                     absl::Span<const Type> types) {
  Operation loop{Loop{}};
  std::vector<Value> arguments;
  for (size_t i = 0; i < initials.size(); ++i) {
    loop.operands.push_back(AccessOf(initials[i]));
    loop.results.push_back(arguments.emplace_back(NewValue(types[i])).access());
  }
  Append(std::move(loop));
  return arguments;
}

void Builder::LeaveLoopUnless(const Value& condition) {
  Append({BreakUnless{}, {condition.access()}});
}

void Builder::CloseLoop(absl::Span<const Value> nexts) {
  Operation end{EndLoop{}};
  for (const Value& next : nexts) end.operands.push_back(AccessOf(next));
  Append(std::move(end));
}

Value Builder::Choose(const Type& type, absl::Span<const Alternative> alternatives) {
  Choice choice;
  std::vector<Access> operands;
  for (const Alternative& alternative : alternatives) {
    std::vector<bool>& expected = choice.expected.emplace_back();
    for (const auto& [condition, outcome] : alternative.conditions) {
      operands.push_back(condition.access());
      expected.push_back(outcome);
    }
    operands.push_back(AccessOf(alternative.value));
  }
  Value chosen = NewValue(type);
  Append({std::move(choice), std::move(operands), {chosen.access()}});
  return chosen;
}

Module Builder::Finish() && {
  Exporter(module_).Run();
  return std::move(module_);
}

}  // namespace berth
