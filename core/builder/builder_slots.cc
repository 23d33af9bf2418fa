// The part of Builder that moves values in and out of slots, for host instructions.

#include <utility>

#include "core/builder/builder.h"
#include "core/builder/movement.h"

namespace berth {
namespace {

// A Type carries the contents of a constant only if it could be a shape.
constexpr int64_t kMaxElementsInType = kMaxRank;

// Work on those alone is too short to be worth a suspension, which may wait for the device first.
bool IsSeedOrShape(const HostTensor& tensor) {
  return IsInteger(tensor.dtype()) && tensor.elements() <= kMaxElementsInType;
}

HostFunction Adapt(Builder::PureFunction function) {
  return [function = std::move(function)](HostCall& call) -> absl::Status {
    HostTensors arguments;
    for (const Datum& argument : call.arguments) {
      BERTH_ASSIGN_OR_RETURN(arguments.emplace_back(), call.step.ToHost(argument));
    }
    const auto compute = [&]() -> absl::Status {
      BERTH_ASSIGN_OR_RETURN(HostTensors results, function(arguments));
      if (results.size() != call.results.size()) return Internal("wrong number of results");
      std::ranges::move(results, call.results.begin());
      return absl::OkStatus();
    };
    return std::ranges::all_of(arguments, IsSeedOrShape) ? compute() : call.step.Suspend(compute);
  };
}

HostFunction BringToHost(const Shape& shape) {
  return [shape](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const HostTensor tensor, call.step.ToHost(call.arguments[0]));
    call.results[0] = tensor.Reshaped(shape);
    return absl::OkStatus();
  };
}

}  // namespace

std::vector<Value> Builder::Compute(std::string name, absl::Span<const Value> arguments,
                                    absl::Span<const Type> results, PureFunction function) {
  HostTensors constants;
  for (const Value& argument : arguments) {
    std::optional<HostTensor> constant = ConstantOf(argument);
    if (!constant || !status_.ok()) {
      return Emit({std::move(name), Adapt(std::move(function)), /*pure=*/true}, arguments, results);
    }
    constants.push_back(*std::move(constant));
  }
  std::vector<Value> values(results.size(), Invalid());
  if (!status_.ok()) return values;
  absl::StatusOr<HostTensors> folded = function(constants);
  if (!folded.ok()) {
    Fail(folded.status());
    return values;
  }
  for (size_t i = 0; i < std::min(values.size(), folded->size()); ++i) {
    values[i] = Constant(std::move((*folded)[i]));
  }
  return values;
}

std::vector<Value> Builder::Call(std::string name, absl::Span<const Value> arguments,
                                 absl::Span<const Type> results, HostFunction function) {
  return Emit({.name = std::move(name), .function = std::move(function), .waits = op_waits_},
              arguments, results);
}

std::vector<Value> Builder::Emit(HostInstruction instruction, absl::Span<const Value> arguments,
                                 absl::Span<const Type> results) {
  Instruction call{std::move(instruction)};
  for (const Value& argument : arguments) {
    call.inputs.push_back(Boxed(argument, Side::kHost).view());
  }
  std::vector<Value> values(results.size(), Invalid());
  if (!status_.ok()) return values;
  for (size_t i = 0; i < results.size(); ++i) call.outputs.push_back({AddSlot()});
  const Instruction::Views slots = call.outputs;
  Append(std::move(call));
  for (size_t i = 0; i < results.size(); ++i) values[i] = Unboxed(slots[i].buffer, results[i]);
  return values;
}

Value Builder::Boxed(const Value& value, Side side) {
  const bool to_host = side == Side::kHost;
  if (const Type* type = value.object_type()) {
    return value.view().buffer >= 0 ? value : ConstantSlot(type->resource, *type);
  }
  if (!RequireTensor(value)) return Invalid();
  Type type = TypeOf(value);
  if (std::optional<HostTensor> constant = ConstantOf(value)) {
    return ConstantSlot(*std::move(constant), std::move(type));
  }

  const BufferId buffer = value.view().buffer;
  const BufferId box = side == Side::kAsComputed ? -1 : facts_[buffer].box;
  if (box >= 0 && !to_host && value.view() == program_.Whole(buffer)) {
    return {this, box, std::move(type)};
  }
  if (box >= 0 && to_host && program_.IsWhole(value.view()) &&
      value.dtype() == program_.buffers[buffer].dtype) {
    const BufferId slot = AddSlot();
    Append({HostInstruction{"download", BringToHost(value.shape()), /*pure=*/true},
            {{box}},
            {{slot}}});
    return {this, slot, std::move(type)};
  }

  Value dense = Dense(value);
  if (dense.valid() && !to_host && facts_[dense.view().buffer].is_mutable) {
    dense = Apply(Map{Expression::Identity(value.dtype())}, {dense}, value.dtype(), value.shape());
  }
  if (!dense.valid()) return dense;
  BufferSpec::Kind& kind = program_.buffers[dense.view().buffer].kind;
  if (!to_host && kind == BufferSpec::Kind::kTemporary) kind = BufferSpec::Kind::kShared;
  const BufferId slot = AddSlot();
  Append({Box{to_host}, {dense.view()}, {{slot}}});
  return {this, slot, std::move(type)};
}

bool Builder::CameInSlot(const Value& value) const {
  return value.is_tensor() && facts_[value.view().buffer].box >= 0 &&
         value.view() == program_.Whole(value.view().buffer);
}

Value Builder::Unboxed(BufferId slot, const Type& type) {
  if (type.resource != nullptr) return Handle(type.resource, type.kind);
  if (type.kind != Type::Kind::kTensor || !type.shape.dims) return {this, slot, type};
  if (type.constant.valid()) return Constant(type.constant);
  return TensorInSlot(slot, type.dtype, *type.shape.dims);
}

Type Builder::TypeOf(const Value& value) const {
  if (!value.is_tensor()) return value.valid() ? *value.object_type() : Type{};
  Type type = Type::Tensor(value.dtype(), value.shape());
  if (value.dtype() != DType::kString && value.elements() <= kMaxElementsInType) {
    type.constant = ConstantOf(value).value_or(HostTensor());
  }
  return type;
}

Value Builder::ConstantSlot(Datum datum, Type type) {
  return {this, AddBuffer({.kind = BufferSpec::Kind::kSlot, .constant = std::move(datum)}),
          std::move(type)};
}

Value Builder::TensorInSlot(BufferId slot, DType dtype, const Shape& shape) {
  Value value = Temporary(dtype, shape);
  if (!value.valid() || value.elements() == 0) return value;
  const BufferId buffer = value.view().buffer;
  program_.buffers[buffer].kind = BufferSpec::Kind::kUnboxed;
  facts_[buffer].box = slot;
  Append({Unbox{}, {{slot}}, {value.view()}});
  return value;
}

}  // namespace berth
