// The datasets with which a pipeline starts, and the parsers of their records.

#include <algorithm>
#include <map>

#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/ops/data/sparse_batches.h"
#include "core/frontends/tensorflow/ops/parsing/example_parser.h"
#include "core/frontends/tensorflow/ops/parsing/fields.h"
#include "core/frontends/tensorflow/resources/datasets/generating.h"
#include "core/frontends/tensorflow/resources/datasets/grouping.h"
#include "core/frontends/tensorflow/resources/datasets/mapping.h"
#include "core/frontends/tensorflow/resources/datasets/sequencing.h"
#include "core/frontends/tensorflow/resources/datasets/shuffling.h"
#include "core/frontends/tensorflow/resources/datasets/sources.h"
#include "core/frontends/tensorflow/resources/host/waiting.h"
#include "core/ir/session_notes.h"

namespace berth {
namespace {

using Kind = RecordFormat::Kind;

absl::Status RangeDataset(OpContext& op) {
  const std::vector<DType> types = op.Types("output_types");
  BERTH_REQUIRE(types.size() == 1, "a range has one component, not ", types.size());
  return ReturnDataset(op, [dtype = types[0]](DatasetInputs& in) {
    return FromRange(in.integer(0), in.integer(1), in.integer(2), dtype);
  });
}

absl::StatusOr<Recipe> Records(DatasetInputs& in, RecordFormat format,
                               const std::string& compression) {
  BERTH_ASSIGN_OR_RETURN(format.compression, CompressionNamed(compression));
  return FromRecords(in.strings(0), format);
}

absl::StatusOr<Recipe> FixedLengthRecords(DatasetInputs& in) {
  const RecordFormat format = {.kind = Kind::kFixedLength,
                               .header = in.integer(1),
                               .record_bytes = in.integer(2),
                               .footer_bytes = in.integer(3),
                               .refuses_partial_record = true};
  return Records(in, format, in.size() > 5 ? in.text(5) : "");
}

HostTensors Tensors(DatasetInputs& in, size_t first, size_t end) {
  HostTensors tensors;
  for (size_t i = first; i < end; ++i) tensors.push_back(in.tensor(i));
  return tensors;
}

absl::Status RandomDataset(OpContext& op) {
  const auto make =
      op.Bool("rerandomize_each_iteration", false) ? FromFreshRandomWords : FromRandomWords;
  return ReturnDataset(op,
                       [make](DatasetInputs& in) { return make(in.integer(0), in.integer(1)); });
}

// An element is the indices, the values and the shape of a row.
absl::StatusOr<Recipe> SparseRows(DatasetInputs& in) {
  const HostTensors sparse = Tensors(in, 0, 3);
  BERTH_RETURN_IF_ERROR(CheckSparse(sparse));
  BERTH_ASSIGN_OR_RETURN(const std::vector<HostTensors> rows, SplitSparse(sparse));
  std::vector<Element> elements;
  elements.reserve(rows.size());
  for (const HostTensors& row : rows) elements.emplace_back(row.begin(), row.end());
  return FromElements(std::move(elements));
}

// Applies `parse` to elements that are one string tensor.
Recipe Parsed(const DatasetPtr& records,
              std::function<absl::StatusOr<Element>(const HostTensor&)> parse) {
  return Transformed(records,
                     [parse = std::move(parse)](Pull& pull, const Element& element) -> Pulled {
                       BERTH_RETURN_IF_ERROR(CheckElement(element, {DType::kString}, {}));
                       absl::StatusOr<Element> parsed = parse(std::get<HostTensor>(element[0]));
                       if (parsed.ok()) return parsed;
                       return pull.step().notes().WithSource(parsed.status(), element);
                     });
}

absl::StatusOr<Recipe> CsvRecords(DatasetInputs& in, bool has_exclusions) {
  constexpr size_t kFirstDefault = 8;
  const HostTensors defaults = Tensors(in, kFirstDefault, in.size() - (has_exclusions ? 1 : 0));
  CsvDialect dialect = {in.text(4), in.flag(5), in.text(6), in.integers(7),
                        /*blank_is_field=*/true};
  const Dims excluded = has_exclusions ? in.integers(in.size() - 1) : Dims{};
  for (int64_t column = 0; !excluded.empty() && dialect.selected.size() < defaults.size();
       ++column) {
    if (!std::ranges::binary_search(excluded, column)) dialect.selected.push_back(column);
  }
  BERTH_RETURN_IF_ERROR(dialect.Validate());
  const RecordFormat format = {.kind = Kind::kCsv,
                               .header = in.flag(3) ? 1 : 0,
                               .has_quotes = dialect.quotes,
                               .delimiter = dialect.delimiter[0]};
  BERTH_ASSIGN_OR_RETURN(const DatasetPtr lines, Inner(Records(in, format, in.text(1))));
  return Parsed(lines, [defaults, dialect](const HostTensor& line) -> absl::StatusOr<Element> {
    BERTH_ASSIGN_OR_RETURN(const HostTensors fields, ParseCsv(line, defaults, dialect));
    return Element(fields.begin(), fields.end());
  });
}

Lowering CsvDataset(bool has_exclusions) {
  return [has_exclusions](OpContext& op) -> absl::Status {
    BERTH_REQUIRE(op.input_count() > 8, "a CSV dataset needs at least one column");
    return ReturnDataset(op, [=](DatasetInputs& in) { return CsvRecords(in, has_exclusions); });
  };
}

// Endless batches of the records of some files. Each epoch has each record once.
absl::StatusOr<DatasetPtr> ShuffledRecords(const std::string& pattern, Compression compression,
                                           const ShuffleSpec& shuffle, int64_t batch_size,
                                           StepServices& step) {
  BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, step.storage());
  BERTH_ASSIGN_OR_RETURN(std::vector<std::string> paths, storage->Match(pattern));
  if (paths.empty()) return MakeError(absl::StatusCode::kNotFound, "Found no files at ", pattern);
  BERTH_ASSIGN_OR_RETURN(DatasetPtr records, Inner(FromRecords(StringVector(std::move(paths)),
                                                               {Kind::kTfRecord, compression})));
  BERTH_ASSIGN_OR_RETURN(records, Inner(Shuffled(records, shuffle)));
  BERTH_ASSIGN_OR_RETURN(records, Inner(Repeated(records, -1)));
  return Inner(Batched(records, batch_size, false));
}

// After a restart of the server it begins a new epoch.
absl::Status RecordInput(OpContext& op) {
  struct Pass : Resource {
    using Resource::Resource;
    OneAtATime turn;
    std::optional<Cursor> cursor;
  };
  BERTH_ASSIGN_OR_RETURN(const Compression compression,
                         CompressionNamed(op.String("compression_type", "")));
  BERTH_ASSIGN_OR_RETURN(const auto resource, op.PrivateResource([&] {
    return std::make_shared<Pass>(std::string(op.name()));
  }));
  const auto pass = std::dynamic_pointer_cast<Pass>(resource);
  BERTH_REQUIRE(pass != nullptr, "another kind of node has the name '", op.name(), "'");
  const ShuffleSpec shuffle = {op.Int("file_buffer_size", 10000), op.Int("file_random_seed", 301)};
  const int64_t batch_size = op.Int("batch_size", 32);
  const auto next = [=, pattern = op.String("file_pattern")](HostCall& call) {
    return pass->turn.Run(call.step, pass->name(), [&]() -> absl::Status {
      if (!pass->cursor) {
        BERTH_ASSIGN_OR_RETURN(
            const DatasetPtr batches,
            ShuffledRecords(pattern, compression, shuffle, batch_size, call.step));
        pass->cursor.emplace(batches);
      }
      Pull pull(call.step);
      BERTH_ASSIGN_OR_RETURN(const std::optional<Element> batch, pass->cursor->Next(pull));
      if (!batch) return OutOfRange("the files at ", pattern, " have no records");
      call.results[0] = (*batch)[0];
      return absl::OkStatus();
    });
  };
  return ReturnCalled(op, {}, {Type::OpenTensor(DType::kString)}, next);
}

// The results of ParseExamples as components in the order of their keys.
Element ByKey(const FeatureGroup& features, const HostTensors& parsed) {
  const size_t sparse = features.sparse.size();
  const size_t first_ragged = 3 * sparse + features.dense.size();
  std::map<std::string_view, Datum> components;
  for (size_t i = 0; i < sparse; ++i) {
    components[features.sparse[i].key] = std::make_shared<TensorBundle>(
        HostTensors{parsed[i], parsed[sparse + i], parsed[2 * sparse + i]});
  }
  for (size_t i = 0; i < features.dense.size(); ++i) {
    components[features.dense[i].key] = parsed[3 * sparse + i];
  }
  for (size_t i = 0; i < features.ragged.size(); ++i) {
    components[features.ragged[i].key] = std::make_shared<TensorBundle>(
        HostTensors{parsed[first_ragged + features.ragged.size() + i], parsed[first_ragged + i]});
  }
  Element element;
  for (auto& [key, component] : components) element.push_back(std::move(component));
  return element;
}

absl::Status ParseExampleDataset(OpContext& op) {
  ExampleSchema schema;
  BERTH_ASSIGN_OR_RETURN(
      schema.context,
      FeatureGroupOf(
          op, {op.Strings("sparse_keys"), op.Strings("dense_keys"), op.Strings("ragged_keys")}, "",
          "Tdense"));
  BERTH_RETURN_IF_ERROR(schema.Validate());
  return ReturnDataset(op, [schema](DatasetInputs& in) {
    return Parsed(in.dataset(0),
                  [schema, defaults = Tensors(in, 2, in.size())](
                      const HostTensor& records) -> absl::StatusOr<Element> {
                    BERTH_ASSIGN_OR_RETURN(
                        const HostTensors parsed,
                        ParseExamples(schema, records.Reshaped({records.elements()}), defaults));
                    return ByKey(schema.context, parsed);
                  });
  });
}

}  // namespace

