// Ops that join, split and repeat tensors along axes.

#include <algorithm>
#include <vector>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/array/object_stacks.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

absl::Status RequireJoinable(const Shape& first, const Shape& other, int64_t position,
                             int64_t axis) {
  BERTH_REQUIRE(first.size() == other.size(),
                "ConcatOp : Ranks of all input tensors should match: shape[0] = ",
                ShapeString(first), " vs. shape[", position, "] = ", ShapeString(other));
  for (int64_t i = 0; i < std::ssize(first); ++i) {
    BERTH_REQUIRE(i == axis || first[i] == other[i],
                  "ConcatOp : Dimensions of inputs should match: shape[0] = ", ShapeString(first),
                  " vs. shape[", position, "] = ", ShapeString(other), " differ on axis ", i,
                  ", and are joined along axis ", axis);
  }
  return absl::OkStatus();
}

absl::Status ReturnJoined(OpContext& op, const std::vector<Value>& parts, int64_t axis) {
  BERTH_REQUIRE(!parts.empty(), "there is nothing to concatenate");
  BERTH_REQUIRE(parts[0].rank() > 0, "Can't concatenate scalars (use tf.stack instead)");
  BERTH_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, parts[0].rank()));
  for (int64_t i = 1; i < std::ssize(parts); ++i) {
    BERTH_RETURN_IF_ERROR(RequireJoinable(parts[0].shape(), parts[i].shape(), i, axis));
  }
  return op.Return(Concat(parts, axis));
}

absl::Status LowerConcat(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, op.KnownInteger(0));
  return ReturnJoined(op, op.inputs(1), axis);
}

absl::Status LowerConcatV2(OpContext& op) {
  const int last = op.input_count() - 1;
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, op.KnownInteger(last));
  return ReturnJoined(op, op.inputs(0, last), axis);
}

// Where tensors of the given shapes start in their concatenation.
absl::Status LowerConcatOffset(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Shape first, op.KnownShape(1));
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, KnownAxis(op, 0, std::ssize(first)));
  std::vector<Value> offsets;
  Dims offset(first.size(), 0);
  for (int i = 1; i < op.input_count(); ++i) {
    BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(i));
    BERTH_REQUIRE(shape.size() == first.size(), "input ", i, " should contain ", first.size(),
                  " elements, but is ", ShapeString(shape));
    BERTH_RETURN_IF_ERROR(RequireJoinable(first, shape, i - 1, axis));
    BERTH_RETURN_IF_ERROR(ValidateShape(offset));
    offsets.push_back(op.builder().Integers(op.input(i).dtype(), offset));
    offset[axis] += shape[axis];
  }
  return op.Return(offsets);
}

absl::Status LowerPack(OpContext& op) {
  if (IsObjectInput(op, 0)) return StackObjectInputs(op);
  const std::vector<Value> parts = op.inputs();
  BERTH_REQUIRE(!parts.empty(), "there is nothing to stack");
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, NormalizeAxis(op.Int("axis", 0), parts[0].rank() + 1));
  for (size_t i = 1; i < parts.size(); ++i) {
    BERTH_REQUIRE(
        parts[i].shape() == parts[0].shape(),
        "Shapes of all inputs must match: values[0].shape = ", ShapeString(parts[0].shape()),
        " != values[", i, "].shape = ", ShapeString(parts[i].shape()));
  }
  return op.Return(Stack(parts, axis));
}

absl::Status LowerUnpack(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, NormalizeAxis(op.Int("axis", 0), x.rank()));
  BERTH_REQUIRE(x.dim(axis) == op.output_count(), "Input shape axis ", axis, " must equal ",
                op.output_count(), ", got shape ", ShapeString(x.shape()));
  std::vector<Value> parts(op.output_count());
  for (int i = 0; i < op.output_count(); ++i) parts[i] = Pick(x, axis, i);
  return op.Return(parts);
}

absl::Status ReturnPieces(OpContext& op, const Value& x, int64_t axis, const Dims& sizes) {
  std::vector<Value> pieces;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    pieces.push_back(Narrow(x, axis, start, size));
    start += size;
  }
  return op.Return(pieces);
}

absl::Status LowerSplit(OpContext& op) {
  const Value x = op.input(1);
  const int count = op.output_count();
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, KnownAxis(op, 0, x.rank()));
  BERTH_REQUIRE(count > 0 && x.dim(axis) % count == 0,
                "Number of ways to split should evenly divide the split dimension, but got "
                "split_dim ",
                axis, " (size = ", x.dim(axis), ") and num_split ", count);
  return ReturnPieces(op, x, axis, Dims(count, x.dim(axis) / count));
}

absl::Status LowerSplitV(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, KnownAxis(op, 2, x.rank()));
  BERTH_ASSIGN_OR_RETURN(Dims sizes, op.KnownIntegers(1));
  BERTH_REQUIRE(std::ssize(sizes) == op.output_count(), "there are ", sizes.size(), " sizes for ",
                op.output_count(), " pieces");
  const auto open = std::ranges::find(sizes, -1);
  int64_t rest = x.dim(axis);
  for (auto size = sizes.begin(); size != sizes.end() && rest >= 0; ++size) {
    if (size != open) rest = *size < 0 ? -1 : rest - *size;
  }
  BERTH_REQUIRE(open == sizes.end() ? rest == 0 : rest >= 0,
                "Determined shape must either match input shape along split_dim exactly or leave "
                "the rest to one size of -1, but the sizes are ",
                ShapeString(sizes), " and axis ", axis, " has size ", x.dim(axis));
  if (open != sizes.end()) *open = rest;
  return ReturnPieces(op, x, axis, sizes);
}

absl::Status LowerTile(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const Dims multiples, op.KnownIntegers(1));
  BERTH_REQUIRE(op.input(1).rank() == 1, "Expected multiples to be 1-D, but got a scalar");
  BERTH_REQUIRE(std::ssize(multiples) == x.rank(),
                "Expected multiples argument to be a vector of length ", x.rank(),
                " but got length ", multiples.size());
  Shape spaced;  // With an axis of size 1 before each that is repeated.
  Shape repeated;
  for (int axis = 0; axis < x.rank(); ++axis) {
    BERTH_REQUIRE(multiples[axis] >= 0, "Expected multiples[", axis, "] >= 0, but got ",
                  multiples[axis]);
    if (multiples[axis] != 1) {
      spaced.push_back(1);
      repeated.push_back(multiples[axis]);
    }
    spaced.push_back(x.dim(axis));
    repeated.push_back(x.dim(axis));
  }
  BERTH_RETURN_IF_ERROR(ValidateShape(repeated));
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) shape[axis] *= multiples[axis];
  return op.Return(Reshape(BroadcastTo(Reshape(x, spaced), repeated), shape));
}

}  // namespace

void AddJoiningOps(OpTable& ops) {
  ops.Add("Concat", kVariadic, LowerConcat);
  ops.Add("ConcatV2", kVariadic, LowerConcatV2);
  ops.Add("ParallelConcat", kVariadic,
          [](OpContext& op) { return ReturnJoined(op, op.inputs(), 0); });
  ops.Add("ConcatOffset", kVariadic, LowerConcatOffset).Outputs("offset*N");
  ops.Add("Pack", kVariadic, LowerPack);
  ops.Add("Unpack", 1, LowerUnpack).Outputs("output*num");
  ops.Add("Split", 2, LowerSplit).Outputs("output*num_split");
  ops.Add("SplitV", 3, LowerSplitV).Outputs("output*num_split");
  ops.Add("Tile", 2, LowerTile);
}

}  // namespace berth
