#include "core/frontends/tensorflow/ops/tables/table_ops.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "absl/strings/str_split.h"
#include "core/frontends/tensorflow/ops/parsing/fields.h"
#include "core/frontends/tensorflow/ops/tables/dense_table.h"
#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"
#include "core/frontends/tensorflow/resources/tables/lookup_table.h"

namespace berth {
namespace {

using TablePtr = std::shared_ptr<LookupTable>;

absl::Status RefuseMarkers(const TablePtr& table, const HostTensor& keys) {
  const auto* dense = dynamic_cast<const DenseTable*>(table.get());
  return dense == nullptr ? absl::OkStatus() : dense->RefuseMarkers(keys);
}

// The inputs, if there are any, are the markers of a dense table.
absl::Status DeclareTable(OpContext& op, bool is_mutable) {
  const PartialShape value_shape =
      op.Has("value_shape") ? op.ShapeAttribute("value_shape") : PartialShape{Shape{}};
  BERTH_REQUIRE(value_shape.IsComplete(), "the shape of a table's values must be known, but is ",
                value_shape.ToString());
  BERTH_REQUIRE(!op.op().starts_with("MutableHashTableOfTensors") || value_shape.dims->size() == 1,
                "Default value must be a vector, but has the shape ", value_shape.ToString());
  const TableSpec spec = {op.TypeAttribute("key_dtype"), op.TypeAttribute("value_dtype"),
                          *value_shape.dims, is_mutable};
  BERTH_RETURN_IF_ERROR(spec.Validate());
  HostTensors markers;
  for (int i = 0; i < op.input_count(); ++i) {
    const Value marker = TypedInput(op, i, spec.key_type);
    if (marker.rank() > 0) {
      return Unimplemented("a table's keys must be scalars, but its empty or deleted key is ",
                           marker.Describe());
    }
    BERTH_ASSIGN_OR_RETURN(markers.emplace_back(), op.builder().Known(marker));
  }
  BERTH_REQUIRE(markers.size() < 2 || markers[0] != markers[1],
                "Empty and deleted keys cannot be equal");
  const DenseTable::Buckets buckets = {markers, op.Int("initial_num_buckets", 131072),
                                       op.Float("max_load_factor", 0.8F)};
  BERTH_REQUIRE(
      buckets.least_count >= 4 && std::has_single_bit(static_cast<uint64_t>(buckets.least_count)),
      "Number of buckets must be at least 4 and a power of 2, got: ", buckets.least_count);
  BERTH_REQUIRE(buckets.max_load > 0 && buckets.max_load < 1,
                "max_load_factor must be between 0 and 1, got: ", buckets.max_load);
  BERTH_ASSIGN_OR_RETURN(auto table, op.SharedResource([&]() -> TablePtr {
    if (markers.empty()) return std::make_shared<LookupTable>(op.ResourceName(), spec);
    return std::make_shared<DenseTable>(op.ResourceName(), spec, buckets);
  }));
  return op.ReturnHandle(std::move(table));
}

// An op on the table of input 0.
Lowering OnTable(std::function<absl::Status(OpContext&, const TablePtr&)> lower) {
  return OnResource<LookupTable>("a lookup table", std::move(lower));
}

Lowering Storing(absl::Status (LookupTable::*store)(const HostTensor&, const HostTensor&)) {
  return OnTable([store](OpContext& op, const TablePtr& table) {
    return ReturnCalled(op, op.inputs(1), {}, [store, table](HostCall& call) {
      BERTH_RETURN_IF_ERROR(RefuseMarkers(table, call.tensor(0)));
      return (*table.*store)(call.tensor(0), call.tensor(1));
    });
  });
}

absl::Status Import(OpContext& op, const TablePtr& table) {
  return ReturnCalled(op, op.inputs(1), {}, [table](HostCall& call) {
    auto* dense = dynamic_cast<DenseTable*>(table.get());
    return dense != nullptr ? dense->ImportBuckets(call.tensor(0), call.tensor(1))
                            : table->Import(call.tensor(0), call.tensor(1));
  });
}

absl::Status Remove(OpContext& op, const TablePtr& table) {
  return ReturnCalled(op, {op.input(1)}, {}, [table](HostCall& call) {
    BERTH_RETURN_IF_ERROR(RefuseMarkers(table, call.tensor(0)));
    return table->Remove(call.tensor(0));
  });
}

absl::Status Find(OpContext& op, const TablePtr& table) {
  const Value keys = op.input(1);
  return ReturnCalled(op, {keys, op.input(2)},
                      {Type::Tensor(table->spec().value_type, table->ValuesShape(keys.shape()))},
                      [table](HostCall& call) -> absl::Status {
                        BERTH_RETURN_IF_ERROR(RefuseMarkers(table, call.tensor(0)));
                        BERTH_ASSIGN_OR_RETURN(call.results[0],
                                               table->Find(call.tensor(0), call.tensor(1)));
                        return absl::OkStatus();
                      });
}

absl::Status Export(OpContext& op, const TablePtr& table) {
  return ReturnCalled(
      op, {},
      {Type::OpenTensor(table->spec().key_type), Type::OpenTensor(table->spec().value_type)},
      [table](HostCall& call) -> absl::Status {
        if (const auto* dense = dynamic_cast<const DenseTable*>(table.get())) {
          BERTH_ASSIGN_OR_RETURN(HostTensors buckets, dense->ExportBuckets());
          SetResults(call, std::move(buckets));
          return absl::OkStatus();
        }
        std::tie(call.results[0], call.results[1]) = table->Export();
        return absl::OkStatus();
      });
}

absl::Status Size(OpContext& op, const TablePtr& table) {
  return ReturnReading(op, DType::kInt64, [table] { return table->size(); });
}

// A file with one entry on each line.
struct Vocabulary {
  static constexpr int64_t kWholeLine = -2;
  static constexpr int64_t kLineNumber = -1;

