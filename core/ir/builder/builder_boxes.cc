// The part of Builder that moves values in and out of boxes, for host instructions.

#include <utility>

#include "core/ir/builder/builder.h"
#include "core/ir/builder/movement.h"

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
  Operation call{std::move(instruction)};
  for (const Value& argument : arguments) {
    call.operands.push_back(Boxed(argument, Side::kHost).access());
  }
  std::vector<Value> values(results.size(), Invalid());
  if (!status_.ok()) return values;
  for (size_t i = 0; i < results.size(); ++i) call.results.push_back({AddBox()});
  const std::vector<Access> boxes = call.results;
  Append(std::move(call));
  for (size_t i = 0; i < results.size(); ++i) values[i] = Unboxed(boxes[i].value, results[i]);
  return values;
}

Value Builder::Boxed(const Value& value, Side side) {
  const bool to_host = side == Side::kHost;
  if (const Type* type = value.object_type()) {
    return value.access().value >= 0 ? value : ConstantBox(type->resource, *type);
  }
  if (!RequireTensor(value)) return Invalid();
  Type type = TypeOf(value);
  if (std::optional<HostTensor> constant = ConstantOf(value)) {
    return ConstantBox(*std::move(constant), std::move(type));
  }
  const ValueId origin = side == Side::kAsComputed ? -1 : facts_[value.access().value].box;
  if (origin >= 0 && !to_host && CameInBox(value)) return {this, origin, std::move(type)};

  Operation boxing{Box{to_host}};
  if (origin >= 0 && to_host && module_.IsWhole(value.access())) {
    boxing = {HostInstruction{"download", BringToHost(value.shape()), /*pure=*/true}, {{origin}}};
  } else if (const Value dense = Dense(value); dense.valid()) {
    boxing.operands.push_back(dense.access());
  } else {
    return dense;
  }
  const ValueId box = boxing.results.emplace_back(Access{AddBox()}).value;
  Append(std::move(boxing));
  return {this, box, std::move(type)};
}

bool Builder::CameInBox(const Value& value) const {
  return value.is_tensor() && facts_[value.access().value].box >= 0 &&
         value.access() == module_.Whole(value.access().value);
}

Value Builder::Unboxed(ValueId box, const Type& type) {
  if (type.resource != nullptr) return Handle(type.resource, type.kind);
  if (type.kind != Type::Kind::kTensor || !type.shape.dims) return {this, box, type};
  if (type.constant.valid()) return Constant(type.constant);
  return TensorInBox(box, type.dtype, *type.shape.dims);
}

Type Builder::TypeOf(const Value& value) const {
  if (!value.is_tensor()) return value.valid() ? *value.object_type() : Type{};
  Type type = Type::Tensor(value.dtype(), value.shape());
  if (value.dtype() != DType::kString && value.elements() <= kMaxElementsInType) {
    type.constant = ConstantOf(value).value_or(HostTensor());
  }
  return type;
}

Value Builder::ConstantBox(Datum datum, Type type) {
  return {this, AddValue({.is_box = true, .constant = std::move(datum)}), std::move(type)};
}

Value Builder::TensorInBox(ValueId box, DType dtype, const Shape& shape) {
  Value value = NewTensor(dtype, shape);
  if (!value.valid() || value.elements() == 0) return value;
  facts_[value.access().value].box = box;
  Append({Unbox{}, {{box}}, {value.access()}});
  return value;
}

}  // namespace berth
