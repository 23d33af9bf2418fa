// Ops that turn categorical features into bucket numbers.

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/frontends/tensorflow/ops/strings/row_splits.h"
#include "core/frontends/tensorflow/ops/strings/string_hashes.h"
#include "core/frontends/tensorflow/ops/strings/string_map.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"

namespace berth {
namespace {

absl::Status ReturnBuckets(OpContext& op, std::function<uint64_t(std::string_view)> hash) {
  const int64_t buckets = op.Int("num_buckets");
  BERTH_REQUIRE(buckets >= 1, "num_buckets must be at least 1, but is ", buckets);
  return ReturnMapped(op, DType::kInt64,
                      [buckets, hash = std::move(hash)](const std::string& text) {
                        return static_cast<int64_t>(hash(text) % buckets);
                      });
}

absl::Status StringToHashBucket(OpContext& op) {
  return ReturnBuckets(op,
                       [](std::string_view text) { return MurmurHash(text, kTensorFlowHashSeed); });
}

absl::Status StringToHashBucketStrong(OpContext& op) {
  const Dims key = op.Ints("key");
  BERTH_REQUIRE(key.size() == 2, "Key must have 2 elements, but has ", key.size());
  return ReturnBuckets(op, [key](std::string_view text) { return SipHash(text, key[0], key[1]); });
}

std::string_view BytesOf(const HostTensor& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), static_cast<size_t>(numbers.bytes())};
}

// Several strings are hashed as the list of their fingerprints.
uint64_t FingerprintOfRow(const HostTensor& row) {
  if (row.dtype() != DType::kString) return FarmFingerprint(BytesOf(row));
  if (row.elements() == 1) return FarmFingerprint(TextOf(row));
  const HostTensor each(DType::kUint64, {row.elements()});
  std::ranges::transform(row.values<std::string>(), each.values<uint64_t>().begin(),
                         FarmFingerprint);
  return FarmFingerprint(BytesOf(each));
}

absl::Status FingerprintOp(OpContext& op) {
  const Value data = op.input(0);
  BERTH_REQUIRE(data.rank() > 0, "`data` should have at least one dimension");
  const Shape shape = {data.dim(0), sizeof(uint64_t)};
  BERTH_RETURN_IF_ERROR(StringMeter().Add(data.dim(0) * sizeof(uint64_t)));
  const auto hash = [shape](TensorSpan in) -> absl::StatusOr<HostTensors> {
    BERTH_REQUIRE(TextOf(in[1]) == "farmhash64", "Unsupported method: ", Quoted(TextOf(in[1])));
    BERTH_ASSIGN_OR_RETURN(const HostTensor bytes, HostTensor::Allocate(DType::kUint8, shape));
    for (int64_t row = 0; row < shape[0]; ++row) {
      const uint64_t fingerprint = FingerprintOfRow(in[0].Row(row));
      std::memcpy(bytes.data() + row * shape[1], &fingerprint, sizeof(fingerprint));
    }
    return HostTensors{bytes};
  };
  return ReturnComputed(op, {data, ScalarInput(op, 1, DType::kString)},
                        {Type::Tensor(DType::kUint8, shape)}, hash);
}

// A feature's values, and where those of each example start.
struct CrossedColumn {
  HostTensor values;
  std::vector<int64_t> starts;

  int64_t Count(int64_t row) const { return starts[row + 1] - starts[row]; }
  bool is_text() const { return values.dtype() == DType::kString; }
  std::string Text(int64_t i) const {
    return is_text() ? values.values<std::string>()[i] : absl::StrCat(values.IntegerAt(i));
  }
  uint64_t Hash(int64_t i) const {
    return is_text() ? FarmFingerprint(values.values<std::string>()[i]) : values.IntegerAt(i);
  }
};