void AddSourceOps(OpTable& ops) {
  ops.Add("RangeDataset", 3, RangeDataset);
  ops.Add("TensorDataset", kVariadic,
          DatasetOp([](DatasetInputs& in) { return FromElements({in.range(0, in.size())}); }));
  ops.Add("TensorSliceDataset", kVariadic,
          DatasetOp([](DatasetInputs& in) { return FromSlices(in.range(0, in.size())); }));
  ops.Add("SparseTensorSliceDataset", 3, DatasetOp(SparseRows));
  AddOnceExperimental(ops, "RandomDataset", 2, RandomDataset);
  ops.Add("RandomDatasetV2", 3, RandomDataset);
  AddOnceExperimental(ops, "MatchingFilesDataset", 1, DatasetOp([](DatasetInputs& in) {
                        return FromMatchingFiles(in.strings(0));
                      }));

  ops.Add("FixedLengthRecordDataset", 5, DatasetOp(FixedLengthRecords));
  ops.Add("FixedLengthRecordDatasetV2", 6, DatasetOp(FixedLengthRecords));
  ops.Add("RecordInput", 0, RecordInput).ReadsDataset();
  ops.Add("TFRecordDataset", 3,
          DatasetOp([](DatasetInputs& in) { return Records(in, {Kind::kTfRecord}, in.text(1)); }));
  ops.Add("TextLineDataset", 3,
          DatasetOp([](DatasetInputs& in) { return Records(in, {Kind::kLines}, in.text(1)); }));

  AddOnceExperimental(ops, "CSVDataset", kVariadic, CsvDataset(false));
  ops.Add("CSVDatasetV2", kVariadic, CsvDataset(true));
  AddOnceExperimental(ops, "ParseExampleDataset", kVariadic, ParseExampleDataset);
  ops.Add("ParseExampleDatasetV2", kVariadic, ParseExampleDataset);
}

}  // namespace berth
