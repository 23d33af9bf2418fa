#include <algorithm>
#include <iterator>
#include <utility>

#include "core/frontends/tensorflow/ops/flow/flow_ops.h"
#include "core/frontends/tensorflow/ops/flow/objects.h"
#include "core/frontends/tensorflow/ops/flow/sequence_access.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {
namespace {

absl::StatusOr<std::shared_ptr<Optional>> OptionalIn(const HostCall& call) {
  if (auto optional = ObjectIn<Optional>(call.arguments[0])) return optional;
  return InvalidArgument("input 0 is not an optional");
}

// OptionalNone is the one without inputs.
absl::Status LowerMake(OpContext& op) {
  Builder& builder = op.builder();
  Type type{Type::Kind::kOptional};
  std::vector<Value> boxes;
  for (int i = 0; i < op.input_count(); ++i) {
    type.parts.push_back(builder.TypeOf(boxes.emplace_back(builder.Boxed(op.any_input(i)))));
  }
  BERTH_RETURN_IF_ERROR(CheckNesting(type));
  const auto make = [](HostCall& call) {
    std::optional<std::vector<Datum>> values;
    if (!call.arguments.empty()) values.emplace(call.arguments.begin(), call.arguments.end());
    call.results[0] = std::make_shared<Optional>(std::move(values));
    return absl::OkStatus();
  };
  return op.Return(builder.Emit({"make optional", make, /*pure=*/true}, boxes, {type}));
}

absl::Status LowerHasValue(OpContext& op) {
  const auto has_value = [](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Optional> optional, OptionalIn(call));
    call.results[0] = HostTensor::Scalar(optional->values.has_value());
    return absl::OkStatus();
  };
  return op.Return(op.builder().Emit({"has value", has_value, /*pure=*/true}, {op.raw_input(0)},
                                     {Type::Tensor(DType::kBool, {})}));
}

absl::Status LowerGetValue(OpContext& op) {
  const Value optional = op.raw_input(0);
  BERTH_REQUIRE(optional.Is(Type::Kind::kOptional), "input 0 must be an optional, but is ",
                optional.Describe());
  const std::vector<Type>& types = optional.object_type()->parts;
  BERTH_REQUIRE(!types.empty(), "The given optional does not have a value.");
  const auto get = [](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Optional> held, OptionalIn(call));
    BERTH_REQUIRE(held->values && held->values->size() == call.results.size(),
                  "The given optional does not have a value.");
    std::ranges::copy(*held->values, call.results.begin());
    return absl::OkStatus();
  };
  return op.Return(op.builder().Emit({"get value", get, /*pure=*/true}, {optional}, types));
}

}  // namespace

void AddOptionalOps(OpTable& ops) {
  ops.Add("OptionalNone", 0, LowerMake);
  ops.Add("OptionalFromValue", kVariadic, LowerMake);
  ops.Add("OptionalHasValue", 1, LowerHasValue);
  ops.Add("OptionalGetValue", 1, LowerGetValue).Outputs("components*output_types");
}

}  // namespace berth
