#include "core/builder/builder.h"

#include <algorithm>
#include <utility>

#include "core/builder/movement.h"

namespace berth {
namespace {

// The most work, in elements touched, that is spent on the host for one constant or one probe.
constexpr int64_t kMaxHostCost = 1 << 15;

// Kernels see a string as its id.
DType KernelType(DType dtype) { return dtype == DType::kString ? DType::kInt64 : dtype; }

void UseKernelTypes(Instruction& launch) {
  for (View& view : launch.inputs) view.layout.dtype = KernelType(view.layout.dtype);
  for (View& view : launch.outputs) view.layout.dtype = KernelType(view.layout.dtype);
  if (Map* map = launch.Launches<Map>()) {
    for (Term& term : map->expression.terms) term.dtype = KernelType(term.dtype);
  }
}

int64_t HostCost(absl::Span<const Instruction> launches) {
  double cost = 0;
  for (const Instruction& launch : launches) {
    if (launch.Launches<Convolution>() != nullptr || launch.Launches<Pool>() != nullptr) {
      return kMaxHostCost + 1;
    }
    double largest = 0;
    for (const auto* views : {&launch.inputs, &launch.outputs}) {
      for (const View& view : *views) {
        largest = std::max(largest, static_cast<double>(view.layout.elements()));
      }
    }
    const bool is_product = launch.Launches<MatMul>() != nullptr;
    cost += largest * static_cast<double>(is_product ? launch.inputs[0].layout.shape.back() : 1);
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
    const Value slot = ConstantSlot(std::move(tensor), Type::Tensor(dtype, shape));
    return TensorInSlot(slot.view().buffer, dtype, shape);
  }
  const BufferId id = AddBuffer({.kind = BufferSpec::Kind::kConstant,
                                 .dtype = dtype,
                                 .shape = shape,
                                 .constant = std::move(tensor)});
  return {this, program_.Whole(id)};
}

Value Builder::Scalar(DType dtype, double value) {
  if (!IsNumeric(dtype) && dtype != DType::kBool) {
    return Fail(InvalidArgument("expected a numeric type, but got ", dtype));
  }
  HostTensor scalar(dtype, {});
  scalar.SetDouble(0, value);
  return Constant(std::move(scalar));
}

Value Builder::Integer(DType dtype, int64_t value) { return Reshape(Integers(dtype, {value}), {}); }

Value Builder::Integers(DType dtype, absl::Span<const int64_t> values) {
  if (!IsNumeric(dtype) && dtype != DType::kBool) {
    return Fail(InvalidArgument("expected a numeric type, but got ", dtype));
  }
  return Constant(HostTensor::FromIntegers(dtype, {std::ssize(values)}, values));
}

Value Builder::Zeros(DType dtype, const Shape& shape) {
  if (dtype != DType::kString) return BroadcastTo(Scalar(dtype, 0), shape);
  const BufferId empty_string = AddBuffer({.kind = BufferSpec::Kind::kConstant,
                                           .dtype = dtype,
                                           .constant = HostTensor::Scalar<int64_t>(0)});
  return BroadcastTo(Value(this, program_.Whole(empty_string)), shape);
}

Value Builder::Handle(std::shared_ptr<Resource> resource, Type::Kind kind) {
  return {this, -1, Type{.kind = kind, .resource = std::move(resource)}};
}

std::optional<HostTensor> Builder::ConstantOf(const Value& value) const {
  if (!value.is_tensor()) return std::nullopt;
  if (value.elements() == 0) return HostTensor(value.dtype(), value.shape());
  const View& view = value.view();
  const BufferId box = facts_[view.buffer].box;
  const auto* storage =
      std::get_if<HostTensor>(&program_.buffers[box >= 0 ? box : view.buffer].constant);
  if (storage == nullptr || value.elements() > std::max(kMaxHostCost, storage->elements())) {
    return std::nullopt;
  }
  absl::StatusOr<HostTensor> contents = ReadView(view, *storage);
  return contents.ok() ? std::optional(*std::move(contents)) : std::nullopt;
}

absl::StatusOr<HostTensor> Builder::Known(const Value& value) {
  if (!RequireTensor(value) || !status_.ok()) return status_;
  asked_.push_back(asked_.size() < answers_.size() ? answers_[asked_.size()] : value);
  const View& view = asked_.back().view();
  if (std::optional<HostTensor> constant = ConstantOf(asked_.back())) return *std::move(constant);
  if (const auto probed = std::ranges::find(probed_, view); probed != probed_.end()) {
    return probes_[probed - probed_.begin()].expected();
  }
  const Derivation& derivation = facts_[view.buffer].derivation;
  if (derivation.cost >= 0 && (program_.IsWhole(view) || value.elements() <= kMaxHostCost)) {
    const auto derivation_of = [this](BufferId id) { return facts_[id].derivation; };
    if (std::optional<Probe> probe = Probe::Of(view, program_, derivation_of, examples_)) {
      probed_.push_back(view);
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

Value Builder::Temporary(DType dtype, const Shape& shape) {
  if (absl::Status valid = ValidateShape(shape); !valid.ok()) return Fail(std::move(valid));
  if (!IsNumeric(dtype) && dtype != DType::kBool && dtype != DType::kString) {
    return Fail(InvalidArgument("a tensor cannot have type ", dtype));
  }
  if (NumElements(shape) == 0) return Zeros(dtype, shape);
  return {this, program_.Whole(AddBuffer({.dtype = dtype, .shape = shape}))};
}

Value Builder::Mutable(DType dtype, const Shape& shape) {
  Value value = Temporary(dtype, shape);
  if (value.valid() && value.elements() > 0) facts_[value.view().buffer].is_mutable = true;
  return value;
}

void Builder::Define(std::vector<Instruction> launches) {
  if (!status_.ok()) return;
  std::erase_if(launches, [](const Instruction& launch) {
    return !launch.outputs.empty() && launch.outputs[0].layout.elements() == 0;
  });
  Derivation derivation = Derive(launches);
  derivation.first = static_cast<int32_t>(program_.instructions.size());
  derivation.count = static_cast<int32_t>(launches.size());
  if (derivation.cost >= 0 && ReadsOnlyConstants(launches)) {
    for (Instruction& launch : launches) UseKernelTypes(launch);
    Fold(launches);
    return;
  }
  for (Instruction& launch : launches) {
    for (const View& output : launch.outputs) facts_[output.buffer].derivation = derivation;
    Append(std::move(launch));
  }
}

absl::Span<const Instruction> Builder::DefinitionOf(BufferId buffer) const {
  const BufferFacts& facts = facts_[buffer];
  if (facts.is_mutable) return {};
  return absl::MakeConstSpan(program_.instructions)
      .subspan(facts.derivation.first, facts.derivation.count);
}

bool Builder::ReadsOnlyConstants(absl::Span<const Instruction> launches) const {
  return std::ranges::all_of(launches, [&](const Instruction& launch) {
    return std::ranges::all_of(launch.inputs, [&](const View& input) {
      return program_.buffers[input.buffer].kind == BufferSpec::Kind::kConstant;
    });
  });
}

Derivation Builder::Derive(absl::Span<const Instruction> launches) const {
  Derivation derivation{.cost = HostCost(launches)};
  for (const Instruction& launch : launches) {
    for (const View& input : launch.inputs) {
      const BufferSpec& buffer = program_.buffers[input.buffer];
      if (buffer.dtype == DType::kString) return {};
      if (buffer.kind == BufferSpec::Kind::kConstant) continue;
      const int64_t cost = facts_[input.buffer].derivation.cost;
      if (cost < 0) return {};
      derivation.cost += cost;
    }
  }
  return derivation.cost <= kMaxHostCost ? derivation : Derivation{};
}

void Builder::Fold(absl::Span<const Instruction> launches) {
  const auto storage_of = [this](BufferId id) -> const HostTensor& {
    return std::get<HostTensor>(program_.buffers[id].constant);
  };
  for (const Instruction& launch : launches) {
    for (const View& output : launch.outputs) {
      BufferSpec& buffer = program_.buffers[output.buffer];
      if (buffer.kind == BufferSpec::Kind::kConstant) continue;
      buffer.kind = BufferSpec::Kind::kConstant;
      buffer.constant = HostTensor(KernelType(buffer.dtype), buffer.shape);
    }
    status_.Update(RunOnHost(launch, storage_of));
  }
}

Value Builder::Apply(Primitive primitive, absl::Span<const Value> inputs, DType dtype,
                     const Shape& shape) {
  Instruction launch{Launch{std::move(primitive)}};
  launch.inputs.reserve(inputs.size());
  for (const Value& input : inputs) {
    if (!RequireTensor(input)) return Invalid();
    launch.inputs.push_back(input.view());
  }
  Value output = Temporary(dtype, shape);
  if (!output.valid()) return output;
  launch.outputs.push_back(output.view());
  std::vector<Instruction> launches;
  launches.push_back(std::move(launch));
  Define(std::move(launches));
  return status_.ok() ? output : Invalid();
}

Instruction Builder::CopyInto(const View& region, const Value& source) {
  return {Launch{Map{Expression::Identity(source.dtype())}}, {source.view()}, {region}};
}

void Builder::Append(Instruction instruction) {
  if (instruction.Is<Launch>()) {
    if (!status_.ok()) return;
    if (!instruction.outputs.empty() && instruction.outputs[0].layout.elements() == 0) return;
    UseKernelTypes(instruction);
  }
  if (instruction.OpensRegion()) ++depth_;
  if (instruction.ClosesRegion()) --depth_;
  instruction.origin = origin_;
  program_.instructions.push_back(std::move(instruction));
}

BufferId Builder::AddBuffer(BufferSpec buffer) {
  buffer.origin = origin_;
  facts_.emplace_back();
  return program_.AddBuffer(std::move(buffer));
}

Value Builder::Parameter(const Type& type, const Datum& example) {
  const BufferId slot = AddSlot();
  program_.parameters.push_back(slot);
  examples_.push_back(example);
  Value value = Unboxed(slot, type);
  // A forecast is not given the contents of large feeds.
  const auto* contents = std::get_if<HostTensor>(&example);
  if (value.is_tensor() && contents != nullptr && contents->data() != nullptr &&
      program_.buffers[value.view().buffer].kind == BufferSpec::Kind::kUnboxed) {
    facts_[value.view().buffer].derivation = {
        .cost = 0, .parameter = static_cast<int32_t>(examples_.size()) - 1};
  }
  return value;
}

void Builder::Rewind(Mark mark) {
  auto& instructions = program_.instructions;
  instructions.erase(instructions.begin() + static_cast<ptrdiff_t>(mark.instructions),
                     instructions.end());
  depth_ = mark.depth;
}

}  // namespace berth
