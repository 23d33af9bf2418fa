#include <memory>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/queues/pipeline_ops.h"
#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/queues/queue.h"

namespace berth {
namespace {

using Kind = QueueSpec::Kind;
using QueuePtr = std::shared_ptr<Queue>;

absl::StatusOr<std::shared_ptr<Resource>> SharedQueue(OpContext& op, const QueueSpec& spec) {
  return op.SharedResource([&]() -> absl::StatusOr<std::shared_ptr<Resource>> {
    BERTH_RETURN_IF_ERROR(spec.Validate());
    return std::make_shared<Queue>(op.ResourceName(), spec);
  });
}

std::string Difference(const QueueSpec& made, const QueueSpec& wanted) {
  if (made.kind != wanted.kind) return "another op";
  if (made.capacity != wanted.capacity)
    return absl::StrCat("capacity ", made.capacity, ", not ", wanted.capacity);
  if (made.types != wanted.types) return "other component types";
  if (made.shapes != wanted.shapes) return "other component shapes";
  return made.min_after_dequeue != wanted.min_after_dequeue ? "another min_after_dequeue"
                                                            : "other random seeds";
}

absl::Status DeclareQueue(OpContext& op, Kind kind) {
  QueueSpec spec = {.kind = kind,
                    .types = op.Types("component_types"),
                    .shapes = op.Shapes("shapes"),
                    .capacity = std::max<int64_t>(op.Int("capacity", -1), -1),
                    .min_after_dequeue = op.Int("min_after_dequeue", 0),
                    .seed = op.Int("seed", 0),
                    .seed2 = op.Int("seed2", 0)};
  if (kind == Kind::kPriority) {
    spec.types.insert(spec.types.begin(), DType::kInt64);
    if (!spec.shapes.empty()) spec.shapes.insert(spec.shapes.begin(), PartialShape{Shape{}});
  }
  BERTH_ASSIGN_OR_RETURN(auto queue, SharedQueue(op, spec));
  const auto* shared = dynamic_cast<const Queue*>(queue.get());
  if (shared != nullptr && spec.seed == 0 && spec.seed2 == 0) {  // That asks for no seed.
    spec.seed = shared->spec().seed;
    spec.seed2 = shared->spec().seed2;
  }
  BERTH_REQUIRE(shared != nullptr && shared->spec() == spec, "Shared queue '", queue->name(),
                "' was made with ",
                shared == nullptr ? "another op" : Difference(shared->spec(), spec));
  return op.ReturnHandle(std::move(queue));
}

absl::Status Enqueue(OpContext& op, const QueuePtr& queue) {
  const auto enqueue = [queue, as_batch = op.op().starts_with("QueueEnqueueMany"),
                        finishes_last =
                            op.Has(kFinishesLastAttribute)](HostCall& call) -> absl::Status {
    if (!finishes_last) return queue->Enqueue(call.step, TensorArguments(call), as_batch);
    struct Started {
      QueuePtr queue;
      std::shared_ptr<Queue::Offer> offer;  // Goes first.
    } started = {queue, nullptr};
    BERTH_ASSIGN_OR_RETURN(started.offer, queue->StartEnqueue(TensorArguments(call), as_batch));
    call.step.AtEnd([started](StepServices& step) {
      return started.queue->FinishEnqueue(step, *started.offer);
    });
    return absl::OkStatus();
  };
  return ReturnCalled(op, op.inputs(op.op() == "Stage" ? 0 : 1), {}, enqueue);
}

// The types of a tuple, or of a batch of `count`, which is -1 if it varies.
std::vector<Type> TupleTypes(const QueueSpec& spec, std::optional<int64_t> count = std::nullopt) {
  std::vector<Type> types;
  for (size_t i = 0; i < spec.types.size(); ++i) {
    PartialShape shape = spec.shapes.empty() ? PartialShape{} : spec.shapes[i];
    if (count && shape.dims) shape.dims = BatchShape(*count, *shape.dims);
    types.push_back(Type::Declared(spec.types[i], shape));
  }
  return types;
}

absl::Status Dequeue(OpContext& op, const QueuePtr& queue) {
  return ReturnCalled(op, {}, TupleTypes(queue->spec()), [queue](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(Queue::Tuple tuple, queue->Dequeue(call.step));
    SetResults(call, std::move(tuple));
    return absl::OkStatus();
  });
}

absl::Status DequeueMany(OpContext& op, const QueuePtr& queue, bool or_fewer) {
  const Value count = ScalarInput(op, 1, DType::kInt32);
  const std::optional<HostTensor> known = op.builder().ConstantOf(count);
  const int64_t rows = known && !or_fewer ? std::max<int64_t>(known->IntegerAt(0), -1) : -1;
  return ReturnCalled(op, {count}, TupleTypes(queue->spec(), rows),
                      [queue, or_fewer](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(
                            Queue::Tuple batch,
                            queue->DequeueMany(call.step, call.tensor(0).IntegerAt(0), or_fewer));
                        SetResults(call, std::move(batch));
                        return absl::OkStatus();
                      });
}

absl::Status Peek(OpContext& op, const QueuePtr& queue) {
  return ReturnCalled(op, {ScalarInput(op, 0, DType::kInt32)}, TupleTypes(queue->spec()),
                      [queue](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(Queue::Tuple tuple,
                                               queue->Peek(call.step, call.tensor(0).IntegerAt(0)));
                        SetResults(call, std::move(tuple));
                        return absl::OkStatus();
                      });
}

absl::Status Clear(OpContext& op, const QueuePtr& queue) {
  return ReturnCalled(op, {}, {}, [queue](HostCall&) {
    queue->Clear();
    return absl::OkStatus();
  });
}

absl::Status Close(OpContext& op, const QueuePtr& queue) {
  const bool cancel = op.Bool("cancel_pending_enqueues", false);
  return ReturnCalled(op, {}, {}, [queue, cancel](HostCall&) { return queue->Close(cancel); });
}

absl::Status Size(OpContext& op, const QueuePtr& queue) {
  return ReturnReading(op, DType::kInt32, [queue] { return queue->size(); });
}

absl::Status IsClosed(OpContext& op, const QueuePtr& queue) {
  return ReturnReading(op, DType::kBool, [queue] { return queue->closed(); });
}

using QueueLowering = std::function<absl::Status(OpContext&, const QueuePtr&)>;

// An op on the queue of input 0.
Lowering OnQueue(QueueLowering lower) {
  return OnResource<Queue>("a queue", [lower = std::move(lower)](OpContext& op,
                                                                 const QueuePtr& queue) {
    BERTH_REQUIRE(op.Int("timeout_ms", -1) == -1,
                  "Timeout not supported yet. Use RunOptions.timeout_in_ms.");
    BERTH_REQUIRE(!op.Has("component_types") || op.Types("component_types") == queue->spec().types,
                  "the component types are not those of queue '", queue->name(), "'");
    return lower(op, queue);
  });
}

// An op on a staging area, which is a queue that each of its ops declares anew.
Lowering OnStagingArea(QueueLowering lower) {
  return [lower = std::move(lower)](OpContext& op) -> absl::Status {
    const int64_t capacity = op.Int("capacity", 0);
    BERTH_ASSIGN_OR_RETURN(
        const auto resource,
        SharedQueue(op, {.types = op.Types("dtypes"),
                         .capacity = capacity > 0 ? capacity : -1,
                         .memory_limit = std::max<int64_t>(op.Int("memory_limit", 0), 0)}));
    const QueuePtr queue = std::dynamic_pointer_cast<Queue>(resource);
    BERTH_REQUIRE(queue != nullptr, "'", resource->name(), "' is not a staging area");
    return lower(op, queue);
  };
}

}  // namespace

void AddQueueOps(OpTable& ops) {
  constexpr std::string_view kTuple = "components*component_types";
  for (const std::string version : {"", "V2"}) {
    for (const auto& [name, kind] :
         {std::pair("FIFOQueue", Kind::kFifo), std::pair("PaddingFIFOQueue", Kind::kPaddingFifo),
          std::pair("PriorityQueue", Kind::kPriority),
          std::pair("RandomShuffleQueue", Kind::kRandomShuffle)}) {
      ops.Add(name + version, 0, [kind](OpContext& op) { return DeclareQueue(op, kind); });
    }
    const auto add = [&](const char* name, int inputs, QueueLowering lower) -> OpDefinition& {
      return ops.Add(name + version, inputs, OnQueue(std::move(lower))).Stateful();
    };
    add("QueueClose", 1, Close).NoOutputs();
    add("QueueDequeue", 1, Dequeue).Outputs(kTuple).Blocking();
    for (const bool or_fewer : {false, true}) {
      add(or_fewer ? "QueueDequeueUpTo" : "QueueDequeueMany", 2,
          [or_fewer](OpContext& op, const QueuePtr& queue) {
            return DequeueMany(op, queue, or_fewer);
          })
          .Outputs(kTuple)
          .Blocking();
    }
    add("QueueEnqueue", kVariadic, Enqueue).NoOutputs().Blocking();
    add("QueueEnqueueMany", kVariadic, Enqueue).NoOutputs().Blocking();
    add("QueueIsClosed", 1, IsClosed);
    add("QueueSize", 1, Size);
  }
  ops.Add("Stage", kVariadic, OnStagingArea(Enqueue)).NoOutputs().Blocking();
  ops.Add("StageClear", 0, OnStagingArea(Clear)).NoOutputs().Stateful();
  ops.Add("StagePeek", 1, OnStagingArea(Peek)).Outputs("values*dtypes").Blocking();
  ops.Add("StageSize", 0, OnStagingArea(Size)).Stateful();
  ops.Add("Unstage", 0, OnStagingArea(Dequeue)).Outputs("values*dtypes").Blocking();
}

}  // namespace berth
