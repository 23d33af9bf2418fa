#include "core/ir/interpreter.h"

#include <cstring>

#include "core/base/status.h"
#include "core/ir/reference/reference.h"

namespace berth {
namespace {

std::byte* AddressOf(const Access& access, const HostTensor& tensor) {
  return tensor.data() + access.offset * SizeOf(access.layout.dtype);
}

class Interpreter {
 public:
  Interpreter(const Module& module, absl::Span<HostTensor> variables, StepServices* services)
      : module_(module), variables_(variables), services_(services) {
    values_.reserve(module.values.size());
    for (const ValueSpec& value : module.values)
      values_.push_back(value.constant.value_or(Datum()));
  }

  absl::StatusOr<std::vector<Datum>> Run(std::vector<Datum> parameters) && {
    for (size_t i = 0; i < parameters.size(); ++i) {
      values_[module_.parameters[i]] = std::move(parameters[i]);
    }
    for (; at_ < module_.operations.size(); ++at_) {
      const Operation& operation = module_.operations[at_];
      BERTH_RETURN_IF_ERROR(operation.IsControl() ? Steer(operation) : Perform(operation));
    }
    std::vector<Datum> results;
    results.reserve(module_.results.size());
    for (const ValueId result : module_.results) results.push_back(values_[result]);
    return results;
  }

 private:
  // What each operand takes, from the `first` on. An export that has no value gives none.
  absl::StatusOr<std::vector<Datum>> Take(absl::Span<const Access> operands,
                                          size_t first = 0) const {
    std::vector<Datum> data;
    for (const Access& operand : operands.subspan(first)) {
      Datum& datum = data.emplace_back(values_[operand.value]);
      const auto* tensor = std::get_if<HostTensor>(&datum);
      if (tensor == nullptr || module_.values[operand.value].is_box) continue;
      BERTH_ASSIGN_OR_RETURN(datum, ReadAccess(operand, *tensor));
    }
    return data;
  }

  absl::Status Give(const Operation& operation, absl::StatusOr<std::vector<Datum>> data) {
    BERTH_RETURN_IF_ERROR(data.status());
    data->resize(operation.results.size());
    for (size_t i = 0; i < data->size(); ++i) {
      values_[operation.results[i].value] = std::move((*data)[i]);
    }
    return absl::OkStatus();
  }

