// Ops that compare values through a hash table, on the host.

#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/ops/array/arguments.h"
#include "core/ops/array/families.h"
#include "core/ops/array/rows.h"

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
  HostTensor Keep(const Dims& slices) const {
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

HostTensor Vector(DType dtype, const Dims& values) {
  return HostTensor::FromIntegers(dtype, {std::ssize(values)}, values);
}

// The distinct slices in the order of first appearance, which of them each slice is, and how often
// each appears.
template <typename Key, typename KeyOf>
HostTensors FindUniqueBy(const Slices& slices, DType index_type, KeyOf key_of) {
  absl::flat_hash_map<Key, int64_t> seen;
  seen.reserve(slices.count());
  Dims firsts;
  Dims numbers(slices.count());
  Dims counts;
  for (int64_t i = 0; i < slices.count(); ++i) {
    const int64_t next = std::ssize(firsts);
    const std::optional<Key> key = key_of(i);
    numbers[i] = key ? seen.try_emplace(*key, next).first->second : next;
    if (numbers[i] == next) {
      firsts.push_back(i);
      counts.push_back(0);
    }
    ++counts[numbers[i]];
  }
  return {slices.Keep(firsts), Vector(index_type, numbers), Vector(index_type, counts)};
}

HostTensors FindUnique(const Slices& slices, DType index_type) {
  if (!slices.AreIntegers()) {
    return FindUniqueBy<std::string>(slices, index_type, [&](int64_t i) { return slices.Key(i); });
  }
  const Dims integers = slices.Integers();
  return FindUniqueBy<int64_t>(slices, index_type, [&](int64_t i) { return integers[i]; });
}

absl::Status LowerUnique(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const DType index_type, IndexTypeAttribute(op, "out_idx"));
  int64_t axis = 0;
  if (op.input_count() == 2 && op.input(1).elements() > 0) {
    BERTH_ASSIGN_OR_RETURN(axis, AxisInput(op, 1, x.rank()));
  } else {
    BERTH_REQUIRE(x.rank() == 1, "unique expects a 1D vector, not ", x.Describe());
  }
  BERTH_REQUIRE(x.elements() > 0 || x.dim(axis) == 0, "the slices of ", x.Describe(),
                " along axis ", axis, " are empty");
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
