#include "core/frontends/tensorflow/ops/array/object_stacks.h"

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/resources/datasets/element.h"

namespace berth {

bool IsObjectInput(OpContext& op, int i) {
  if (i >= op.input_count()) return false;
  const Value input = op.raw_input(i);
  return input.object_type() != nullptr && !input.Is(Type::Kind::kReference);
}

absl::Status StackObjectInputs(OpContext& op) {
  if (op.Int("axis", 0) != 0) {
    return Unimplemented("handles and variants can be stacked only along axis 0");
  }
  std::vector<Value> objects(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) objects[i] = op.any_input(i);
  const auto stack = [](HostCall& call) -> absl::Status {
    std::vector<Element> rows;
    for (const Datum& object : call.arguments) rows.push_back({object});
    BERTH_ASSIGN_OR_RETURN(const Element stacked, StackElements(rows));
    call.results[0] = stacked[0];
    return absl::OkStatus();
  };
  return op.Return(op.builder().Emit({"stack", stack, /*pure=*/true}, objects, {Type::Opaque()}));
}

absl::Status PickObject(OpContext& op, int64_t axis) {
  const Value index = IntegerInput(op, 1);
  if (axis != 0 || index.rank() != 0) {
    return Unimplemented("handles and variants can be gathered only one at a time, along axis 0");
  }
  const auto pick = [](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const int64_t rows, CountRows({call.arguments[0]}));
    const int64_t row = call.tensor(1).IntegerAt(0);
    BERTH_REQUIRE(row >= 0 && row < rows, "indices = ", row, " is not in [0, ", rows, ")");
    call.results[0] = RowOf(Element{call.arguments[0]}, row)[0];
    return absl::OkStatus();
  };
  return op.Return(op.builder().Emit({"pick", pick, /*pure=*/true}, {op.any_input(0), index},
                                     {Type{Type::Kind::kAnything}}));
}

}  // namespace berth
