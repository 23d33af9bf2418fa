#include "core/ir/builder/variable_access.h"

#include <utility>

#include "core/ir/variable.h"

namespace berth {
namespace {

constexpr int64_t kLeastFilledElements = 256;

}  // namespace

VariableTracker::State VariableTracker::NewState(const std::shared_ptr<Variable>& variable,
                                                 const Shape& shape) {
  if (variable->dtype() == DType::kString) return {shape};
  std::vector<VariableSpec>& variables = builder_.module().variables;
  variables.push_back({variable, shape});
  return {shape, static_cast<int32_t>(variables.size()) - 1};
}

VariableTracker::State& VariableTracker::StateOf(const std::shared_ptr<Variable>& variable) {
  const auto [entry, added] = states_.try_emplace(variable.get());
  if (added) {
    std::optional<Shape> shape = variable->shape();
    builder_.module().assumptions.push_back({variable, shape});
    if (!shape && assume_initialized_ && variable->declared_shape().IsComplete()) {
      shape = variable->declared_shape().dims;
    }
    if (shape) entry->second = NewState(variable, *shape);
  }
  return entry->second;
}

std::string VariableAccess::name() const { return variable_ == nullptr ? "" : variable_->name(); }

bool VariableAccess::initialized() const {
  return variable_ != nullptr && tracker_->StateOf(variable_).shape;
}

Value VariableAccess::Read() const {
  if (!initialized()) {
    return builder().Fail(FailedPrecondition("Attempting to use uninitialized value ", name()));
  }
  const auto& [shape, index] = tracker_->StateOf(variable_);
  const DType dtype = variable_->dtype();
  if (dtype == DType::kString) {
    return builder().Call("read strings", {}, {Type::Tensor(dtype, *shape)},
                          [variable = variable_](HostCall& call) {
                            call.results[0] = variable->strings();
                            return absl::OkStatus();
                          })[0];
  }
  Value value = builder().NewTensor(dtype, *shape);
  if (value.valid() && value.elements() > 0) {
    builder().Append({.kind = VariableRead{}, .results = {value.access()}, .variable = index});
  }
  return value;
}

void VariableAccess::Write(const Value& value, bool may_reshape) const {
  if (variable_ == nullptr || !builder().RequireTensor(value)) return;
  if (value.dtype() != variable_->dtype()) {
    builder().Fail(InvalidArgument("cannot assign ", value.Describe(), " to the ",
                                   variable_->dtype(), " variable \"", name(), "\""));
    return;
  }
  const auto [shape, index] = tracker_->StateOf(variable_);
  const bool keeps_shape = shape == value.shape();
  const PartialShape current = shape ? PartialShape{shape} : variable_->declared_shape();
  if (!may_reshape && !current.Admits(value.shape())) {
    builder().Fail(InvalidArgument(
        "Assign requires shapes of both tensors to match. lhs shape= ", current.ToString(),
        " rhs shape= ", ShapeString(value.shape()),
        ". The assignment would change the shape of the variable \"", name(),
        "\"; if that is meant, create and assign it with validate_shape=False."));
  } else if (!keeps_shape && builder().depth() > 0) {
    builder().Interrupt().IgnoreError();  // What follows needs to know whether this happened.
  } else if (!keeps_shape || value.dtype() == DType::kString) {
    Bind(value);
  } else if (builder().CameInBox(value) && value.elements() >= kLeastFilledElements) {
    // So a restore needs no second copy on the device.
    builder().Append(
        {.kind = FillVariable{}, .operands = {builder().Boxed(value).access()}, .variable = index});
  } else if (value.elements() > 0 && builder().status().ok()) {
    builder().Append({.kind = VariableWrite{}, .operands = {value.access()}, .variable = index});
  }
}

void VariableAccess::Bind(const Value& value) const {
  const VariableTracker::State state = tracker_->NewState(variable_, value.shape());
  if (value.dtype() == DType::kString) {
    builder().Call("write strings", {value}, {}, [variable = variable_](HostCall& call) {
      variable->Set(call.step.identity(), nullptr, call.tensor(0));
      return absl::OkStatus();
    });
  } else if (const Value box = builder().Boxed(value); box.valid()) {
    builder().Append({.kind = BindVariable{}, .operands = {box.access()}, .variable = state.index});
  }
  tracker_->StateOf(variable_) = state;
}

void VariableAccess::WriteSlice(absl::Span<const Range> ranges, const Value& update) const {
  Write(UpdateSlice(Read(), ranges, update));
}

void VariableAccess::ScatterRows(const Value& indices, const Value& updates, Combiner combiner,
                                 int row_axes) const {
  const Value old = Read();
  if (row_axes < 0 || row_axes > old.rank()) {
    builder().Fail(InvalidArgument("cannot index ", row_axes, " axes of the variable \"", name(),
                                   "\", which is ", old.Describe()));
    return;
  }
  Shape rows(old.shape().begin() + row_axes, old.shape().end());
  rows.insert(rows.begin(), NumElements(absl::MakeConstSpan(old.shape()).first(row_axes)));
  Write(Reshape(berth::ScatterRows(Reshape(old, rows), indices, updates, combiner), old.shape()));
}

void VariableAccess::Destroy() const {
  if (!initialized()) return;
  if (builder().depth() > 0) {
    builder().Interrupt().IgnoreError();
    return;
  }
  builder().Call("destroy variable", {}, {}, [variable = variable_](HostCall& call) {
    variable->Set(call.step.identity(), nullptr);
    return absl::OkStatus();
  });
  tracker_->StateOf(variable_) = {};
}

}  // namespace berth
