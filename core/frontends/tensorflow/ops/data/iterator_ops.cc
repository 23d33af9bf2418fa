// Ops on iterators. They find their iterator while they run, so one that is chosen by a fed
// handle or made inside a function does not cut the program.

#include <memory>

#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/ops/data/object_keeper.h"
#include "core/frontends/tensorflow/ops/flow/objects.h"
#include "core/frontends/tensorflow/resources/datasets/iterator.h"
#include "core/frontends/tensorflow/resources/datasets/iterator_closer.h"

namespace berth {
namespace {

absl::StatusOr<std::shared_ptr<Iterator>> IteratorIn(const Datum& datum) {
  auto iterator = ObjectIn<Iterator>(datum);
  BERTH_REQUIRE(iterator != nullptr, "the handle is not that of an iterator");
  return iterator;
}

absl::Status DeclareIterator(OpContext& op) {
  if (op.Strings("devices").size() > 1)
    return Unimplemented("an iterator can feed only one device");
  std::optional<FunctionRef> factory;
  if (op.op() == "OneShotIterator") factory = op.Function("dataset_factory");
  BERTH_ASSIGN_OR_RETURN(auto iterator, op.SharedResource([&] {
    return std::make_shared<Iterator>(op.ResourceName(), factory);
  }));
  BERTH_ASSIGN_OR_RETURN(const auto closer, IteratorCloser::Of(op.scope().resources));
  closer->Add(std::dynamic_pointer_cast<Iterator>(iterator));
  return op.ReturnHandle(std::move(iterator));
}

// A new iterator on each execution, which lives as long as the step holds it. It is its own
// deleter.
absl::Status AnonymousIterator(OpContext& op) {
  const std::vector<Type> types(op.output_count(), Type::Opaque());
  return ReturnCalled(op, {}, types,
                      [name = std::string(op.name()),
                       &resources = op.scope().resources](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(const auto closer, IteratorCloser::Of(resources));
                        const auto iterator = std::make_shared<Iterator>(name);
                        closer->Add(iterator);
                        std::ranges::fill(call.results, Datum(iterator));
                        return absl::OkStatus();
                      });
}

absl::Status MakeIterator(OpContext& op) {
  // That of several devices gives the number of its pass, which nothing here needs.
  const std::vector<Type> results(op.output_count(), Type::Tensor(DType::kInt64, {}));
  return ReturnCalled(op, AllInputs(op), results, [](HostCall& call) -> absl::Status {
    std::ranges::fill(call.results, Datum(HostTensor::Scalar(int64_t{1})));
    BERTH_ASSIGN_OR_RETURN(const DatasetPtr dataset, DatasetIn(call));
    BERTH_ASSIGN_OR_RETURN(const auto iterator, IteratorIn(call.arguments[1]));
    return iterator->Initialize(call.step, dataset);
  });
}

Pulled PullFromIterator(HostCall& call) {
  BERTH_ASSIGN_OR_RETURN(const auto iterator, IteratorIn(call.arguments[0]));
  return iterator->Next(call.step);
}

absl::Status IteratorGetNext(OpContext& op) {
  return ReturnElement(op, [](HostCall& call) -> absl::StatusOr<Element> {
    BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, PullFromIterator(call));
    if (!next) return OutOfRange("End of sequence");
    return *std::move(next);
  });
}

absl::Status IteratorGetNextAsOptional(OpContext& op) {
  const ElementSpec spec(op);
  const Type result = {.kind = Type::Kind::kOptional, .parts = spec.ResultTypes()};
  return ReturnCalled(op, AllInputs(op), {result}, [spec](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(std::optional<Element> next, PullFromIterator(call));
    if (next) BERTH_RETURN_IF_ERROR(CheckElement(*next, spec.types, spec.shapes));
    call.results[0] = std::make_shared<Optional>(std::move(next));
    return absl::OkStatus();
  });
}

// A handle is a key of the session's own resources, so it opens nothing of another session.
absl::Status IteratorToStringHandle(OpContext& op) {
  if (!op.any_input(0).Is(Type::Kind::kResource)) {
    return ReturnCalled(op, AllInputs(op), {Type::Tensor(DType::kString, {})},
                        [&resources = op.scope().resources](HostCall& call) -> absl::Status {
                          BERTH_ASSIGN_OR_RETURN(const auto anonymous,
                                                 IteratorIn(call.arguments[0]));
                          BERTH_ASSIGN_OR_RETURN(const auto closer, IteratorCloser::Of(resources));
                          closer->Hold(anonymous);
                          call.results[0] = StringScalar(anonymous->handle());
                          return absl::OkStatus();
                        });
  }
  const auto iterator = op.resource<Iterator>(0, "an iterator");
  BERTH_RETURN_IF_ERROR(op.builder().status());
  BERTH_RETURN_IF_ERROR(
      op.scope().resources.FindOrCreate(iterator->handle(), [&] { return iterator; }).status());
  return op.Return(op.builder().Constant(StringScalar(iterator->handle())));
}

absl::Status IteratorFromStringHandle(OpContext& op) {
  return ReturnCalled(op, {ScalarInput(op, 0, DType::kString)}, {Type::Opaque()},
                      [&resources = op.scope().resources](HostCall& call) -> absl::Status {
                        const std::string& handle = TextOf(call.tensor(0));
                        auto iterator = std::dynamic_pointer_cast<Iterator>(resources.Find(handle));
                        if (iterator == nullptr) {
                          BERTH_ASSIGN_OR_RETURN(const auto closer, IteratorCloser::Of(resources));
                          iterator = closer->Find(handle);
                        }
                        BERTH_REQUIRE(iterator != nullptr, "Could not parse ", Quoted(handle),
                                      " as the handle of an iterator of this session. Feed what ",
                                      "session.run(iterator.string_handle()) returns.");
                        call.results[0] = std::move(iterator);
                        return absl::OkStatus();
                      });
}

// The place of an iterator in a checkpoint is a string, where TensorFlow has a variant.
constexpr std::string_view kIteratorFormat = "Berth iterator";

absl::Status KeepIterator(const Datum& handle, Archive archive, const OpTable& ops,
                          ResourceStore& resources, StepServices& step) {
  BERTH_ASSIGN_OR_RETURN(const auto iterator, IteratorIn(handle));
  BERTH_RETURN_IF_ERROR(archive.KeepFormat(kIteratorFormat));
  ObjectKeeper objects(archive, ops, resources, step);
  return iterator->KeepPlace(step, archive, [&] { objects.Finish(); });
}

absl::Status SerializeIterator(const OpTable& ops, OpContext& op) {
  const auto save = [&ops, &resources = op.scope().resources](HostCall& call) {
    const HostTensor saved(DType::kString, {});
    call.results[0] = saved;
    return KeepIterator(call.arguments[0], Archive::Into(saved.values<std::string>()[0]), ops,
                        resources, call.step);
  };
  return ReturnCalled(op, AllInputs(op), {Type::Tensor(DType::kString, {})}, save);
}

absl::Status DeserializeIterator(const OpTable& ops, OpContext& op) {
  const auto restore = [&ops, &resources = op.scope().resources](HostCall& call) {
    return KeepIterator(call.arguments[0], Archive::From(TextOf(call.tensor(1))), ops, resources,
                        call.step);
  };
  return ReturnCalled(op, {op.any_input(0), ScalarInput(op, 1, DType::kString)}, {}, restore);
}

}  // namespace

