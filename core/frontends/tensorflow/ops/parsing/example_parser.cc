#include "core/frontends/tensorflow/ops/parsing/example_parser.h"

#include <algorithm>
#include <array>

#include "core/frontends/tensorflow/resources/host/batching.h"
#include "google/protobuf/arena.h"
#include "proto/tensorflow/example.pb.h"

namespace berth {
namespace {

using tensorflow::Feature;
using tensorflow::SequenceExample;
using Splits = std::vector<int64_t>;  // Where each row starts, and where the last ends.

struct Examples {
  // What an error about a record begins with.
  std::string Naming(int64_t record) const {
    return record < std::ssize(names) && !names[record].empty()
               ? absl::StrCat("Name: ", Unquoted(names[record]), ", ")
               : "";
  }

  std::vector<const SequenceExample*> records;
  absl::Span<const std::string> names;
};

// As the lists of a Feature are called.
std::string_view ListKind(DType dtype) {
  return dtype == DType::kString ? "bytes" : dtype == DType::kFloat32 ? "float" : "int64";
}

// Null if the map has no such key.
template <typename Entries>
auto Lookup(const Entries& entries, const std::string& key) -> decltype(&entries[0].value()) {
  for (int i = entries.size() - 1; i >= 0; --i) {
    if (entries[i].key() == key) return &entries[i].value();
  }
  return nullptr;
}

DType TypeOf(const Feature* feature) {
  if (feature == nullptr) return DType::kInvalid;
  if (feature->has_bytes_list()) return DType::kString;
  if (feature->has_float_list()) return DType::kFloat32;
  return feature->has_int64_list() ? DType::kInt64 : DType::kInvalid;
}

int64_t CountOf(const Feature& feature) {
  return feature.bytes_list().value_size() + feature.float_list().value_size() +
         feature.int64_list().value_size();
}

int64_t LongestRow(const Splits& splits) {
  int64_t longest = 0;
  for (size_t i = 1; i < splits.size(); ++i) longest = std::max(longest, splits[i] - splits[i - 1]);
  return longest;
}

// All the values of one feature.
struct Gathered {
  HostTensor values;
  std::vector<Splits> levels;  // Records into values, or records into steps and steps into values.
  std::vector<bool> present;   // For each record.
  const Examples* examples = nullptr;
  bool in_lists = false;

  int64_t records() const { return std::ssize(present); }

