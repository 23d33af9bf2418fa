// Ops that compare values through a hash table, on the host.

#include <bit>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/padding.h"

namespace berth {
namespace {

// The slices of a tensor along one axis.
class Slices {
 public:
  Slices(const HostTensor& tensor, int64_t axis)
      : tensor_(tensor),
        axis_(axis),
        outer_(NumElements(SizesBefore(tensor.shape(), axis))),
        inner_(NumElements(SizesFrom(tensor.shape(), axis + 1))) {}

  int64_t count() const { return tensor_.shape()[axis_]; }

  // Bytes that are equal when the slices are. Nothing if it holds a NaN, and so equals no slice.
  std::optional<std::string> Key(int64_t slice) const {
    std::string key;
    const auto append = [&key](auto value) {
      key.append(reinterpret_cast<const char*>(&value), sizeof(value));
    };
    for (int64_t i = 0; i < outer_ * inner_; ++i) {
      const int64_t at = Position(slice, i);
      if (tensor_.dtype() == DType::kString) {
        append(tensor_.values<std::string>()[at].size());
        key += tensor_.values<std::string>()[at];
      } else if (IsFloat(tensor_.dtype())) {
        if (std::isnan(tensor_.DoubleAt(at))) return std::nullopt;
        append(tensor_.DoubleAt(at) + 0.0);  // -0 becomes 0.
      } else {
        append(tensor_.IntegerAt(at));
      }
    }
    return key;
  }

  // Whether each slice is one integer, which is a cheaper key.
  bool AreIntegers() const { return outer_ * inner_ == 1 && IsInteger(tensor_.dtype()); }
  Dims Integers() const { return tensor_.ToIntegers(); }

  // The tensor with only these slices. REQUIRES: they are distinct.
  HostTensor Keep(absl::Span<const int64_t> slices) const {
    Shape shape = tensor_.shape();
    shape[axis_] = std::ssize(slices);
    const HostTensor kept(tensor_.dtype(), shape);
    const Slices target(kept, axis_);
    const int bytes = SizeOf(kept.dtype());
    for (int64_t slice = 0; slice < target.count(); ++slice) {
      for (int64_t i = 0; i < outer_ * inner_; ++i) {
        const int64_t from = Position(slices[slice], i);
        const int64_t to = target.Position(slice, i);
        if (kept.dtype() == DType::kString) {
          kept.values<std::string>()[to] = tensor_.values<std::string>()[from];
        } else {
          std::memcpy(kept.data() + to * bytes, tensor_.data() + from * bytes, bytes);
        }
      }
    }
    return kept;
  }

 private:
  int64_t Position(int64_t slice, int64_t element) const {
    return (element / inner_ * count() + slice) * inner_ + element % inner_;
  }

  const HostTensor& tensor_;
  int64_t axis_;
  int64_t outer_;
  int64_t inner_;
};

HostTensor Vector(DType dtype, absl::Span<const int64_t> values) {
  return HostTensor::FromIntegers(dtype, {std::ssize(values)}, values);
}

// Numbers integers in the order of their first appearance. Sparse updates wait for this, and it is
// several times as fast as a general map, since its slots are small enough to stay in the cache.
class IntegerNumbering {
 public:
  static constexpr int64_t kMostKeys = int64_t{1} << 31;

  explicit IntegerNumbering(int64_t most_keys) : slots_(std::bit_ceil<uint64_t>(2 * most_keys)) {
    keys_.reserve(most_keys);
  }

  int64_t NumberOf(int64_t key) {
    for (size_t at = absl::HashOf(key);; ++at) {
      uint32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot == 0) {
        keys_.push_back(key);
        slot = static_cast<uint32_t>(keys_.size());
      }
      if (keys_[slot - 1] == key) return slot - 1;
    }
  }

 private:
  std::vector<uint32_t> slots_;  // One more than a position in `keys_`, or 0.
  std::vector<int64_t> keys_;
};

// The distinct slices in the order of first appearance, which of them each slice is, and how often
// each appears. `number_of(i, next)` gives `next` if slice i is new.
template <typename NumberOf>
HostTensors FindUniqueBy(const Slices& slices, DType index_type, NumberOf number_of) {
  std::vector<int64_t> numbers(slices.count());
  std::vector<int64_t> firsts(slices.count());
  std::vector<int64_t> counts(slices.count());
  int64_t next = 0;
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    numbers[i] = number_of(i, next);
    firsts[next] = i;
    next += numbers[i] == next ? 1 : 0;
    ++counts[numbers[i]];
  }
  firsts.resize(next);
  counts.resize(next);
  return {slices.Keep(firsts), Vector(index_type, numbers), Vector(index_type, counts)};
}

