#include "core/frontends/tensorflow/ops/coordination/coordination_ops.h"

#include <memory>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/resources/coordination/accumulator.h"
#include "core/frontends/tensorflow/resources/coordination/step_mutex.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

using AccumulatorPtr = std::shared_ptr<Accumulator>;

absl::Status DeclareMutex(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(auto mutex, op.SharedResource([&] {
    return std::make_shared<StepMutex>(op.ResourceName());
  }));
  return op.ReturnHandle(std::move(mutex));
}

absl::Status LockMutex(OpContext& op) {
  const auto mutex = op.resource<StepMutex>(0, "a mutex");
  return ReturnCalled(op, {}, {Type::Opaque()}, [mutex](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(call.results[0], StepMutex::Acquire(mutex, call.step));
    return absl::OkStatus();
  });
}

absl::Status ConsumeLock(OpContext& op) {
  return ReturnCalled(op, {op.any_input(0)}, {}, [](HostCall& call) -> absl::Status {
    const auto lock = ObjectIn<StepMutex::Lock>(call.arguments[0]);
    BERTH_REQUIRE(lock != nullptr, "input 0 is not the lock of a mutex");
    lock->Release();
    return absl::OkStatus();
  });
}

absl::Status DeclareAccumulator(OpContext& op) {
  const AccumulatorSpec spec = {op.TypeAttribute("dtype"), op.ShapeAttribute("shape"),
                                op.op().starts_with("Sparse"),
                                op.String("reduction_type", "MEAN") == "MEAN"};
  BERTH_REQUIRE(IsFloat(spec.dtype), "an accumulator holds floats, not ", spec.dtype);
  BERTH_ASSIGN_OR_RETURN(auto accumulator, op.SharedResource([&] {
    return std::make_shared<Accumulator>(op.ResourceName(), spec);
  }));
  return op.ReturnHandle(std::move(accumulator));
}

// An op on the accumulator of input 0.
Lowering OnAccumulator(absl::Status (*lower)(OpContext&, const AccumulatorPtr&)) {
  return OnResource<Accumulator>("an accumulator", lower);
}

absl::Status RequireKind(OpContext& op, const Accumulator& accumulator) {
  BERTH_REQUIRE(accumulator.spec().is_sparse == op.op().starts_with("Sparse"), "accumulator '",
                accumulator.name(), "' is ", accumulator.spec().is_sparse ? "sparse" : "dense");
  return absl::OkStatus();
}

absl::Status ApplyDense(OpContext& op, const AccumulatorPtr& accumulator) {
  BERTH_RETURN_IF_ERROR(RequireKind(op, *accumulator));
  return ReturnCalled(op, {ScalarInput(op, 1, DType::kInt64), ExpandDims(op.input(2), 0)}, {},
                      [accumulator](HostCall& call) {
                        return accumulator->Apply(call.tensor(0).IntegerAt(0),
                                                  {{0}, call.tensor(1)});
                      });
}

absl::Status ApplySparse(OpContext& op, const AccumulatorPtr& accumulator) {
  BERTH_RETURN_IF_ERROR(RequireKind(op, *accumulator));
  const Value indices = TypedInput(op, 2, DType::kInt64);
  BERTH_REQUIRE(indices.rank() == 1, "Input indices should be vector but received shape: ",
                ShapeString(indices.shape()));
  BERTH_REQUIRE(op.input(3).rank() > 0, "Values cannot be 0-dimensional.");
  BERTH_REQUIRE(op.input(3).dim(0) == indices.dim(0), "Expected ", indices.dim(0),
                " non-empty input values, got ", op.input(3).Describe());
  const auto apply = [accumulator, has_shape = op.Bool("has_known_shape", false)](HostCall& call) {
    GradientRows gradient = {call.tensor(1).ToIntegers(), call.tensor(2)};
    if (has_shape) gradient.dense_shape = call.tensor(3).ToIntegers();
    return accumulator->Apply(call.tensor(0).IntegerAt(0), gradient);
  };
  return ReturnCalled(
      op,
      {ScalarInput(op, 1, DType::kInt64), indices, op.input(3), TypedInput(op, 4, DType::kInt64)},
      {}, apply);
}

absl::Status TakeDense(OpContext& op, const AccumulatorPtr& accumulator) {
  BERTH_RETURN_IF_ERROR(RequireKind(op, *accumulator));
  const AccumulatorSpec& spec = accumulator->spec();
  return ReturnCalled(
      op, {ScalarInput(op, 1, DType::kInt32)}, {Type::Declared(spec.dtype, spec.shape)},
      [accumulator](HostCall& call) -> absl::Status {
        BERTH_ASSIGN_OR_RETURN(const GradientRows taken,
                               accumulator->Take(call.step, call.tensor(0).IntegerAt(0)));
        call.results[0] = taken.values.Row(0);
        return absl::OkStatus();
      });
}

absl::Status TakeSparse(OpContext& op, const AccumulatorPtr& accumulator) {
  BERTH_RETURN_IF_ERROR(RequireKind(op, *accumulator));
  const auto take = [accumulator](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const GradientRows taken,
                           accumulator->Take(call.step, call.tensor(0).IntegerAt(0)));
    Shape shape = taken.values.shape();
    const Shape declared = accumulator->spec().shape.dims.value_or(Shape());
    shape[0] = declared.empty() ? -1 : declared[0];
    SetResults(call, {Int64Vector(taken.indices), taken.values, Int64Vector(shape)});
    return absl::OkStatus();
  };
  const Type integers = Type::OpenTensor(DType::kInt64);
  return ReturnCalled(op, {ScalarInput(op, 1, DType::kInt32)},
                      {integers, Type::OpenTensor(accumulator->spec().dtype), integers}, take);
}

absl::Status SetGlobalStep(OpContext& op, const AccumulatorPtr& accumulator) {
  return ReturnCalled(op, {ScalarInput(op, 1, DType::kInt64)}, {}, [accumulator](HostCall& call) {
    accumulator->SetGlobalStep(call.tensor(0).IntegerAt(0));
    return absl::OkStatus();
  });
}

absl::Status Count(OpContext& op, const AccumulatorPtr& accumulator) {
  return ReturnReading(op, DType::kInt32, [accumulator] { return accumulator->count(); });
}

}  // namespace

void AddCoordinationOps(OpTable& ops) {
  ops.Add("MutexV2", 0, DeclareMutex);
  ops.Add("MutexLock", 1, LockMutex).Blocking();
  ops.Add("ConsumeMutexLock", 1, ConsumeLock).NoOutputs().Stateful();

  for (const std::string prefix : {"", "Resource"}) {
    ops.Add(prefix + "ConditionalAccumulator", 0, DeclareAccumulator);
    const std::string name = prefix + "Accumulator";
    ops.Add(name + "ApplyGradient", 3, OnAccumulator(ApplyDense)).NoOutputs().Stateful();
    ops.Add(name + "NumAccumulated", 1, OnAccumulator(Count)).Stateful();
    ops.Add(name + "SetGlobalStep", 2, OnAccumulator(SetGlobalStep)).NoOutputs().Stateful();
    ops.Add(name + "TakeGradient", 2, OnAccumulator(TakeDense)).Blocking();
  }
  ops.Add("SparseConditionalAccumulator", 0, DeclareAccumulator);
  ops.Add("SparseAccumulatorApplyGradient", 5, OnAccumulator(ApplySparse)).NoOutputs().Stateful();
  ops.Add("SparseAccumulatorTakeGradient", 2, OnAccumulator(TakeSparse))
      .Outputs("indices values shape")
      .Blocking();
}

}  // namespace berth