void AddIteratorOps(OpTable& ops) {
  constexpr std::string_view kComponents = "components*output_types";
  for (const char* name : {"Iterator", "IteratorV2", "MultiDeviceIterator", "OneShotIterator"}) {
    ops.Add(name, 0, DeclareIterator);
  }
  ops.Add("AnonymousIterator", 0, AnonymousIterator).Stateful();
  ops.Add("AnonymousIteratorV2", 0, AnonymousIterator).Outputs("handle deleter").Stateful();
  ops.Add("AnonymousIteratorV3", 0, AnonymousIterator).Stateful();
  ops.Add("DeleteIterator", 2, [](OpContext&) { return absl::OkStatus(); }).NoOutputs();
  ops.Add("MakeIterator", 2, MakeIterator).NoOutputs().ReadsDataset();
  for (const char* name : {"IteratorGetNext", "IteratorGetNextSync"}) {
    ops.Add(name, 1, IteratorGetNext).Outputs(kComponents).ReadsDataset();
  }
  ops.Add("IteratorGetNextAsOptional", 1, IteratorGetNextAsOptional).ReadsDataset();
  ops.Add("SerializeIterator", 1, std::bind_front(SerializeIterator, std::cref(ops)))
      .ReadsDataset();
  ops.Add("DeserializeIterator", 2, std::bind_front(DeserializeIterator, std::cref(ops)))
      .NoOutputs()
      .ReadsDataset();
  ops.Add("IteratorToStringHandle", 1, IteratorToStringHandle);
  ops.Add("IteratorFromStringHandle", 1, IteratorFromStringHandle);
  ops.Add("IteratorFromStringHandleV2", 1, IteratorFromStringHandle);
  ops.Add("MultiDeviceIteratorFromStringHandle", 1, IteratorFromStringHandle);
  ops.Add("MultiDeviceIteratorGetNextFromShard", 3, IteratorGetNext)
      .Outputs(kComponents)
      .ReadsDataset();
  ops.Add("MultiDeviceIteratorInit", 3, MakeIterator).ReadsDataset();
  ops.Add("MultiDeviceIteratorToStringHandle", 1, IteratorToStringHandle);
}

}  // namespace berth