  int64_t size = -1;  // -1 for all lines.
  std::string delimiter;
  int64_t first_number = 0;

  absl::StatusOr<std::vector<std::string>> ReadLines(StepServices& step,
                                                     const std::string& path) const {
    BERTH_ASSIGN_OR_RETURN(RecordFile file,
                           RecordFile::Open(step, path, {RecordFormat::Kind::kLines}));
    std::vector<std::string> lines;
    HostCharge charge(absl::StrCat("the vocabulary ", Quoted(path)), "Give a vocab_size.");
    while (std::ssize(lines) != size) {
      BERTH_ASSIGN_OR_RETURN(std::optional<Record> line, file.Next(step));
      if (!line) break;
      BERTH_REQUIRE(!line->value.empty(), "Invalid content in ", Quoted(path), ": line ",
                    line->place, " is empty");
      BERTH_RETURN_IF_ERROR(charge.Add(sizeof(Record) + line->value.size()));
      lines.push_back(std::move(line->value));
    }
    BERTH_REQUIRE(size < 0 || std::ssize(lines) == size, "Invalid vocab_size in ", Quoted(path),
                  ": expected ", size, " but got ", lines.size());
    return lines;
  }

  absl::StatusOr<HostTensor> Column(const std::vector<std::string>& lines, int64_t index,
                                    DType dtype) const {
    HostTensor column(dtype, {std::ssize(lines)});
    for (int64_t i = 0; i < std::ssize(lines); ++i) {
      std::string field = index == kLineNumber ? absl::StrCat(first_number + i) : lines[i];
      if (index >= 0) {
        const std::vector<std::string_view> fields = absl::StrSplit(lines[i], delimiter);
        BERTH_REQUIRE(index < std::ssize(fields), "Invalid number of columns in line ", i + 1,
                      ": expected at least ", index + 1, " in ", Quoted(lines[i]));
        field = fields[index];
      }
      BERTH_REQUIRE(StoreField(field, column, i), "Field ", Quoted(field), " in line ", i + 1,
                    " is not a valid ", dtype);
    }
    return column;
  }
};

absl::Status InitializeFromTextFile(OpContext& op, const TablePtr& table) {
  const Vocabulary vocabulary = {op.Int("vocab_size", -1), op.String("delimiter", "\t"),
                                 op.Int("offset", 0)};
  const int64_t key = op.Int("key_index");
  const int64_t value = op.Int("value_index");
  BERTH_REQUIRE(vocabulary.delimiter.size() == 1, "delimiter should be only 1 char");
  for (const int64_t index : {key, value}) {
    BERTH_REQUIRE(index >= Vocabulary::kWholeLine && index < kMaxRecordBytes,
                  "a column must be -2, -1 or an index, but is ", index);
  }
  BERTH_REQUIRE(vocabulary.first_number < kMaxElements, "the offset is too large");
  return ReturnCalled(
      op, {ScalarInput(op, 1, DType::kString)}, {}, [=](HostCall& call) -> absl::Status {
        BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> lines,
                               vocabulary.ReadLines(call.step, TextOf(call.tensor(0))));
        return call.step.Suspend([&]() -> absl::Status {
          BERTH_ASSIGN_OR_RETURN(const HostTensor keys,
                                 vocabulary.Column(lines, key, table->spec().key_type));
          BERTH_ASSIGN_OR_RETURN(const HostTensor values,
                                 vocabulary.Column(lines, value, table->spec().value_type));
          return table->Initialize(keys, values);
        });
      });
}

}  // namespace

void AddTableOps(OpTable& ops) {
  for (const std::string version : {"", "V2"}) {
    ops.Add("HashTable" + version, 0, [](OpContext& op) { return DeclareTable(op, false); });
    for (const char* name : {"MutableHashTable", "MutableHashTableOfTensors"}) {
      ops.Add(name + version, 0, [](OpContext& op) { return DeclareTable(op, true); });
    }
    ops.Add("MutableDenseHashTable" + version, version.empty() ? 1 : 2,
            [](OpContext& op) { return DeclareTable(op, true); });
    const auto add = [&](const char* name, int inputs, Lowering lower) -> OpDefinition& {
      return ops.Add(name + version, inputs, std::move(lower)).Stateful();
    };
    add("InitializeTable", 3, Storing(&LookupTable::Initialize)).NoOutputs();
    add("InitializeTableFromTextFile", 2, OnTable(InitializeFromTextFile)).NoOutputs();
    add("LookupTableExport", 1, OnTable(Export)).Outputs("keys values");
    add("LookupTableFind", 3, OnTable(Find));
    add("LookupTableImport", 3, OnTable(Import)).NoOutputs();
    add("LookupTableInsert", 3, Storing(&LookupTable::Insert)).NoOutputs();
    add("LookupTableSize", 1, OnTable(Size));
  }
  ops.Add("LookupTableRemoveV2", 2, OnTable(Remove)).NoOutputs().Stateful();
}

}  // namespace berth