// `in` is the indices, the values and the shapes of the sparse features, then the dense ones.
absl::StatusOr<std::vector<CrossedColumn>> CrossedColumns(TensorSpan in, size_t sparse) {
  const int64_t rows = sparse > 0 ? in[2 * sparse].IntegerAt(0) : in[0].shape()[0];
  BERTH_REQUIRE(rows >= 0, "the batch size is negative");
  BERTH_RETURN_IF_ERROR(StringMeter().Add(std::min(rows, kMaxStringBytes) * in.size() * 8));
  std::vector<CrossedColumn> columns;
  for (size_t k = 0; k < sparse; ++k) {
    CrossedColumn& column = columns.emplace_back(in[sparse + k], std::vector<int64_t>(rows + 1));
    BERTH_REQUIRE(in[2 * sparse + k].IntegerAt(0) == rows, "the features differ in batch size");
    for (int64_t i = 0; i < column.values.elements(); ++i) {
      const int64_t row = in[k].IntegerAt(2 * i);
      BERTH_REQUIRE(row >= 0 && row < rows, "row ", row, " is not in [0, ", rows, ")");
      ++column.starts[row + 1];
    }
    std::partial_sum(column.starts.begin(), column.starts.end(), column.starts.begin());
  }
  for (const HostTensor& dense : in.subspan(3 * sparse)) {
    BERTH_REQUIRE(dense.shape()[0] == rows, "the features differ in batch size");
    CrossedColumn& column = columns.emplace_back(dense);
    for (int64_t row = 0; row <= rows; ++row) column.starts.push_back(row * dense.shape()[1]);
  }
  return columns;
}

struct Crossing {
  bool hashed;
  uint64_t buckets;
  uint64_t key;

  absl::StatusOr<HostTensors> Apply(const std::vector<CrossedColumn>& columns,
                                    const std::string& separator) const {
    const int64_t rows = std::ssize(columns[0].starts) - 1;
    std::vector<int64_t> indices;
    std::vector<int64_t> numbers;
    std::vector<std::string> names;
    int64_t width = 0;
    StringMeter meter;
    for (int64_t row = 0; row < rows; ++row) {
      int64_t count = 1;
      for (const CrossedColumn& column : columns) {
        count = std::min(count * std::min(column.Count(row), kMaxStringBytes), kMaxStringBytes);
      }
      BERTH_RETURN_IF_ERROR(meter.Add(count * sizeof(std::string)));
      width = std::max(width, count);
      for (int64_t i = 0; i < count; ++i) {
        indices.insert(indices.end(), {row, i});
        uint64_t hash = key;
        std::string name;
        int64_t stride = count;  // The last feature varies fastest.
        for (const CrossedColumn& column : columns) {
          stride /= column.Count(row);
          const int64_t at = column.starts[row] + i / stride % column.Count(row);
          if (hashed) {
            hash = JoinFingerprints(hash, column.Hash(at));
          } else {
            absl::StrAppend(&name, &column == columns.data() ? "" : separator, column.Text(at));
          }
        }
        BERTH_RETURN_IF_ERROR(meter.Add(name.size()));
        numbers.push_back(static_cast<int64_t>(hash % buckets));
        if (!hashed) names.push_back(std::move(name));
      }
    }
    return HostTensors{Int64Vector(indices).Reshaped({std::ssize(numbers), 2}),
                       hashed ? Int64Vector(numbers) : StringVector(std::move(names)),
                       Int64Vector({rows, width})};
  }
};

Crossing CrossingOf(OpContext& op) {
  const int64_t buckets = op.Int("num_buckets", 0);
  return {op.Bool("hashed_output", false), static_cast<uint64_t>(buckets > 0 ? buckets : INT64_MAX),
          static_cast<uint64_t>(op.Int("hash_key", 0))};
}

// Inputs [first, end) are for CrossedColumns.
absl::Status CheckCrossedFeatures(OpContext& op, int first, int sparse, int end) {
  for (int k = first; k < first + sparse; ++k) {
    const Value values = op.input(sparse + k);
    BERTH_REQUIRE(values.rank() == 1 &&
                      TypedInput(op, k, DType::kInt64).shape() == (Shape{values.dim(0), 2}) &&
                      TypedInput(op, 2 * sparse + k, DType::kInt64).shape() == Shape{2},
                  "feature ", k - first, " is not a sparse matrix");
  }
  for (const Value& dense : op.inputs(first + 3 * sparse, end)) {
    BERTH_REQUIRE(dense.rank() == 2, "Dense inputs should be a matrix, not ", dense.Describe());
  }
  return absl::OkStatus();
}

// The second version joins strings only, and takes their separator as its last input.
absl::Status SparseCross(OpContext& op) {
  const bool second = op.op() == "SparseCrossV2";
  const int features = op.input_count() - (second ? 1 : 0);
  const auto sparse = static_cast<int>(op.Types("sparse_types").size());
  BERTH_REQUIRE(features >= std::max(3 * sparse, 1), "there are too few inputs");
  BERTH_RETURN_IF_ERROR(CheckCrossedFeatures(op, 0, sparse, features));
  const Crossing crossing = CrossingOf(op);
  std::vector<Value> arguments = op.inputs(0, features);
  arguments.push_back(second ? ScalarInput(op, features, DType::kString)
                             : op.builder().Constant(StringScalar("_X_")));
  return ReturnComputed(
      op, arguments, SparseTypes(crossing.hashed ? DType::kInt64 : DType::kString, 2),
      [crossing, sparse](TensorSpan in) -> absl::StatusOr<HostTensors> {
        BERTH_ASSIGN_OR_RETURN(const auto columns, CrossedColumns(in.first(in.size() - 1), sparse));
        return crossing.Apply(columns, TextOf(in.back()));
      });
}

