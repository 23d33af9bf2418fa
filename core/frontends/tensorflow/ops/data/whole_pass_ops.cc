// Ops that read a dataset from its start, with no iterator.

#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/records/record_writer.h"
#include "core/frontends/tensorflow/resources/tables/lookup_table.h"

namespace berth {
namespace {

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

absl::Status DatasetToTfRecord(OpContext& op) {
  return ReturnCalled(op, AllInputs(op), {}, [](HostCall& call) -> absl::Status {
    DatasetInputs inputs(call.arguments);
    Cursor cursor = inputs.dataset(0)->Open();
    const std::string path = inputs.text(1);
    BERTH_ASSIGN_OR_RETURN(const Compression compression, CompressionNamed(inputs.text(2)));
    BERTH_RETURN_IF_ERROR(inputs.status());
    BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, call.step.storage());
    Pull pull(call.step);
    return WriteRecords(
        *storage, path, compression, [&]() -> absl::StatusOr<std::optional<std::string>> {
          BERTH_ASSIGN_OR_RETURN(const std::optional<Element> next, cursor.Next(pull));
          if (!next) return std::nullopt;
          BERTH_RETURN_IF_ERROR(CheckElement(*next, {DType::kString}, {PartialShape{Shape{}}}));
          return TextOf(std::get<HostTensor>((*next)[0]));
        });
  });
}

// Calls a function for each row of its arguments, and stacks the results.
absl::Status MapDefun(OpContext& op) {
  const ClosureInputs f = ClosureAt(op, op.Types("Targuments").size(), "f", "Tcaptured");
  const ElementSpec row(op);
  std::vector<Type> results = row.ResultTypes();
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].kind == Type::Kind::kTensor) results[i] = Type::OpenTensor(row.types[i]);
  }
  return ReturnCalled(op, AllInputs(op), results, [f, row](HostCall& call) -> absl::Status {
    DatasetInputs inputs(call.arguments);
    const Element arguments = inputs.range(0, f.first);
    const Closure function = inputs.closure(f);
    BERTH_RETURN_IF_ERROR(inputs.status());
    const absl::StatusOr<int64_t> count = CountRows(arguments);
    BERTH_REQUIRE(count.ok(), "All inputs must have the same dimension 0. ",
                  count.status().message());
    const Pull pull(call.step);
    HostCharge charge("the results of MapDefun", "Use fewer rows.");
    std::vector<Element> rows;
    for (int64_t i = 0; i < *count; ++i) {
      BERTH_ASSIGN_OR_RETURN(rows.emplace_back(), pull.Call(function, RowOf(arguments, i)));
      BERTH_RETURN_IF_ERROR(CheckElement(rows.back(), row.types, row.shapes));
      BERTH_RETURN_IF_ERROR(charge.Add(KeptBytes(rows.back())));
    }
    for (size_t i = 0; rows.empty() && i < row.types.size(); ++i) {
      BERTH_ASSIGN_OR_RETURN(
          call.results[i],
          HostTensor::Allocate(
              row.types[i],
              BatchShape(0, row.shapes[i].IsComplete() ? *row.shapes[i].dims : Shape())));
    }
    if (rows.empty()) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(Element stacked, StackElements(rows));
    std::ranges::move(stacked, call.results.begin());
    return absl::OkStatus();
  });
}

}  // namespace

void AddWholePassOps(OpTable& ops) {
  constexpr std::string_view kComponents = "components*output_types";
  ops.Add("DatasetToSingleElement", 1, DatasetToSingleElement).Outputs(kComponents).ReadsDataset();
  ops.Add("ReduceDataset", kVariadic, ReduceDataset).Outputs(kComponents).ReadsDataset();
  AddOnceExperimental(ops, "DatasetCardinality", 1, DatasetCardinality);
  ops.Add("InitializeTableFromDataset", 2, InitializeTableFromDataset).NoOutputs().ReadsDataset();
  for (const char* name : {"DatasetToTFRecord", "ExperimentalDatasetToTFRecord"}) {
    ops.Add(name, 3, DatasetToTfRecord).NoOutputs().ReadsDataset();
  }
  ops.Add("MapDefun", kVariadic, MapDefun).Outputs("output*output_types").ReadsDataset();
}

}  // namespace berth
