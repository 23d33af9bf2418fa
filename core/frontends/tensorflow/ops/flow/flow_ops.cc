#include "core/frontends/tensorflow/ops/flow/flow_ops.h"

#include <algorithm>

#include "core/frontends/tensorflow/ops/flow/objects.h"
#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using enum OpRole;

struct StructuralOp {
  const char* name;
  OpRole role;
  int inputs;
  std::string_view outputs = "output";
  bool stateful = false;
};

constexpr StructuralOp kStructuralOps[] = {
    {"Placeholder", kPlaceholder, 0},
    {"PlaceholderV2", kPlaceholder, 0},
    {"NoOp", kNoOp, 0, ""},
    {"Identity", kIdentity, 1},
    {"RefIdentity", kIdentity, 1},
    {"PlaceholderWithDefault", kIdentity, 1},
    {"StopGradient", kIdentity, 1},
    {"PreventGradient", kIdentity, 1},
    {"GuaranteeConst", kIdentity, 1},
    {"IdentityN", kIdentityN, kVariadic, "output*T"},
    {"Switch", kSwitch, 2, "output_false output_true"},
    {"RefSwitch", kSwitch, 2, "output_false output_true"},
    {"Merge", kMerge, kVariadic, "output value_index"},
    {"RefMerge", kMerge, kVariadic, "output value_index"},
    {"Enter", kEnter, 1},
    {"RefEnter", kEnter, 1},
    {"Exit", kExit, 1},
    {"RefExit", kExit, 1},
    {"NextIteration", kNextIteration, 1},
    {"RefNextIteration", kNextIteration, 1},
    {"LoopCond", kLoopCond, 1},
    {"ControlTrigger", kControlTrigger, 0, ""},
    {"PartitionedCall", kCall, kVariadic, "output*Tout"},
    {"StatefulPartitionedCall", kCall, kVariadic, "output*Tout", true},
    {"BatchFunction", kCall, kVariadic, "out_tensors*Tout"},
    {"RemoteCall", kCall, kVariadic, "output*Tout", true},
    {"SymbolicGradient", kCall, kVariadic, "output*Tout"},
    {"For", kFor, kVariadic, "output*T"},
    {"StatelessIf", kIf, kVariadic, "output*Tout"},
    {"If", kIf, kVariadic, "output*Tout", true},
    {"StatelessCase", kCase, kVariadic, "output*Tout"},
    {"Case", kCase, kVariadic, "output*Tout", true},
    {"StatelessWhile", kWhile, kVariadic, "output*T"},
    {"While", kWhile, kVariadic, "output*T", true},
};

absl::Status LowerConst(OpContext& op) {
  const Value value = op.TensorAttribute("value");
  const DType dtype = op.TypeAttribute("dtype", value.dtype());
  BERTH_REQUIRE(value.dtype() == dtype, "the constant is declared as ", dtype, ", but holds ",
                value.Describe());
  return op.Return(value);
}

// A scalar is true unless it is zero or "", and any other tensor unless it is empty.
absl::Status LowerToBool(OpContext& op) {
  const Value x = op.input(0);
  if (x.rank() > 0) return op.Return(op.builder().Integer(DType::kBool, x.elements() > 0 ? 1 : 0));
  return op.Return(x.dtype() == DType::kBool ? x : NotEqual(x, op.builder().Zeros(x.dtype(), {})));
}

// What a branch gives in place of an intermediate value of another branch. Nothing reads it.
absl::Status LowerFakeParam(OpContext& op) {
  const DType dtype = op.TypeAttribute("dtype");
  if (dtype == DType::kVariant || dtype == DType::kResource) {
    const auto none = [](HostCall& call) {
      call.results[0] = std::make_shared<Optional>(std::nullopt);
      return absl::OkStatus();
    };
    return op.Return(
        op.builder().Emit({"fake object", none, /*pure=*/true}, {}, {Type{Type::Kind::kOptional}}));
  }
  Shape shape = op.ShapeAttribute("shape").dims.value_or(Shape{0});
  for (int64_t& size : shape) size = std::max<int64_t>(size, 0);
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  return op.Return(op.builder().Zeros(dtype, shape));
}

// Every device runs every op, so the branch that is written for a CPU is always right.
absl::Status LowerDeviceIndex(OpContext& op) {
  const std::vector<std::string> names = op.Strings("device_names");
  return op.Return(
      op.builder().Integer(DType::kInt32, std::ranges::find(names, "CPU") - names.begin()));
}

}  // namespace

void AddFlowOps(OpTable& ops) {
  for (const StructuralOp& op : kStructuralOps) {
    OpDefinition& added = ops.Add(op.name, op.inputs, nullptr).Outputs(op.outputs);
    added.role = op.role;
    added.stateful = op.stateful;
  }
  ops.Add("Const", 0, LowerConst).role = kConstant;
  ops.Add("ToBool", 1, LowerToBool);
  ops.Add("FakeParam", 0, LowerFakeParam);
  ops.Add("DeviceIndex", 0, LowerDeviceIndex);
  for (const char* name : {"Snapshot", "DeepCopy", "Copy", "CopyHost"}) {
    ops.Add(name, 1, [](OpContext& op) { return op.Return(op.any_input(0)); });
  }
  AddVariableOps(ops);
  AddTensorArrayOps(ops);
  AddTensorListOps(ops);
  AddOptionalOps(ops);
}

}  // namespace berth
