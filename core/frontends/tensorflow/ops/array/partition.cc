// Ops that deal the rows of a tensor out to several, and put them together again.

#include <algorithm>
#include <vector>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/rows.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// `data` with the axes that it shares with `indices` as one.
absl::StatusOr<Value> RowsPerIndex(const Value& data, const Value& indices) {
  BERTH_REQUIRE(
      data.rank() >= indices.rank() && SizesBefore(data.shape(), indices.rank()) == indices.shape(),
      "data.shape must start with the shape of its indices, but ", ShapeString(data.shape()),
      " does not start with ", ShapeString(indices.shape()));
  return Reshape(data, JoinShapes({{indices.elements()}, SizesFrom(data.shape(), indices.rank())}));
}

absl::Status LowerDynamicPartition(OpContext& op) {
  Builder& builder = op.builder();
  const Value partitions = IntegerInput(op, 1);
  BERTH_ASSIGN_OR_RETURN(const Value rows, RowsPerIndex(op.input(0), partitions));
  const int64_t count = op.output_count();
  const Value owners = Flatten(partitions);
  BERTH_ASSIGN_OR_RETURN(
      const HostTensor sizes,
      builder.Known(ScatterRows(builder.Zeros(DType::kInt64, {count}), owners,
                                builder.Integer(DType::kInt64, 1), Combiner::kSum)));
  RequireInRange(owners, 0, count,
                 [count, shape = partitions.shape()](int64_t position, int64_t value) {
                   return InvalidArgument("partitions", PositionString(position, shape), " = ",
                                          value, " is not in [0, ", count, ")");
                 });
  const Value order = SortLastAxis(owners, /*descending=*/false, owners.elements()).positions;
  std::vector<Value> parts;
  int64_t start = 0;
  for (const int64_t size : sizes.ToIntegers()) {
    parts.push_back(Take(rows, Narrow(order, 0, start, size)));
    start += size;
  }
  return op.Return(parts);
}

absl::Status LowerDynamicStitch(OpContext& op) {
  const int count = op.input_count() / 2;
  BERTH_REQUIRE(count > 0 && op.input_count() % 2 == 0,
                "DynamicStitch needs as many data tensors as index tensors, and at least one");
  std::vector<Value> indices;
  std::vector<Value> rows;
  for (int i = 0; i < count; ++i) {
    const Value part = IntegerInput(op, i);
    BERTH_ASSIGN_OR_RETURN(rows.emplace_back(), RowsPerIndex(op.input(count + i), part));
    indices.push_back(Flatten(part));
  }
  const Value positions = Concat(indices, 0);
  const Value data = Concat(rows, 0);
  BERTH_ASSIGN_OR_RETURN(const HostTensor last,
                         op.builder().Known(ReduceOver(Combiner::kMax, positions, {0})));
  BERTH_RETURN_IF_ERROR(op.builder().status());
  Shape shape = data.shape();
  shape[0] = std::clamp<int64_t>(last.IntegerAt(0), -1, kMaxElements) + 1;
  op.CheckIndices(positions, shape[0]);
  return op.Return(
      ScatterRows(op.builder().Zeros(data.dtype(), shape), positions, data, Combiner::kReplace));
}

}  // namespace

void AddPartitionOps(OpTable& ops) {
  ops.Add("DynamicPartition", 2, LowerDynamicPartition).Outputs("outputs*num_partitions");
  ops.Add("DynamicStitch", kVariadic, LowerDynamicStitch);
  ops.Add("ParallelDynamicStitch", kVariadic, LowerDynamicStitch);
}

}  // namespace berth