HostTensors FindUnique(const Slices& slices, DType index_type) {
  if (slices.AreIntegers() && slices.count() <= IntegerNumbering::kMostKeys) {
    const Dims integers = slices.Integers();
    IntegerNumbering numbering(slices.count());
    return FindUniqueBy(slices, index_type, [&](int64_t i, int64_t /*next*/) {
      return numbering.NumberOf(integers[i]);
    });
  }
  absl::flat_hash_map<std::string, int64_t> seen;
  return FindUniqueBy(slices, index_type, [&](int64_t i, int64_t next) {
    const std::optional<std::string> key = slices.Key(i);
    return key ? seen.try_emplace(*key, next).first->second : next;
  });
}

// `tensor` followed by zeros, up to `rows`.
HostTensor PaddedTo(const HostTensor& tensor, int64_t rows) {
  Shape shape = tensor.shape();
  shape[0] = rows;
  HostTensor padded(tensor.dtype(), std::move(shape));
  std::memcpy(padded.data(), tensor.data(), tensor.bytes());
  return padded;
}

absl::Status ReturnPaddedUnique(OpContext& op, const Value& x, DType index_type) {
  const Type numbers = Type::Tensor(index_type, {x.dim(0)});
  std::vector<Value> results = op.builder().Compute(
      "unique", {x},
      {Type::Tensor(x.dtype(), x.shape()), numbers, numbers, Type::Tensor(DType::kInt32, {})},
      [index_type](absl::Span<const HostTensor> inputs) {
        const HostTensors found = FindUnique({inputs[0], 0}, index_type);
        const int64_t bound = inputs[0].shape()[0];
        return HostTensors{PaddedTo(found[0], bound), found[1], PaddedTo(found[2], bound),
                           HostTensor::Scalar(static_cast<int32_t>(found[0].shape()[0]))};
      });
  for (const int padded : {0, 2}) results[padded] = results[padded].WithRows(results[3]);
  results.resize(op.output_count());
  return op.Return(std::move(results));
}

absl::Status LowerUnique(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const DType index_type, IndexTypeAttribute(op, "out_idx"));
  int64_t axis = 0;
  if (op.input_count() == 2 && op.input(1).elements() > 0) {
    BERTH_ASSIGN_OR_RETURN(axis, KnownAxis(op, 1, x.rank()));
  } else {
    BERTH_REQUIRE(x.rank() == 1, "unique expects a 1D vector, not ", x.Describe());
  }
  BERTH_REQUIRE(x.elements() > 0 || x.dim(axis) == 0, "the slices of ", x.Describe(),
                " along axis ", axis, " are empty");
  if (axis == 0 && IsWorthPadding(x.dtype(), x.shape()) && !op.builder().ConstantOf(x)) {
    return ReturnPaddedUnique(op, x, index_type);
  }
  std::vector<Type> results = {Type::OpenTensor(x.dtype()), Type::Tensor(index_type, {x.dim(axis)}),
                               Type::OpenTensor(index_type)};
  results.resize(op.output_count());
  return op.Return(op.builder().Compute(
      "unique", {x}, results,
      [axis, index_type, outputs = op.output_count()](absl::Span<const HostTensor> inputs) {
        HostTensors found = FindUnique({inputs[0], axis}, index_type);
        found.resize(outputs);
        return found;
      }));
}

HostTensors FindDifference(const Slices& x, const Slices& y, DType index_type) {
  absl::flat_hash_set<std::string> removed;
  for (int64_t i = 0; i < y.count(); ++i) {
    if (const std::optional<std::string> key = y.Key(i)) removed.insert(*key);
  }
  Dims kept;
  for (int64_t i = 0; i < x.count(); ++i) {
    const std::optional<std::string> key = x.Key(i);
    if (!key || !removed.contains(*key)) kept.push_back(i);
  }
  return {x.Keep(kept), Vector(index_type, kept)};
}

absl::Status LowerListDiff(OpContext& op) {
  const Value x = op.input(0);
  const Value y = op.input(1);
  BERTH_REQUIRE(x.rank() == 1 && y.rank() == 1 && x.dtype() == y.dtype(),
                "x and y should be 1D vectors of one type, not ", x.Describe(), " and ",
                y.Describe());
  BERTH_ASSIGN_OR_RETURN(const DType index_type, IndexTypeAttribute(op, "out_idx"));
  return op.Return(op.builder().Compute(
      "list difference", {x, y}, {Type::OpenTensor(x.dtype()), Type::OpenTensor(index_type)},
      [index_type](absl::Span<const HostTensor> inputs) {
        return FindDifference({inputs[0], 0}, {inputs[1], 0}, index_type);
      }));
}

}  // namespace

void AddUniqueOps(OpTable& ops) {
  ops.Add("Unique", 1, LowerUnique).Outputs("y idx");
  ops.Add("UniqueV2", 2, LowerUnique).Outputs("y idx");
  ops.Add("UniqueWithCounts", 1, LowerUnique).Outputs("y idx count");
  ops.Add("UniqueWithCountsV2", 2, LowerUnique).Outputs("y idx count");
  ops.Add("ListDiff", 2, LowerListDiff).Outputs("out idx");
}

}  // namespace berth
