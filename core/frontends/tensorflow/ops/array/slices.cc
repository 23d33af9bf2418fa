// Ops that read or replace a box of a tensor.

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/region.h"
#include "core/frontends/tensorflow/ops/array/strided_slice.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// `count` positions from `begin` on, or all the rest if it is -1.
absl::Status AddSliceAxis(const Coordinate& begin, int64_t count, int64_t size, Region& region) {
  const int axis = region.rank();
  const auto explain = [=](int64_t, int64_t start) {
    if (start < 0 || start > size) {
      return InvalidArgument("Expected begin[", axis, "] in [0, ", size, "], but got ", start);
    }
    return InvalidArgument("Expected size[", axis, "] in [0, ", size - start, "], but got ", count);
  };
  std::optional<int64_t> start = begin.constant();
  if (count < -1 || count > size) return explain(0, start.value_or(0));
  if (count == -1 && !start) {
    const Value value = begin.value();
    BERTH_ASSIGN_OR_RETURN(const HostTensor known, value.builder().Known(value));
    start = known.IntegerAt(0);
  }
  if (start) {
    if (*start < 0 || *start > size || count > size - *start) return explain(0, *start);
    region.AddAxis({*start, count == -1 ? size - *start : count});
  } else {
    const Value offset = begin.value();
    RequireInRange(offset, 0, size - count + 1, explain);
    region.AddAxis({0, count}, count == size ? std::nullopt : std::optional(offset));
  }
  return absl::OkStatus();
}

absl::Status LowerSlice(OpContext& op) {
  const Value x = op.input(0);
  const Value begin = IntegerInput(op, 1);
  BERTH_ASSIGN_OR_RETURN(const Dims counts, op.KnownIntegers(2));
  BERTH_REQUIRE(begin.rank() == 1 && op.input(2).rank() == 1 && begin.elements() == x.rank() &&
                    std::ssize(counts) == x.rank(),
                "Expected begin and size arguments to be 1-D tensors of size ", x.rank(),
                ", but got shapes ", ShapeString(begin.shape()), " and ",
                ShapeString(op.input(2).shape()));
  Region region;
  for (int axis = 0; axis < x.rank(); ++axis) {
    BERTH_RETURN_IF_ERROR(AddSliceAxis({Flatten(begin), axis}, counts[axis], x.dim(axis), region));
  }
  return op.Return(region.Read(x));
}

absl::Status LowerStridedSlice(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const StridedSlice slice, ParseStridedSlice(op, x.shape()));
  return op.Return(Reshape(slice.region.Read(x), slice.shape));
}

// Input 4, with the sizes of the region that it replaces.
absl::StatusOr<Value> NewContents(OpContext& op, const StridedSlice& slice) {
  Value value = op.input(4);
  while (value.rank() > std::ssize(slice.shape) && value.dim(0) == 1) value = Squeeze(value, 0);
  BERTH_REQUIRE(BroadcastShapes(value.shape(), slice.shape) == slice.shape, "sliced l-value shape ",
                ShapeString(slice.shape), " does not match r-value shape ",
                ShapeString(value.shape()));
  return Reshape(BroadcastTo(value, slice.shape), slice.region.sizes());
}

absl::Status ReturnReplaced(OpContext& op, const Value& base, const Value* result = nullptr) {
  BERTH_ASSIGN_OR_RETURN(const StridedSlice slice, ParseStridedSlice(op, base.shape(), result));
  BERTH_ASSIGN_OR_RETURN(const Value contents, NewContents(op, slice));
  return op.Return(slice.region.Replace(base, contents));
}

absl::Status LowerStridedSliceGrad(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(0));
  const Value gradient = op.input(4);
  return ReturnReplaced(op, op.builder().Zeros(gradient.dtype(), shape), &gradient);
}

absl::Status LowerStridedSliceAssign(OpContext& op) {
  const VariableAccess variable = op.variable(0);
  BERTH_ASSIGN_OR_RETURN(const StridedSlice slice, ParseStridedSlice(op, variable.Read().shape()));
  BERTH_ASSIGN_OR_RETURN(const Value contents, NewContents(op, slice));
  slice.region.Replace(variable, contents);
  return op.ReturnUpdatedVariable();
}

}  // namespace

void AddSliceOps(OpTable& ops) {
  ops.Add("Slice", 3, LowerSlice);
  ops.Add("StridedSlice", 4, LowerStridedSlice);
  ops.Add("StridedSliceGrad", 5, LowerStridedSliceGrad);
  ops.Add("TensorStridedSliceUpdate", 5,
          [](OpContext& op) { return ReturnReplaced(op, op.input(0)); });
  ops.Add("StridedSliceAssign", 5, LowerStridedSliceAssign).Updates({0}).ForwardsVariable();
  ops.Add("ResourceStridedSliceAssign", 5, LowerStridedSliceAssign).Updates({0}).NoOutputs();
}

}  // namespace berth
