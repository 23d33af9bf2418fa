#include "core/ir/builder/builder.h"

#include <algorithm>
#include <utility>

#include "core/ir/builder/movement.h"
#include "core/ir/interpreter.h"

namespace berth {
namespace {

// The most work, in elements touched, that is spent on the host for one constant or one probe.
constexpr int64_t kMaxHostCost = 1 << 15;

int64_t HostCost(const Operation& operation) {
  if (operation.Launches<Convolution>() != nullptr || operation.Launches<Pool>() != nullptr) {
    return kMaxHostCost + 1;
  }
  double cost = 0;
  for (const auto* accesses : {&operation.operands, &operation.results}) {
    for (const Access& access : *accesses) {
      cost = std::max(cost, static_cast<double>(access.layout.elements()));
    }
  }
  if (operation.Launches<MatMul>() != nullptr) {
    cost *= static_cast<double>(operation.operands[0].layout.shape.back());
  }
  return static_cast<int64_t>(std::min(cost, kMaxHostCost + 1.0));
}

}  // namespace

Value Builder::Fail(absl::Status error) {
  status_.Update(std::move(error));
  return Invalid();
}

bool Builder::RequireTensor(const Value& value) {
  if (value.is_tensor()) return true;
  Fail(InvalidArgument("expected a tensor, but got ", value.Describe()));
  return false;
}

Value Builder::Constant(HostTensor tensor) {
  const DType dtype = tensor.dtype();
  const Shape shape = tensor.shape();
  if (dtype == DType::kString && tensor.elements() > 0) {
    const Value box = ConstantBox(std::move(tensor), Type::Tensor(dtype, shape));
    return TensorInBox(box.access().value, dtype, shape);
  }
  return {this,
          module_.Whole(AddValue({.dtype = dtype, .shape = shape, .constant = std::move(tensor)}))};
}

Value Builder::Scalar(DType dtype, double value) {
  if (!IsPlainData(dtype)) {
    return Fail(InvalidArgument("expected a numeric type, but got ", dtype));
  }
  HostTensor scalar(dtype, {});
  scalar.SetDouble(0, value);
  return Constant(std::move(scalar));
}

Value Builder::Integer(DType dtype, int64_t value) { return Reshape(Integers(dtype, {value}), {}); }

Value Builder::Integers(DType dtype, absl::Span<const int64_t> values) {
  if (!IsPlainData(dtype)) {
    return Fail(InvalidArgument("expected a numeric type, but got ", dtype));
  }
  return Constant(HostTensor::FromIntegers(dtype, {std::ssize(values)}, values));
}

Value Builder::Zeros(DType dtype, const Shape& shape) {
  if (dtype != DType::kString) return BroadcastTo(Scalar(dtype, 0), shape);
  const ValueId empty_string =
      AddValue({.dtype = dtype, .constant = HostTensor::Scalar<int64_t>(0)});
  return BroadcastTo(Value(this, module_.Whole(empty_string)), shape);
}

Value Builder::Handle(std::shared_ptr<Resource> resource, Type::Kind kind) {
  return {this, -1, Type{.kind = kind, .resource = std::move(resource)}};
}

std::optional<HostTensor> Builder::ConstantOf(const Value& value) const {
  if (!value.is_tensor()) return std::nullopt;
  if (value.elements() == 0) return HostTensor(value.dtype(), value.shape());
  const Access& access = value.access();
  const ValueId box = facts_[access.value].box;
  const std::optional<Datum>& constant = module_.values[box >= 0 ? box : access.value].constant;
  const HostTensor* storage = constant ? std::get_if<HostTensor>(&*constant) : nullptr;
  if (storage == nullptr || value.elements() > std::max(kMaxHostCost, storage->elements())) {
    return std::nullopt;
  }
  absl::StatusOr<HostTensor> contents = ReadAccess(access, *storage);
  return contents.ok() ? std::optional(*std::move(contents)) : std::nullopt;
}

absl::StatusOr<HostTensor> Builder::Known(const Value& value) {
  if (!RequireTensor(value) || !status_.ok()) return status_;
  asked_.push_back(asked_.size() < answers_.size() ? answers_[asked_.size()] : value);
  const Access& access = asked_.back().access();
  if (std::optional<HostTensor> constant = ConstantOf(asked_.back())) return *std::move(constant);
  if (const auto probed = std::ranges::find(probed_, access); probed != probed_.end()) {
    return probes_[probed - probed_.begin()].expected();
  }
  const Derivation& derivation = facts_[access.value].derivation;
  if (derivation.cost >= 0 && (module_.IsWhole(access) || value.elements() <= kMaxHostCost)) {
    const auto derivation_of = [this](ValueId id) { return facts_[id].derivation; };
    if (std::optional<Probe> probe = Probe::Of(access, module_, derivation_of, examples_)) {
      probed_.push_back(access);
      return probes_.emplace_back(*std::move(probe)).expected();
    }
  }
  return Interrupt();
}

void Builder::BeginOp(std::vector<Value> answers, bool waits) {
  op_waits_ = waits;
  answers_ = std::move(answers);
  asked_.clear();
}

absl::Status Builder::Interrupt() {
  if (status_.ok()) interrupted_ = true;
  Fail(absl::AbortedError("the op needs a value that is not known yet"));
  return status_;
}

std::optional<Builder::Interruption> Builder::TakeInterruption() {
  if (!std::exchange(interrupted_, false)) return std::nullopt;
  status_ = absl::OkStatus();
  return Interruption{std::exchange(asked_, {})};
}

Value Builder::NewTensor(DType dtype, const Shape& shape) {
  if (absl::Status valid = ValidateShape(shape); !valid.ok()) return Fail(std::move(valid));
  if (!IsPlainData(dtype) && dtype != DType::kString) {
    return Fail(InvalidArgument("a tensor cannot have type ", dtype));
  }
  if (IsComplex(dtype) && shape.size() == kMaxRank) {
    return Fail(InvalidArgument("a complex tensor may have ", kMaxRank - 1, " axes"));
  }
  if (NumElements(shape) == 0) return Zeros(dtype, shape);
  return {this, module_.Whole(AddValue({.dtype = dtype, .shape = shape}))};
}

Value Builder::Define(Operation operation, absl::Span<const Value> inputs, DType dtype,
                      const Shape& shape) {
  operation.operands.reserve(inputs.size());
  for (const Value& input : inputs) {
    if (!RequireTensor(input)) return Invalid();
    operation.operands.push_back(input.access());
  }
  Value result = NewTensor(dtype, shape);
  if (!result.valid()) return result;
  operation.results.push_back(result.access());
  if (result.elements() > 0) Define(std::move(operation));
  return status_.ok() ? result : Invalid();
}

void Builder::Define(Operation operation) {
  if (!status_.ok()) return;
  const int64_t cost = DerivationCost(operation);
  const auto is_constant = [this](const Access& x) {
    return module_.values[x.value].constant.has_value();
  };
  if (cost >= 0 && std::ranges::all_of(operation.operands, is_constant)) return Fold(operation);
  for (const Access& result : operation.results) {
    facts_[result.value].derivation = {cost, static_cast<int32_t>(module_.operations.size())};
  }
  Append(std::move(operation));
}

const Operation* Builder::DefinitionOf(ValueId value) const {
  const ValueFacts& facts = facts_[value];
  const bool is_defined = facts.derivation.position >= 0 && facts.box < 0;
  return is_defined ? &module_.operations[facts.derivation.position] : nullptr;
}

int64_t Builder::DerivationCost(const Operation& operation) const {
  int64_t total = HostCost(operation);
  for (const Access& operand : operation.operands) {
    const ValueSpec& value = module_.values[operand.value];
    const int64_t cost = value.constant ? 0 : facts_[operand.value].derivation.cost;
    if (cost < 0 || value.dtype == DType::kString) return -1;
    total += cost;
  }
  return total <= kMaxHostCost ? total : -1;
}

void Builder::Fold(const Operation& operation) {
  for (const Access& result : operation.results) {
    ValueSpec& value = module_.values[result.value];
    value.constant = HostTensor(value.dtype, value.shape);
  }
  status_.Update(Evaluate(operation, [this](ValueId id) -> const HostTensor& {
    return std::get<HostTensor>(*module_.values[id].constant);
  }));
}

void Builder::Append(Operation operation) {
  if (operation.OpensRegion()) ++depth_;
  if (operation.ClosesRegion()) --depth_;
  operation.origin = origin_;
  module_.operations.push_back(std::move(operation));
}

ValueId Builder::AddValue(ValueSpec value) {
  value.origin = origin_;
  facts_.emplace_back();
  return module_.AddValue(std::move(value));
}

Value Builder::Parameter(const Type& type, const Datum& example) {
  const ValueId box = module_.parameters.emplace_back(AddBox());
  examples_.push_back(example);
  Value value = Unboxed(box, type);
  // A forecast is not given the contents of large feeds.
  const auto* contents = std::get_if<HostTensor>(&example);
  if (value.is_tensor() && contents != nullptr && contents->data() != nullptr &&
      facts_[value.access().value].box == box) {
    facts_[value.access().value].derivation = {0,
                                               static_cast<int32_t>(module_.operations.size()) - 1};
    facts_[box].derivation.parameter = static_cast<int32_t>(examples_.size()) - 1;
  }
  return value;
}

void Builder::AddResult(const Value& box) {
  module_.results.push_back((box.valid() ? box : Filler({})).access().value);
}

void Builder::Rewind(Mark mark) {
  module_.operations.resize(mark.operations);
  depth_ = mark.depth;
}

}  // namespace berth
