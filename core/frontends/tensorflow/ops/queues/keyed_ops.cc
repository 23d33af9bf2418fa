// Ops on tuples that wait under keys: staging maps and barriers.

#include <algorithm>
#include <memory>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/queues/pipeline_ops.h"
#include "core/frontends/tensorflow/resources/queues/barrier.h"
#include "core/frontends/tensorflow/resources/queues/staging_map.h"

namespace berth {
namespace {

using StagingMapPtr = std::shared_ptr<StagingMap>;
using BarrierPtr = std::shared_ptr<Barrier>;

absl::Status RequireTensorTypes(const std::vector<DType>& types) {
  BERTH_REQUIRE(!types.empty(), "a tuple needs at least one component");
  for (const DType type : types) {
    if (!IsPlainData(type) && type != DType::kString)
      return Unimplemented("a tuple cannot hold ", type);
  }
  return absl::OkStatus();
}

// Each op of a map declares it anew.
Lowering OnMap(absl::Status (*lower)(OpContext&, const StagingMapPtr&)) {
  return [lower](OpContext& op) -> absl::Status {
    const StagingMap::Spec spec = {op.Types("dtypes"), op.Int("capacity", 0),
                                   op.Int("memory_limit", 0)};
    BERTH_RETURN_IF_ERROR(RequireTensorTypes(spec.types));
    BERTH_ASSIGN_OR_RETURN(const auto resource, op.SharedResource([&] {
      return std::make_shared<StagingMap>(op.ResourceName(), spec);
    }));
    const StagingMapPtr map = std::dynamic_pointer_cast<StagingMap>(resource);
    BERTH_REQUIRE(map != nullptr, "'", resource->name(), "' is not a staging map");
    return lower(op, map);
  };
}

absl::Status PutInMap(OpContext& op, const StagingMapPtr& map) {
  std::vector<Value> arguments = op.inputs(2);
  arguments.insert(arguments.begin(), {ScalarInput(op, 0, DType::kInt64), IntegerInput(op, 1, 1)});
  return ReturnCalled(op, arguments, {}, [map](HostCall& call) {
    return map->Put(call.step, call.tensor(0).IntegerAt(0), call.tensor(1).ToIntegers(),
                    TensorArguments(call, 2));
  });
}

// Peek, Unstage and UnstageNoKey, which gives the key first.
absl::Status GetFromMap(OpContext& op, const StagingMapPtr& map) {
  const bool has_key = op.input_count() == 2;
  std::vector<Value> arguments = {IntegerInput(op, has_key ? 1 : 0, 1)};
  std::vector<Type> results;
  if (has_key) arguments.push_back(ScalarInput(op, 0, DType::kInt64));
  if (!has_key) results.push_back(Type::Tensor(DType::kInt64, {}));
  const std::vector<DType> types = op.Types("dtypes");
  for (const DType dtype : types) results.push_back(Type::OpenTensor(dtype));
  const auto get = [=, removes = !op.op().ends_with("Peek")](HostCall& call) -> absl::Status {
    const Dims indices = call.tensor(0).ToIntegers();
    const std::vector<DType>& held = map->spec().types;
    const auto fits = [&](int64_t index, DType dtype) {
      return index < 0 || index >= std::ssize(held) || held[index] == dtype;
    };
    BERTH_REQUIRE(std::ranges::equal(indices, types, fits),
                  "the types are not those of components ", ShapeString(indices));
    const auto key = has_key ? std::optional(call.tensor(1).IntegerAt(0)) : std::nullopt;
    BERTH_ASSIGN_OR_RETURN(auto found, map->Get(call.step, key, indices, removes));
    if (!has_key) found.second.insert(found.second.begin(), HostTensor::Scalar(found.first));
    SetResults(call, std::move(found.second));
    return absl::OkStatus();
  };
  return ReturnCalled(op, arguments, results, get);
}

absl::Status ClearMap(OpContext& op, const StagingMapPtr& map) {
  return ReturnCalled(op, {}, {}, [map](HostCall&) {
    map->Clear();
    return absl::OkStatus();
  });
}

template <typename Holder>
absl::Status CountTuples(OpContext& op, const std::shared_ptr<Holder>& holder) {
  return ReturnReading(op, DType::kInt32,
                       [holder, incomplete = op.op().ends_with("IncompleteSize")] {
                         return incomplete ? holder->CountIncomplete() : holder->CountComplete();
                       });
}

absl::Status DeclareBarrier(OpContext& op) {
  const Barrier::Spec spec = {op.Types("component_types"), op.Shapes("shapes")};
  BERTH_RETURN_IF_ERROR(RequireTensorTypes(spec.types));
  BERTH_REQUIRE(spec.shapes.empty() || spec.shapes.size() == spec.types.size(),
                "All of the component shapes must be specified, or none");
  BERTH_REQUIRE(op.Int("capacity", -1) == -1, "Barrier only accepts capacity=-1.");
  BERTH_ASSIGN_OR_RETURN(auto resource, op.SharedResource([&] {
    return std::make_shared<Barrier>(op.ResourceName(), spec);
  }));
  const auto* shared = dynamic_cast<const Barrier*>(resource.get());
  BERTH_REQUIRE(shared != nullptr && shared->spec().types == spec.types &&
                    shared->spec().shapes == spec.shapes,
                "Shared barrier '", resource->name(),
                "' has other component types or component shapes");
  return op.ReturnHandle(std::move(resource));
}

// An op on the barrier of input 0.
Lowering OnBarrier(absl::Status (*lower)(OpContext&, const BarrierPtr&)) {
  return OnResource<Barrier>("a barrier", lower);
}

absl::Status InsertInBarrier(OpContext& op, const BarrierPtr& barrier) {
  return ReturnCalled(op, {TypedInput(op, 1, DType::kString, 1), op.input(2)}, {},
                      [barrier, component = op.Int("component_index")](HostCall& call) {
                        return barrier->Insert(component, call.tensor(0), call.tensor(1));
                      });
}

absl::Status TakeFromBarrier(OpContext& op, const BarrierPtr& barrier) {
  BERTH_REQUIRE(op.Int("timeout_ms", -1) == -1,
                "Timeout not supported yet. Use RunOptions.timeout_in_ms.");
  std::vector<Type> results = {Type::OpenTensor(DType::kInt64), Type::OpenTensor(DType::kString)};
  for (const DType dtype : barrier->spec().types) results.push_back(Type::OpenTensor(dtype));
  const auto take =
      [barrier, or_fewer = op.Bool("allow_small_batch", false)](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(HostTensors batch,
                           barrier->Take(call.step, call.tensor(0).IntegerAt(0), or_fewer));
    SetResults(call, std::move(batch));
    return absl::OkStatus();
  };
  return ReturnCalled(op, {ScalarInput(op, 1, DType::kInt32)}, results, take);
}

absl::Status CloseBarrier(OpContext& op, const BarrierPtr& barrier) {
  const bool cancel = op.Bool("cancel_pending_enqueues", false);
  return ReturnCalled(op, {}, {}, [barrier, cancel](HostCall&) { return barrier->Close(cancel); });
}

}  // namespace

void AddKeyedOps(OpTable& ops) {
  for (const std::string map : {"Map", "OrderedMap"}) {
    ops.Add(map + "Clear", 0, OnMap(ClearMap)).NoOutputs().Stateful();
    ops.Add(map + "IncompleteSize", 0, OnMap(CountTuples)).Stateful();
    ops.Add(map + "Peek", 2, OnMap(GetFromMap)).Outputs("values*dtypes").Blocking();
    ops.Add(map + "Size", 0, OnMap(CountTuples)).Stateful();
    ops.Add(map + "Stage", kVariadic, OnMap(PutInMap)).NoOutputs().Blocking();
    ops.Add(map + "Unstage", 2, OnMap(GetFromMap)).Outputs("values*dtypes").Blocking();
    ops.Add(map + "UnstageNoKey", 1, OnMap(GetFromMap)).Outputs("key values*dtypes").Blocking();
  }
  ops.Add("Barrier", 0, DeclareBarrier);
  ops.Add("BarrierClose", 1, OnBarrier(CloseBarrier)).NoOutputs().Stateful();
  ops.Add("BarrierIncompleteSize", 1, OnBarrier(CountTuples)).Stateful();
  ops.Add("BarrierInsertMany", 3, OnBarrier(InsertInBarrier)).NoOutputs().Stateful();
  ops.Add("BarrierReadySize", 1, OnBarrier(CountTuples)).Stateful();
  ops.Add("BarrierTakeMany", 2, OnBarrier(TakeFromBarrier))
      .Outputs("indices keys values*component_types")
      .Blocking();
}

}  // namespace berth
