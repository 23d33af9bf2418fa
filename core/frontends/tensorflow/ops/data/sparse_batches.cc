#include "core/frontends/tensorflow/ops/data/sparse_batches.h"

#include <algorithm>

#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/resources/host/batching.h"

namespace berth {

absl::Status CheckSparse(TensorSpan sparse) {
  BERTH_REQUIRE(sparse.size() == 3, "a sparse tensor has three parts, not ", sparse.size());
  BERTH_REQUIRE(sparse[0].dtype() == DType::kInt64 && sparse[2].dtype() == DType::kInt64 &&
                    sparse[1].rank() == 1 && sparse[2].rank() == 1 &&
                    sparse[0].shape() == (Shape{sparse[1].elements(), sparse[2].elements()}),
                "indices ", sparse[0].Describe(), ", values ", sparse[1].Describe(), " and shape ",
                sparse[2].Describe(), " do not make a sparse tensor");
  return absl::OkStatus();
}

absl::StatusOr<std::vector<HostTensors>> SplitSparse(TensorSpan sparse) {
  const int64_t rank = sparse[2].elements();
  BERTH_REQUIRE(rank > 1, "Rank of input SparseTensor should be > 1, but saw rank: ", rank);
  const int64_t rows = sparse[2].IntegerAt(0);
  BERTH_RETURN_IF_ERROR(ValidateShape({rows}));
  BERTH_RETURN_IF_ERROR(HostCharge("the rows of a sparse tensor", "Use a smaller batch.")
                            .Add(rows * 3 * KeptBytes(Int64Vector({}))));
  std::vector<std::vector<int64_t>> members(rows);
  for (int64_t i = 0; i < sparse[1].elements(); ++i) {
    const int64_t row = sparse[0].IntegerAt(i * rank);
    BERTH_REQUIRE(row >= 0 && row < rows, "indices[", i, ",0] = ", row, " is not in [0, ", rows,
                  ")");
    members[row].push_back(i);
  }
  const HostTensor shape = Int64Vector(sparse[2].values<int64_t>().subspan(1));
  std::vector<HostTensors> parts;
  for (const std::vector<int64_t>& row : members) {
    const HostTensor indices(DType::kInt64, {std::ssize(row), rank - 1});
    const HostTensor values(sparse[1].dtype(), {std::ssize(row)});
    for (int64_t i = 0; i < std::ssize(row); ++i) {
      CopyElements(sparse[0], row[i] * rank + 1, indices, i * (rank - 1), rank - 1);
      CopyElements(sparse[1], row[i], values, i, 1);
    }
    parts.push_back({indices, values, shape});
  }
  return parts;
}

absl::StatusOr<HostTensors> StackSparse(const std::vector<HostTensors>& parts, const Shape& outer,
                                        DType dtype) {
  BERTH_REQUIRE(!parts.empty(), "Must have at least 1 serialized SparseTensor");
  int64_t count = 0;
  Dims shape = outer;
  for (const HostTensors& part : parts) {
    BERTH_RETURN_IF_ERROR(CheckSparse(part));
    const auto name = [&] { return absl::StrCat("SparseTensor[", &part - parts.data(), "]"); };
    BERTH_REQUIRE(part[1].dtype() == dtype, "Requested SparseTensor of type ", dtype, " but ",
                  name(), ".values.dtype() == ", part[1].dtype());
    BERTH_REQUIRE(part[2].shape() == parts[0][2].shape(),
                  "Inconsistent shape across SparseTensors: rank prior to ", name(),
                  " was: ", parts[0][2].elements(), " but rank of ", name(),
                  " is: ", part[2].elements());
    shape.resize(outer.size() + part[2].elements());
    for (size_t axis = outer.size(); axis < shape.size(); ++axis) {
      shape[axis] = std::max(shape[axis], part[2].values<int64_t>()[axis - outer.size()]);
    }
    count += part[1].elements();
  }
  BERTH_ASSIGN_OR_RETURN(const HostTensor indices,
                         HostTensor::Allocate(DType::kInt64, {count, std::ssize(shape)}));
  BERTH_ASSIGN_OR_RETURN(const HostTensor values, HostTensor::Allocate(dtype, {count}));
  int64_t* index = indices.values<int64_t>().data();
  int64_t done = 0;
  Dims position(outer.size());
  for (const HostTensors& part : parts) {
    for (int64_t i = 0; i < part[1].elements(); ++i) {
      index = std::ranges::copy(position, index).out;
      index = std::ranges::copy(part[0].Row(i).values<int64_t>(), index).out;
    }
    CopyElements(part[1], 0, values, done, part[1].elements());
    done += part[1].elements();
    for (size_t axis = outer.size(); axis-- > 0;) {
      if (++position[axis] < outer[axis]) break;
      position[axis] = 0;
    }
  }
  return HostTensors{indices, values, Int64Vector(shape)};
}

}  // namespace berth
