// Ops that call back into the session's program.

#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/resources/datasets/generating.h"
#include "core/ir/client_side.h"

namespace berth {
namespace {

absl::Status PyFunc(OpContext& op) {
  const ClientSide::Callback callback = {std::string(op.op()), op.String("token"),
                                         op.Types("Tout")};
  std::vector<Type> results;
  for (const DType dtype : callback.result_types) {
    if (dtype == DType::kVariant || dtype == DType::kResource) {
      return Unimplemented("a Python function cannot give the server a ", dtype);
    }
    results.push_back(Type::OpenTensor(dtype));
  }
  // It waits, because the function may run steps of the same session.
  return ReturnCalled(op, op.inputs(), results, [callback](HostCall& call) {
    return call.step.Wait([&]() -> absl::Status {
      ClientSide* program = call.step.program();
      if (program == nullptr) return Unimplemented("the session's program cannot be called back");
      BERTH_ASSIGN_OR_RETURN(HostTensors tensors, program->Call(callback, TensorArguments(call)));
      SetResults(call, std::move(tensors));
      return absl::OkStatus();
    });
  });
}

absl::Status GeneratorDataset(OpContext& op) {
  const ClosureInputs start = ClosureAt(op, 0, "init_func", "Tinit_func_args");
  const ClosureInputs next = ClosureAt(op, start.end, "next_func", "Tnext_func_args");
  const ClosureInputs finish = ClosureAt(op, next.end, "finalize_func", "Tfinalize_func_args");
  return ReturnDataset(op, [=](DatasetInputs& in) {
    return FromGenerator({in.closure(start), in.closure(next), in.closure(finish)});
  });
}

}  // namespace

void AddPythonOps(OpTable& ops) {
  for (const char* name : {"PyFunc", "PyFuncStateless", "EagerPyFunc"}) {
    ops.Add(name, kVariadic, PyFunc).Outputs("output*Tout").ReadsDataset();
  }
  ops.Add("GeneratorDataset", kVariadic, GeneratorDataset);
}

}  // namespace berth