  // Says where cell `index` is: that is a record, or a step among those of all the records.
  std::string Place(std::string_view kind, const FeatureSpec& spec, int64_t index) const {
    int64_t record = index;
    if (in_lists) {
      record = std::ranges::upper_bound(levels[0], index) - levels[0].begin() - 1;
      index -= levels[0][record];
    }
    return absl::StrCat(
        examples->Naming(record), kind, ": ", Unquoted(spec.key), ", Index: ", index,
        in_lists && records() > 1 ? absl::StrCat(" of record ", record) : "", ".  ");
  }
};

// `cells` may hold nulls.
absl::Status GatherValues(const std::vector<const Feature*>& cells, const FeatureSpec& spec,
                          Gathered& gathered) {
  Splits& splits = gathered.levels.emplace_back(1, 0);
  for (const Feature* cell : cells) {
    const DType dtype = TypeOf(cell);
    BERTH_REQUIRE(
        dtype == spec.dtype || dtype == DType::kInvalid,
        gathered.Place(gathered.in_lists ? "Feature list" : "Key", spec, std::ssize(splits) - 1),
        "Data types don't match. Expected type: ", ListKind(spec.dtype),
        "  Feature is: ", ListKind(dtype), "_list");
    splits.push_back(splits.back() + (cell == nullptr ? 0 : CountOf(*cell)));
  }
  BERTH_ASSIGN_OR_RETURN(gathered.values, HostTensor::Allocate(spec.dtype, {splits.back()}));
  for (size_t i = 0; i < cells.size(); ++i) {
    const auto copy = [&]<typename T>(const auto& list, const T&) {
      std::copy(list.begin(), list.end(), gathered.values.values<T>().begin() + splits[i]);
    };
    const DType dtype = TypeOf(cells[i]);
    if (dtype == DType::kString) copy(cells[i]->bytes_list().value(), std::string());
    if (dtype == DType::kFloat32) copy(cells[i]->float_list().value(), float{});
    if (dtype == DType::kInt64) copy(cells[i]->int64_list().value(), int64_t{});
  }
  return absl::OkStatus();
}

absl::StatusOr<Gathered> Gather(const Examples& examples, const FeatureSpec& spec, bool in_lists) {
  Gathered gathered;
  gathered.examples = &examples;
  gathered.in_lists = in_lists;
  std::vector<const Feature*> cells;
  if (in_lists) gathered.levels.emplace_back(1, 0);
  for (const SequenceExample* example : examples.records) {
    if (in_lists) {
      const auto* list = Lookup(example->feature_lists().feature_list(), spec.key);
      gathered.present.push_back(list != nullptr);
      if (list != nullptr) {
        for (const Feature& step : list->feature()) cells.push_back(&step);
      }
      gathered.levels[0].push_back(std::ssize(cells));
    } else {
      cells.push_back(Lookup(example->context().feature(), spec.key));
      gathered.present.push_back(TypeOf(cells.back()) != DType::kInvalid);
    }
  }
  BERTH_RETURN_IF_ERROR(GatherValues(cells, spec, gathered));
  return gathered;
}

// Indices, values and shape. Unless `batched`, they lack the axis of the records.
HostTensors AsSparse(const Gathered& gathered, bool batched) {
  std::vector<int64_t> shape;
  if (batched) shape.push_back(gathered.records());
  for (const Splits& level : gathered.levels) shape.push_back(LongestRow(level));
  const HostTensor indices(DType::kInt64, {gathered.values.elements(), std::ssize(shape)});
  Splits rows(gathered.levels.size());  // The row of each level that holds the value at hand.
  for (int64_t i = 0; i < gathered.values.elements(); ++i) {
    int64_t* index = indices.values<int64_t>().data() + (i + 1) * shape.size();
    int64_t item = i;
    for (size_t level = rows.size(); level-- > 0; item = rows[level]) {
      while (gathered.levels[level][rows[level] + 1] <= item) ++rows[level];
      *--index = item - gathered.levels[level][rows[level]];
    }
    if (batched) *--index = item;
  }
  return {indices, gathered.values, Int64Vector(shape)};
}

std::string FeaturesOf(const SequenceExample& example) {
  constexpr int kMostNamed = 30;
  const auto& features = example.context().feature();
  std::string text = features.empty() ? ", which has no feature" : ", which has";
  for (int i = 0; i < std::min(features.size(), kMostNamed); ++i) {
    const auto& feature = features[i].value();
    const DType dtype = TypeOf(&feature);
    absl::StrAppend(
        &text, i == 0 ? " " : ", ", Quoted(features[i].key()), " (",
        dtype == DType::kInvalid ? "empty" : absl::StrCat(CountOf(feature), " of ", dtype), ")");
  }
  return features.size() > kMostNamed
             ? absl::StrCat(text, " and ", features.size() - kMostNamed, " more")
             : text;
}

absl::Status WrongCount(const Gathered& gathered, const FeatureSpec& spec, int64_t index,
                        int64_t count) {
  const bool varies = !spec.shape.empty() && spec.shape[0] < 0;
  return InvalidArgument(
      gathered.Place("Key", spec, index), "Number of ", ListKind(spec.dtype),
      varies ? " values is not a multiple of stride length." : " values != expected.",
      "  values size: ", count, " but output shape: ", PartialShape{spec.shape}.ToString());
}

absl::StatusOr<HostTensor> AsFixed(const Gathered& gathered, const FeatureSpec& spec,
                                   const HostTensor& fallback) {
  const int64_t size = NumElements(spec.shape);
  const bool required = fallback.elements() == 0;
  BERTH_REQUIRE(required || fallback.elements() == size, "the default of feature ",
                Quoted(spec.key), " is ", fallback.Describe(), ", but its shape is ",
                ShapeString(spec.shape));
  BERTH_ASSIGN_OR_RETURN(
      HostTensor dense,
      HostTensor::Allocate(spec.dtype, BatchShape(gathered.records(), spec.shape)));
  const Splits& splits = gathered.levels[0];
  for (int64_t i = 0; i < gathered.records(); ++i) {
    if (gathered.present[i]) {
      if (splits[i + 1] - splits[i] != size)
        return WrongCount(gathered, spec, i, splits[i + 1] - splits[i]);
      CopyElements(gathered.values, splits[i], dense, i * size, size);
    } else {
      BERTH_REQUIRE(!required, gathered.examples->Naming(i), "Feature: ", Unquoted(spec.key),
                    " (data type: ", ListKind(spec.dtype),
                    ") is required but could not be found in record ", i,
                    FeaturesOf(*gathered.examples->records[i]));
      CopyElements(fallback, 0, dense, i * size, size);
    }
  }
  return dense;
}

// [records, longest, step...], for a feature whose values are a whole number of steps.
absl::StatusOr<HostTensor> AsPadded(const Gathered& gathered, const FeatureSpec& spec,
                                    const Splits& splits, const Shape& step,
                                    const HostTensor& fill) {
  BERTH_REQUIRE(fill.elements() == 1, "the padding of feature ", Quoted(spec.key),
                " must be one value, but is ", fill.Describe());
  const int64_t size = std::max<int64_t>(NumElements(step), 1);
  const int64_t longest =
      gathered.levels.size() == 2 ? LongestRow(gathered.levels[0]) : LongestRow(splits) / size;
  BERTH_ASSIGN_OR_RETURN(HostTensor dense,
                         Filled(fill, BatchShape(gathered.records(), BatchShape(longest, step))));
  for (int64_t i = 0; i < gathered.records(); ++i) {
    const int64_t count = splits[i + 1] - splits[i];
    if (count % size != 0 || count > dense.Row(i).elements())
      return WrongCount(gathered, spec, i, count);
    CopyElements(gathered.values, splits[i], dense.Row(i), 0, count);
  }
  return dense;
}

absl::StatusOr<HostTensor> AsDenseList(const Gathered& gathered, const FeatureSpec& spec) {
  const Splits& steps = gathered.levels[1];
  for (int64_t i = 0; i + 1 < std::ssize(steps); ++i) {
    const int64_t count = steps[i + 1] - steps[i];
    if (count != NumElements(spec.shape)) return WrongCount(gathered, spec, i, count);
  }
  const int64_t lacking = std::ranges::find(gathered.present, false) - gathered.present.begin();
  BERTH_REQUIRE(spec.may_be_missing || lacking == gathered.records(),
                gathered.examples->Naming(lacking), "Feature list ", Quoted(spec.key),
                " is required but could not be found. Did you ",
                "mean to give it allow_missing=True?");
  Splits splits = gathered.levels[0];
  for (int64_t& split : splits) split = steps[split];
  return AsPadded(gathered, spec, splits, spec.shape, HostTensor(spec.dtype, {}));
}

absl::StatusOr<HostTensor> AsDense(const Gathered& gathered, const FeatureSpec& spec,
                                   const HostTensor& fallback) {
  BERTH_REQUIRE(fallback.dtype() == spec.dtype, "the default of feature ", Quoted(spec.key),
                " must be ", spec.dtype, ", but is ", fallback.Describe());
  if (spec.shape.empty() || spec.shape[0] >= 0) return AsFixed(gathered, spec, fallback);
  return AsPadded(gathered, spec, gathered.levels[0],
                  Shape(spec.shape.begin() + 1, spec.shape.end()), fallback);
}

HostTensor LengthsOf(const Splits& splits) {
  Splits lengths(splits.size() - 1);
  for (size_t i = 0; i < lengths.size(); ++i) lengths[i] = splits[i + 1] - splits[i];
  return Int64Vector(lengths);
}

absl::Status ParseGroup(const ExampleSchema& schema, bool in_lists, const Examples& examples,
                        bool batched, TensorSpan defaults, HostTensors& results) {
  enum Part : uint8_t { kSparse = 0, kDense = 3, kLengths, kRagged, kSplits, kParts = kSplits + 2 };
  std::array<HostTensors, kParts> parts;
  const FeatureGroup& group = in_lists ? schema.lists : schema.context;
  for (const FeatureSpec& spec : group.sparse) {
    BERTH_ASSIGN_OR_RETURN(const Gathered gathered, Gather(examples, spec, in_lists));
    const HostTensors sparse = AsSparse(gathered, batched);
    for (size_t i = 0; i < sparse.size(); ++i) parts[kSparse + i].push_back(sparse[i]);
  }
  for (const FeatureSpec& spec : group.dense) {
    BERTH_ASSIGN_OR_RETURN(const Gathered gathered, Gather(examples, spec, in_lists));
    BERTH_ASSIGN_OR_RETURN(const HostTensor dense,
                           in_lists ? AsDenseList(gathered, spec)
                                    : AsDense(gathered, spec, defaults[parts[kDense].size()]));
    parts[kDense].push_back(batched ? dense : dense.Row(0));
    if (in_lists && schema.gives_lengths) {
      const HostTensor lengths = LengthsOf(gathered.levels[0]);
      parts[kLengths].push_back(batched ? lengths : lengths.Row(0));
    }
  }
  for (const FeatureSpec& spec : group.ragged) {
    BERTH_ASSIGN_OR_RETURN(const Gathered gathered, Gather(examples, spec, in_lists));
    parts[kRagged].push_back(gathered.values);
    for (size_t i = 0; i < gathered.levels.size(); ++i) {
      const Splits& splits = gathered.levels[i];
      parts[kSplits + i].push_back(
          HostTensor::FromIntegers(spec.splits_type, {std::ssize(splits)}, splits));
    }
  }
  for (const HostTensors& part : parts) results.insert(results.end(), part.begin(), part.end());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<HostTensors> ParseExamples(const ExampleSchema& schema, const HostTensor& records,
                                          TensorSpan defaults,
                                          absl::Span<const std::string> names) {
  BERTH_REQUIRE(records.dtype() == DType::kString && records.rank() <= 1,
                "Expected serialized to be a scalar or vector of strings, got ",
                records.Describe());
  BERTH_REQUIRE(defaults.size() == schema.context.dense.size(),
                "Expected len(dense_defaults) == len(dense_keys) but got: ", defaults.size(),
                " vs. ", schema.context.dense.size());
  google::protobuf::Arena arena;
  Examples examples = {.records = {}, .names = names};
  for (const std::string& record : records.values<std::string>()) {
    auto* example = google::protobuf::Arena::Create<SequenceExample>(&arena);
    BERTH_REQUIRE(example->ParseFromString(record),
                  "Could not parse example input, value: ", Quoted(record));
    examples.records.push_back(example);
  }
  HostTensors results;
  for (const bool in_lists : {false, true}) {
    BERTH_RETURN_IF_ERROR(
        ParseGroup(schema, in_lists, examples, records.rank() == 1, defaults, results));
  }
  return results;
}

}  // namespace berth