  absl::Status RequireValues(absl::Span<const Access> operands) const {
    for (const Access& operand : operands) {
      if (!module_.values[operand.value].is_box &&
          !std::holds_alternative<HostTensor>(values_[operand.value])) {
        return Internal("operation ", at_, " uses a value of a region that has not run");
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Holds(const Access& condition) const {
    BERTH_RETURN_IF_ERROR(RequireValues({condition}));
    return std::get<HostTensor>(values_[condition.value]).IntegerAt(condition.offset) != 0;
  }

  // Moves to the end of the innermost region, and gives the operation there.
  const Operation& Leave() {
    for (int depth = 1; depth > 0;) {
      const Operation& next = module_.operations[++at_];
      depth += next.OpensRegion() ? 1 : next.ClosesRegion() ? -1 : 0;
    }
    return module_.operations[at_];
  }

  absl::Status Steer(const Operation& marker) {
    if (marker.Is<Loop>()) loops_.push_back(at_);
    if (marker.Is<Loop>() || marker.Is<EndIf>()) return Give(marker, Take(marker.operands));
    if (marker.Is<EndLoop>()) {
      at_ = loops_.back();
      return Give(module_.operations[at_], Take(marker.operands));
    }
    BERTH_ASSIGN_OR_RETURN(const bool holds, Holds(marker.operands[0]));
    if (const auto* branch = std::get_if<If>(&marker.kind)) {
      return Give(holds == branch->expected ? marker : Leave(), Take(marker.operands, 1));
    }
    if (holds) return absl::OkStatus();
    loops_.pop_back();
    return Give(Leave(), Take(marker.operands, 1));
  }

  absl::Status Choose(const Choice& choice, const Operation& operation) {
    absl::Span<const Access> rest = operation.operands;
    for (const std::vector<bool>& expected : choice.expected) {
      bool is_chosen = true;
      for (size_t i = 0; i < expected.size() && is_chosen; ++i) {
        BERTH_ASSIGN_OR_RETURN(const bool holds, Holds(rest[i]));
        is_chosen = holds == expected[i];
      }
      if (is_chosen) return Give(operation, Take(rest.subspan(expected.size(), 1)));
      rest.remove_prefix(expected.size() + 1);
    }
    return Give(operation, std::vector<Datum>());
  }

  absl::Status Perform(const Operation& operation) {
    if (const auto* choice = std::get_if<Choice>(&operation.kind))
      return Choose(*choice, operation);
    BERTH_RETURN_IF_ERROR(RequireValues(operation.operands));
    if (operation.IsArithmetic() || operation.Is<Launch>() || operation.Is<Reinterpretation>()) {
      for (const Access& result : operation.results) {
        const ValueSpec& value = module_.values[result.value];
        BERTH_ASSIGN_OR_RETURN(values_[result.value],
                               HostTensor::Allocate(value.dtype, value.shape));
      }
      return Evaluate(operation, [this](ValueId id) -> const HostTensor& {
        return std::get<HostTensor>(values_[id]);
      });
    }
    BERTH_ASSIGN_OR_RETURN(std::vector<Datum> data, Take(operation.operands));
    if (const auto* host = std::get_if<HostInstruction>(&operation.kind)) {
      std::vector<Datum> results(operation.results.size());
      HostCall call{absl::MakeSpan(data), absl::MakeSpan(results), *services_};
      BERTH_RETURN_IF_ERROR(host->function(call));
      return Give(operation, std::move(results));
    }
    if (operation.Is<VariableRead>()) data.emplace_back(variables_[operation.variable]);
    const auto* tensor = std::get_if<HostTensor>(data.data());
    const Layout* wanted = operation.Is<Unbox>() ? &operation.results[0].layout : nullptr;
    if (tensor == nullptr || (wanted != nullptr && (tensor->dtype() != wanted->dtype ||
                                                    tensor->shape() != wanted->shape))) {
      return InvalidArgument("operation ", at_, " does not find its tensor in a box");
    }
    if (operation.results.empty()) variables_[operation.variable] = *tensor;
    return Give(operation, std::move(data));
  }

  const Module& module_;
  const absl::Span<HostTensor> variables_;
  StepServices* const services_;
  std::vector<Datum> values_;
  std::vector<size_t> loops_;  // Where the open ones begin.
  size_t at_ = 0;
};

}  // namespace

absl::StatusOr<HostTensor> ReadAccess(const Access& access, const HostTensor& tensor) {
  const Layout& layout = access.layout;
  if (access.offset == 0 && layout.IsDense() && layout.dtype == tensor.dtype() &&
      layout.elements() == tensor.elements()) {
    return tensor.Reshaped(layout.shape);
  }
  BERTH_ASSIGN_OR_RETURN(HostTensor result, HostTensor::Allocate(layout.dtype, layout.shape));
  const int size = SizeOf(layout.dtype);
  const int64_t elements = layout.elements();
  for (int64_t i = 0; i < elements; ++i) {
    int64_t source = access.offset;
    for (int64_t axis = layout.rank() - 1, rest = i; axis >= 0; rest /= layout.shape[axis--]) {
      source += rest % layout.shape[axis] * layout.strides[axis];
    }
    if (layout.dtype != DType::kString) {
      std::memcpy(result.data() + i * size, tensor.data() + source * size, size);
    } else if (tensor.dtype() == DType::kString) {  // Otherwise it holds ids of empty strings.
      result.values<std::string>()[i] = tensor.values<std::string>()[source];
    }
  }
  return result;
}

absl::Status Evaluate(const Operation& operation,
                      absl::FunctionRef<const HostTensor&(ValueId)> tensor_of) {
  const auto address_of = [&](const Access& access) {
    return AddressOf(access, tensor_of(access.value));
  };
  const auto copy = [&](const Access& from, const Access& to) {
    const std::array<void*, 2> ends = {address_of(from), address_of(to)};
    RunReference({Map{Expression::Identity(from.layout.dtype)}, {from.layout}, {to.layout}},
                 ends.data());
  };
  if (operation.Is<Reinterpretation>()) {
    const HostTensor& result = tensor_of(operation.results[0].value);
    std::memcpy(result.data(), address_of(operation.operands[0]), result.bytes());
    return absl::OkStatus();
  }
  absl::Span<const Access> inputs = operation.operands;
  if (operation.HasBase()) {
    copy(inputs.back(), operation.results[0]);
    inputs.remove_suffix(1);
  }
  if (!operation.Is<Launch>()) {
    const std::vector<Access> places = PlacementsOf(operation);
    for (size_t i = 0; i < inputs.size(); ++i) copy(inputs[i], places[i]);
    return absl::OkStatus();
  }
  absl::InlinedVector<void*, 8> addresses;
  for (const Access& input : inputs) addresses.push_back(address_of(input));
  for (const Access& result : operation.results) addresses.push_back(address_of(result));
  const auto violation = RunReference(SpecOf(operation), addresses.data());
  if (!violation) return absl::OkStatus();
  return std::get<Launch>(operation.kind).explain(violation->position, violation->value);
}

absl::StatusOr<std::vector<Datum>> Interpret(const Module& module, std::vector<Datum> parameters,
                                             absl::Span<HostTensor> variables,
                                             StepServices* services) {
  return Interpreter(module, variables, services).Run(std::move(parameters));
}

}  // namespace berth
