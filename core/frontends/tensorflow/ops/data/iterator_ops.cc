// Ops that read datasets. They find their iterator while they run, so one that is chosen by a fed
// handle or made inside a function does not cut the program.

#include <memory>

#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/ops/data/object_keeper.h"
#include "core/frontends/tensorflow/ops/flow/objects.h"
#include "core/frontends/tensorflow/resources/datasets/iterator.h"
#include "core/frontends/tensorflow/resources/datasets/iterator_closer.h"
#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/tables/lookup_table.h"

namespace berth {
namespace {

// What a node declares of the elements that it gives.
struct ElementSpec {
  explicit ElementSpec(OpContext& op)
      : types(op.Types("output_types")), shapes(op.Shapes("output_shapes")) {
    shapes.resize(types.size());
  }

  std::vector<Type> ResultTypes() const {
    std::vector<Type> results;
    for (size_t i = 0; i < types.size(); ++i) {
      const bool is_object = types[i] == DType::kVariant || types[i] == DType::kResource;
      results.push_back(is_object ? Type::Opaque() : Type::Declared(types[i], shapes[i]));
    }
    return results;
  }

  std::vector<DType> types;
  std::vector<PartialShape> shapes;
};

absl::Status ReturnElement(OpContext& op, std::function<absl::StatusOr<Element>(HostCall&)> get) {
  const ElementSpec spec(op);
  return ReturnCalled(op, AllInputs(op), spec.ResultTypes(),
                      [spec, get = std::move(get)](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(Element element, get(call));
                        BERTH_RETURN_IF_ERROR(CheckElement(element, spec.types, spec.shapes));
                        std::ranges::move(element, call.results.begin());
                        return absl::OkStatus();
                      });
}

absl::StatusOr<std::shared_ptr<Iterator>> IteratorIn(const Datum& datum) {
  auto iterator = ObjectIn<Iterator>(datum);
  BERTH_REQUIRE(iterator != nullptr, "the handle is not that of an iterator");
  return iterator;
}

absl::StatusOr<DatasetPtr> DatasetIn(const HostCall& call) {
  DatasetInputs inputs(call.arguments);
  DatasetPtr dataset = inputs.dataset(0);
  BERTH_RETURN_IF_ERROR(inputs.status());
  return dataset;
}

absl::Status DeclareIterator(OpContext& op) {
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
  return ReturnCalled(op, AllInputs(op), {}, [](HostCall& call) -> absl::Status {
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
  const auto iterator = op.resource<Iterator>(0, "an iterator that the graph names");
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

absl::Status ReduceDataset(OpContext& op) {
  const ClosureInputs f = ClosureAt(op, 1 + op.Types("Tstate").size());
  return ReturnElement(op, [f](HostCall& call) -> absl::StatusOr<Element> {
    DatasetInputs inputs(call.arguments);
    const Closure reduce = inputs.closure(f);
    Element state = inputs.range(1, f.first);
    Cursor cursor = inputs.dataset(0)->Open();
    BERTH_RETURN_IF_ERROR(inputs.status());
    Pull pull(call.step);
    while (true) {
      BERTH_ASSIGN_OR_RETURN(const std::optional<Element> next, cursor.Next(pull));
      if (!next) return state;
      state.insert(state.end(), next->begin(), next->end());
      BERTH_ASSIGN_OR_RETURN(state, pull.Call(reduce, std::exchange(state, {})));
    }
  });
}

absl::Status DatasetToSingleElement(OpContext& op) {
  return ReturnElement(op, [](HostCall& call) -> absl::StatusOr<Element> {
    BERTH_ASSIGN_OR_RETURN(const DatasetPtr dataset, DatasetIn(call));
    Cursor cursor = dataset->Open();
    Pull pull(call.step);
    BERTH_ASSIGN_OR_RETURN(std::optional<Element> only, cursor.Next(pull));
    BERTH_REQUIRE(only, "Dataset was empty.");
    BERTH_RETURN_IF_ERROR(cursor.Next(pull).status());
    BERTH_REQUIRE(cursor.ended(), "Dataset had more than one element.");
    return *std::move(only);
  });
}

absl::Status DatasetCardinality(OpContext& op) {
  return ReturnCalled(op, AllInputs(op), {Type::Tensor(DType::kInt64, {})},
                      [](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(const DatasetPtr dataset, DatasetIn(call));
                        call.results[0] = HostTensor::Scalar(dataset->cardinality());
                        return absl::OkStatus();
                      });
}

absl::Status FillTable(LookupTable& table, const Dataset& pairs, StepServices& step) {
  const TableSpec& spec = table.spec();
  BERTH_REQUIRE(pairs.cardinality() != kInfiniteCardinality, "the dataset of table '", table.name(),
                "' has no end");
  HostCharge charge("the dataset of a table", "Use fewer entries, or hash buckets.");
  HostTensors keys;
  HostTensors values;
  Cursor cursor = pairs.Open();
  Pull pull(step);
  while (true) {
    BERTH_ASSIGN_OR_RETURN(const std::optional<Element> pair, cursor.Next(pull));
    if (!pair) break;
    BERTH_RETURN_IF_ERROR(CheckElement(*pair, {spec.key_type, spec.value_type},
                                       {PartialShape{Shape{}}, PartialShape{spec.value_shape}}));
    BERTH_RETURN_IF_ERROR(charge.Add(KeptBytes(*pair)));
    keys.push_back(std::get<HostTensor>((*pair)[0]));
    values.push_back(std::get<HostTensor>((*pair)[1]));
  }
  BERTH_ASSIGN_OR_RETURN(const HostTensor all_keys,
                         StackPadded(keys, {}, HostTensor(spec.key_type, {})));
  BERTH_ASSIGN_OR_RETURN(const HostTensor all_values,
                         StackPadded(values, spec.value_shape, HostTensor(spec.value_type, {})));
  return table.Initialize(all_keys, all_values);
}

absl::Status InitializeTableFromDataset(OpContext& op) {
  const auto table = op.resource<LookupTable>(0, "a lookup table");
  return ReturnCalled(op, {op.any_input(1)}, {}, [table](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const DatasetPtr dataset, DatasetIn(call));
    return FillTable(*table, *dataset, call.step);
  });
}

}  // namespace

void AddIteratorOps(OpTable& ops) {
  constexpr std::string_view kComponents = "components*output_types";
  for (const char* name : {"Iterator", "IteratorV2", "OneShotIterator"}) {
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
  ops.Add("DatasetToSingleElement", 1, DatasetToSingleElement).Outputs(kComponents).ReadsDataset();
  ops.Add("ReduceDataset", kVariadic, ReduceDataset).Outputs(kComponents).ReadsDataset();
  AddOnceExperimental(ops, "DatasetCardinality", 1, DatasetCardinality);
  ops.Add("InitializeTableFromDataset", 2, InitializeTableFromDataset).NoOutputs().ReadsDataset();
}

}  // namespace berth
