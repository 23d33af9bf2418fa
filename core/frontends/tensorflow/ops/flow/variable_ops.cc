#include <limits>

#include "core/frontends/tensorflow/ops/flow/flow_ops.h"
#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/frontends/tensorflow/resources/variables.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

Lowering Declare(Type::Kind kind) {
  return [kind](OpContext& op) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Variable> variable,
                           DeclareVariable(op.scope().resources, op.name(), op.attributes()));
    return op.Return(op.builder().Handle(std::move(variable), kind));
  };
}

absl::Status LowerAssign(OpContext& op) {
  const bool validates = op.Bool("validate_shape", op.op() == "Assign");
  op.variable(0).Write(op.input(1), /*may_reshape=*/!validates);
  return op.ReturnUpdatedVariable();
}

Lowering Modify(ScalarOp combine) {
  return [combine](OpContext& op) -> absl::Status {
    const VariableAccess variable = op.variable(0);
    const Value current = variable.Read();
    const Value change = op.input(1);
    BERTH_REQUIRE(current.shape() == change.shape(),
                  "Parameters and update must be the same size: \"", variable.name(), "\" is ",
                  current.Describe(), " and the update is ", change.Describe());
    variable.Write(Binary(combine, current, change));
    return op.ReturnUpdatedVariable();
  };
}

absl::Status LowerIsInitialized(OpContext& op) {
  return op.Return(op.builder().Integer(DType::kBool, op.variable(0).initialized() ? 1 : 0));
}

absl::Status LowerCountUpTo(OpContext& op) {
  const VariableAccess variable = op.variable(0);
  const Value count = variable.Read();
  const int64_t limit = op.Int("limit");
  BERTH_REQUIRE(count.rank() == 0, "the counter must be a scalar, but is ", count.Describe());
  RequireInRange(count, std::numeric_limits<int64_t>::min(), limit,
                 [limit](int64_t, int64_t) { return OutOfRange("Reached limit of ", limit); });
  variable.Write(count + 1);
  return op.Return(count);
}

absl::Status LowerDestroyTemporary(OpContext& op) {
  const Value last = op.input(0);
  if (op.builder().depth() == 0) op.variable(0).Destroy();  // In a loop its storage is used again.
  return op.Return(last);
}

absl::Status LowerDestroyResource(OpContext& op) {
  const Value handle = op.raw_input(0);
  const Type* type = handle.object_type();
  if (type != nullptr && std::dynamic_pointer_cast<Variable>(type->resource))
    op.variable(0).Destroy();
  return absl::OkStatus();
}

}  // namespace

void AddVariableOps(OpTable& ops) {
  for (const char* name : {"Variable", "VariableV2", "TemporaryVariable"}) {
    ops.Add(name, 0, Declare(Type::Kind::kReference)).role = OpRole::kReferenceVariable;
  }
  ops.Add("VarHandleOp", 0, Declare(Type::Kind::kResource)).role = OpRole::kResourceVariable;

  ops.Add("Assign", 2, LowerAssign).Updates({0}).ForwardsVariable();
  ops.Add("AssignAdd", 2, Modify(ScalarOp::kAdd)).Updates({0}).ForwardsVariable();
  ops.Add("AssignSub", 2, Modify(ScalarOp::kSub)).Updates({0}).ForwardsVariable();
  ops.Add("AssignVariableOp", 2, LowerAssign).Updates({0}).NoOutputs();
  ops.Add("AssignAddVariableOp", 2, Modify(ScalarOp::kAdd)).Updates({0}).NoOutputs();
  ops.Add("AssignSubVariableOp", 2, Modify(ScalarOp::kSub)).Updates({0}).NoOutputs();
  ops.Add("CountUpTo", 1, LowerCountUpTo).Updates({0});
  ops.Add("ResourceCountUpTo", 1, LowerCountUpTo).Updates({0});
  ops.Add("DestroyTemporaryVariable", 1, LowerDestroyTemporary).Updates({0});
  ops.Add("DestroyResourceOp", 1, LowerDestroyResource).Updates({0}).NoOutputs();

  ops.Add("IsVariableInitialized", 1, LowerIsInitialized);
  ops.Add("VarIsInitializedOp", 1, LowerIsInitialized);
  ops.Add("ReadVariableOp", 1, [](OpContext& op) { return op.Return(op.variable(0).Read()); });
  ops.Add("VariableShape", 1, [](OpContext& op) {
    const DType dtype = op.TypeAttribute("out_type", DType::kInt32);
    return op.Return(op.builder().Integers(dtype, op.variable(0).Read().shape()));
  });
  ops.Add("DisableCopyOnRead", 1, [](OpContext&) { return absl::OkStatus(); }).NoOutputs();
}

}  // namespace berth