// `in` is the values and the splits of the ragged features, then what CrossedColumns takes. `order`
// has an R, S or D for each feature.
absl::StatusOr<std::vector<CrossedColumn>> ColumnsInOrder(TensorSpan in, const std::string& order) {
  const size_t ragged = std::ranges::count(order, 'R');
  const size_t sparse = std::ranges::count(order, 'S');
  std::vector<CrossedColumn> others;
  if (in.size() > 2 * ragged) {
    BERTH_ASSIGN_OR_RETURN(others, CrossedColumns(in.subspan(2 * ragged), sparse));
  }
  std::vector<CrossedColumn> columns;
  size_t next_ragged = 0;
  size_t next_sparse = 0;
  size_t next_dense = sparse;
  for (const char kind : order) {
    if (kind == 'R') {
      const size_t k = next_ragged++;
      BERTH_ASSIGN_OR_RETURN(const Dims splits, RowSplits(in[ragged + k], in[k].elements()));
      columns.emplace_back(in[k], std::vector<int64_t>(splits.begin(), splits.end()));
    } else {
      columns.push_back(std::move(others[kind == 'S' ? next_sparse++ : next_dense++]));
    }
    BERTH_REQUIRE(columns.back().starts.size() == columns[0].starts.size(),
                  "inputs must all have the same batch dimension size.");
  }
  return columns;
}

absl::Status RaggedCross(OpContext& op) {
  const std::string order = op.String("input_order");
  const auto count = [&](char kind) { return std::ranges::count(order, kind); };
  BERTH_REQUIRE(!order.empty() && order.find_first_not_of("RSD") == std::string::npos &&
                    2 * count('R') + 3 * count('S') + count('D') == op.input_count(),
                "input_order ", Quoted(order), " does not describe ", op.input_count(), " inputs");
  const auto ragged = static_cast<int>(count('R'));
  for (int k = 0; k < ragged; ++k) {
    BERTH_REQUIRE(RowSplitsInput(op, ragged + k).valid() && op.input(k).rank() == 1,
                  "tf.ragged.cross only supports inputs with rank=2.");
  }
  BERTH_RETURN_IF_ERROR(
      CheckCrossedFeatures(op, 2 * ragged, static_cast<int>(count('S')), op.input_count()));
  const Crossing crossing = CrossingOf(op);
  const DType splits_type = op.TypeAttribute("out_row_splits_type");
  BERTH_REQUIRE(IsInteger(splits_type), "row splits must be integers");
  const auto cross = [=](TensorSpan in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(const auto columns, ColumnsInOrder(in, order));
    BERTH_ASSIGN_OR_RETURN(const HostTensors crossed, crossing.Apply(columns, "_X_"));
    Dims splits(columns[0].starts.size());
    for (int64_t i = 0; i < crossed[1].elements(); ++i) ++splits[crossed[0].IntegerAt(2 * i) + 1];
    std::partial_sum(splits.begin(), splits.end(), splits.begin());
    return HostTensors{crossed[1],
                       HostTensor::FromIntegers(splits_type, {std::ssize(splits)}, splits)};
  };
  const DType dtype = crossing.hashed ? DType::kInt64 : DType::kString;
  return ReturnComputed(op, op.inputs(), {Type::OpenTensor(dtype), Type::OpenTensor(splits_type)},
                        cross);
}

}  // namespace

void AddBucketOps(OpTable& ops) {
  for (const char* name : {"SparseCross", "SparseCrossV2"}) {
    ops.Add(name, kVariadic, SparseCross).Outputs("output_indices output_values output_shape");
  }
  ops.Add("Fingerprint", 2, FingerprintOp);
  ops.Add("RaggedCross", kVariadic, RaggedCross).Outputs("output_values output_row_splits");
  ops.Add("StringToHashBucket", 1, StringToHashBucket);
  ops.Add("StringToHashBucketFast", 1,
          [](OpContext& op) { return ReturnBuckets(op, FarmFingerprint); });
  ops.Add("StringToHashBucketStrong", 1, StringToHashBucketStrong);
}

}  // namespace berth
