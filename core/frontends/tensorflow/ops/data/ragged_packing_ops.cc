// A ragged tensor passes through a dataset as an object: its splits, outermost first, and values.

#include <algorithm>

#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/resources/host/batching.h"

namespace berth {
namespace {

// The size of the first axis at `level`, where the values are the last level.
int64_t RowsAt(const HostTensors& ragged, size_t level) {
  return ragged[level].shape()[0] - (level + 1 < ragged.size() ? 1 : 0);
}

absl::Status CheckRagged(const HostTensors& ragged) {
  BERTH_REQUIRE(!ragged.empty() && ragged.back().rank() > 0, "ragged values need an axis");
  for (size_t level = ragged.size() - 1; level-- > 0;) {
    const HostTensor& splits = ragged[level];
    BERTH_REQUIRE(IsInteger(splits.dtype()) && splits.rank() == 1 && splits.elements() > 0,
                  "row splits must be a vector of integers, but are ", splits.Describe());
    const Dims at = splits.ToIntegers();
    BERTH_REQUIRE(
        at[0] == 0 && std::ranges::is_sorted(at) && at.back() == RowsAt(ragged, level + 1),
        "row splits must rise from 0 to ", RowsAt(ragged, level + 1));
  }
  return absl::OkStatus();
}

Shape WithRows(const HostTensor& values, int64_t rows) {
  Shape shape = values.shape();
  shape[0] = rows;
  return shape;
}

// REQUIRES: CheckRagged has passed, and there are splits.
HostTensors RaggedRow(const HostTensors& ragged, int64_t row) {
  HostTensors part;
  int64_t first = ragged[0].IntegerAt(row);
  int64_t end = ragged[0].IntegerAt(row + 1);
  for (size_t level = 1; level + 1 < ragged.size(); ++level) {
    const HostTensor& splits = ragged[level];
    Dims own;
    for (int64_t i = first; i <= end; ++i)
      own.push_back(splits.IntegerAt(i) - splits.IntegerAt(first));
    part.push_back(HostTensor::FromIntegers(splits.dtype(), {std::ssize(own)}, own));
    first = splits.IntegerAt(first);
    end = splits.IntegerAt(end);
  }
  const HostTensor& all = ragged.back();
  const HostTensor& values = part.emplace_back(all.dtype(), WithRows(all, end - first));
  CopyElements(all, NumElements(WithRows(all, first)), values, 0, values.elements());
  return part;
}

absl::Status ToVariant(OpContext& op) {
  const bool batched = op.Bool("batched_input");
  BERTH_REQUIRE(op.input_count() > (batched ? 1 : 0), "there are too few row splits");
  return ReturnCalled(op, op.inputs(), {Type::Opaque()}, [batched](HostCall& call) -> absl::Status {
    const HostTensors ragged = TensorArguments(call);
    if (!batched) {
      call.results[0] = std::make_shared<TensorBundle>(ragged);
      return absl::OkStatus();
    }
    BERTH_RETURN_IF_ERROR(CheckRagged(ragged));
    auto batch = std::make_shared<ObjectBatch>();
    batch->shape = {RowsAt(ragged, 0)};
    for (int64_t row = 0; row < batch->shape[0]; ++row) {
      batch->items.emplace_back(std::make_shared<TensorBundle>(RaggedRow(ragged, row)));
    }
    call.results[0] = std::move(batch);
    return absl::OkStatus();
  });
}

absl::StatusOr<HostTensor> JoinValues(const std::vector<HostTensors>& parts, int64_t rows,
                                      DType dtype) {
  BERTH_ASSIGN_OR_RETURN(
      HostTensor values,
      HostTensor::Allocate(dtype, parts.empty() ? Shape{0} : WithRows(parts[0].back(), rows)));
  int64_t done = 0;
  for (const HostTensors& part : parts) {
    BERTH_REQUIRE(WithRows(part.back(), rows) == values.shape(),
                  "All flat_values must have compatible shapes, but one is ",
                  part.back().Describe());
    CopyElements(part.back(), 0, values, done, part.back().elements());
    done += part.back().elements();
  }
  return values;
}

// One ragged tensor with `levels` splits, whose first axes are those of the bundles.
absl::StatusOr<HostTensors> StackRagged(const Bundles& bundles, size_t levels, DType splits_type,
                                        DType dtype) {
  const size_t outer = bundles.shape.size();
  BERTH_REQUIRE(outer <= levels, "the ragged rank must cover the ", outer, " axes of the batch");
  std::vector<Dims> splits(levels, Dims{0});
  for (int64_t axis = 0, rows = 1; axis + 1 < static_cast<int64_t>(outer); ++axis) {
    rows *= bundles.shape[axis];
    for (int64_t i = 1; i <= rows; ++i) splits[axis].push_back(i * bundles.shape[axis + 1]);
  }
  int64_t rows = 0;
  for (const HostTensors& part : bundles.items) {
    BERTH_REQUIRE(part.size() == levels - outer + 1 && part.back().dtype() == dtype,
                  "an element is not a ragged tensor of rank ", levels - outer, " and type ",
                  dtype);
    BERTH_RETURN_IF_ERROR(CheckRagged(part));
    if (outer > 0) splits[outer - 1].push_back(splits[outer - 1].back() + RowsAt(part, 0));
    for (size_t level = 0; level + 1 < part.size(); ++level) {
      Dims& joined = splits[outer + level];
      const int64_t base = joined.back();
      for (int64_t i = 1; i < part[level].elements(); ++i) {
        joined.push_back(base + part[level].IntegerAt(i));
      }
    }
    rows += part.back().shape()[0];
    BERTH_RETURN_IF_ERROR(ValidateShape({rows}));
  }
  HostTensors ragged;
  for (const Dims& level : splits) {
    ragged.push_back(HostTensor::FromIntegers(splits_type, {std::ssize(level)}, level));
  }
  BERTH_ASSIGN_OR_RETURN(ragged.emplace_back(), JoinValues(bundles.items, rows, dtype));
  return ragged;
}

absl::Status FromVariant(OpContext& op) {
  const DType splits_type = op.TypeAttribute("Tsplits", DType::kInt64);
  const DType dtype = op.TypeAttribute("Tvalues");
  BERTH_REQUIRE(IsInteger(splits_type), "row splits must be integers");
  std::vector<Type> results(op.output_count() - 1, Type::OpenTensor(splits_type));
  results.push_back(Type::OpenTensor(dtype));
  return ReturnCalled(op, AllInputs(op), results, [=](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const Bundles bundles, BundlesIn(call.arguments[0]));
    BERTH_ASSIGN_OR_RETURN(HostTensors ragged,
                           StackRagged(bundles, call.results.size() - 1, splits_type, dtype));
    SetResults(call, std::move(ragged));
    return absl::OkStatus();
  });
}

// The values of the gradients of the rows, one after another. Input 2 is their joint shape.
absl::Status ToVariantGradient(OpContext& op) {
  const DType dtype = op.TypeAttribute("Tvalues");
  BERTH_REQUIRE(IsNumeric(dtype), "a gradient cannot have type ", dtype);
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(2));
  const auto join = [dtype, shape](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const Bundles bundles, BundlesIn(call.arguments[0]));
    BERTH_ASSIGN_OR_RETURN(const HostTensor values, HostTensor::Allocate(dtype, shape));
    int64_t done = 0;
    for (const HostTensors& part : bundles.items) {
      BERTH_REQUIRE(!part.empty() && part.back().dtype() == dtype &&
                        part.back().elements() <= values.elements() - done,
                    "the gradients of the rows do not fit ", values.Describe());
      CopyElements(part.back(), 0, values, done, part.back().elements());
      done += part.back().elements();
    }
    BERTH_REQUIRE(done == values.elements(), "the gradients of the rows have ", done,
                  " values, which do not fill ", values.Describe());
    call.results[0] = values;
    return absl::OkStatus();
  };
  return ReturnCalled(op, {op.any_input(0)}, {Type::Tensor(dtype, shape)}, join);
}

}  // namespace

void AddRaggedPackingOps(OpTable& ops) {
  ops.Add("RaggedTensorFromVariant", 1, FromVariant)
      .Outputs("output_nested_splits*output_ragged_rank output_dense_values");
  ops.Add("RaggedTensorToVariant", kVariadic, ToVariant);
  ops.Add("RaggedTensorToVariantGradient", 3, ToVariantGradient);
}

}  // namespace berth
