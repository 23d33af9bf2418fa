// Ops that report a shape, or give the same elements another.

#include <algorithm>
#include <limits>
#include <vector>

#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

absl::StatusOr<Value> SizesAsTensor(OpContext& op, const Dims& sizes) {
  BERTH_ASSIGN_OR_RETURN(const DType dtype, IndexTypeAttribute(op, "out_type"));
  for (const int64_t size : sizes) {
    BERTH_REQUIRE(SizeOf(dtype) == 8 || size <= std::numeric_limits<int32_t>::max(), "the size ",
                  size, " does not fit in ", dtype, "; pass out_type=tf.int64");
  }
  return op.builder().Integers(dtype, sizes);
}

// A handle or a list counts as a scalar.
absl::Status LowerShapes(OpContext& op) {
  std::vector<Value> shapes;
  for (int i = 0; i < op.input_count(); ++i) {
    BERTH_ASSIGN_OR_RETURN(shapes.emplace_back(), SizesAsTensor(op, op.any_input(i).shape()));
  }
  return op.Return(shapes);
}

absl::Status LowerSize(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value size, SizesAsTensor(op, {op.any_input(0).elements()}));
  return op.Return(Reshape(size, {}));
}

absl::Status LowerReshape(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const Shape requested, op.KnownIntegers(1));
  BERTH_REQUIRE(std::ranges::count(requested, -1) <= 1,
                "Only one input size may be -1, but the requested shape is ",
                ShapeString(requested));
  Shape shape = requested;
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  if (open != shape.end()) {
    // When both shapes are empty, the other sizes decide.
    const bool skip_zeros = std::ranges::count(shape, 0) > 0;
    const auto product = [skip_zeros](const Shape& sizes) {
      int64_t count = 1;
      for (const int64_t size : sizes) count *= skip_zeros && size == 0 ? 1 : size;
      return count;
    };
    BERTH_REQUIRE(product(x.shape()) % product(shape) == 0, "Input to reshape is a tensor with ",
                  x.elements(), " values, but the requested shape ", ShapeString(requested),
                  " requires a multiple of ", product(shape));
    *open = product(x.shape()) / product(shape);
  }
  BERTH_REQUIRE(NumElements(shape) == x.elements(), "Input to reshape is a tensor with ",
                x.elements(), " values, but the requested shape has ", NumElements(shape), ": ",
                ShapeString(requested));
  return op.Return(Reshape(x, shape));
}

absl::Status LowerSqueeze(OpContext& op) {
  const Value x = op.input(0);
  Dims axes = op.Ints("squeeze_dims");
  for (int64_t& axis : axes) {
    BERTH_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
    BERTH_REQUIRE(x.dim(axis) == 1, "Can not squeeze dim[", axis,
                  "], expected a dimension of 1, got ", x.dim(axis));
  }
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool dropped = axes.empty() ? x.dim(axis) == 1 : std::ranges::count(axes, axis) > 0;
    if (!dropped) shape.push_back(x.dim(axis));
  }
  return op.Return(Reshape(x, shape));
}

absl::Status LowerExpandDims(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const int64_t axis, KnownAxis(op, 1, x.rank() + 1));
  return op.Return(ExpandDims(x, axis));
}

absl::Status LowerEnsureShape(OpContext& op) {
  const Value x = op.any_input(0);
  const PartialShape expected = op.ShapeAttribute("shape");
  BERTH_REQUIRE(expected.Admits(x.shape()), "Shape of tensor input ", ShapeString(x.shape()),
                " is not compatible with expected shape ", expected.ToString(), ".");
  return op.Return(x);
}

absl::Status LowerBroadcastTo(OpContext& op) {
  const Value x = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const Shape shape, op.KnownShape(1));
  BERTH_REQUIRE(BroadcastShapes(x.shape(), shape) == shape,
                "Incompatible shapes: ", ShapeString(x.shape()), " does not broadcast to ",
                ShapeString(shape));
  return op.Return(BroadcastTo(x, shape));
}

struct Broadcast {
  Shape a;
  Shape b;
  Shape result;
};

absl::StatusOr<Broadcast> BroadcastOfInputs(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Shape a, op.KnownIntegers(0));
  BERTH_ASSIGN_OR_RETURN(const Shape b, op.KnownIntegers(1));
  const std::optional<Shape> result = BroadcastShapes(a, b);
  BERTH_REQUIRE(result, "Incompatible shapes: ", ShapeString(a), " vs. ", ShapeString(b));
  return Broadcast{a, b, *result};
}

absl::Status LowerBroadcastArgs(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Broadcast shapes, BroadcastOfInputs(op));
  return op.Return(op.builder().Integers(op.input(0).dtype(), shapes.result));
}

// For each operand, the axes of the result over which its gradient is summed.
absl::Status LowerBroadcastGradientArgs(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Broadcast shapes, BroadcastOfInputs(op));
  const auto axes_of = [&](const Shape& operand) {
    Dims axes;
    const int64_t rank = std::ssize(shapes.result);
    const int64_t missing = rank - std::ssize(operand);
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (axis < missing || operand[axis - missing] == 1) axes.push_back(axis);
    }
    if (shapes.a == shapes.b) axes.clear();
    return op.builder().Integers(op.input(0).dtype(), axes);
  };
  return op.Return({axes_of(shapes.a), axes_of(shapes.b)});
}

}  // namespace

void AddShapeOps(OpTable& ops) {
  ops.Add("Shape", 1, LowerShapes);
  ops.Add("ShapeN", kVariadic, LowerShapes).Outputs("output*N");
  ops.Add("Size", 1, LowerSize);
  ops.Add("Rank", 1, [](OpContext& op) {
    return op.Return(op.builder().Integer(DType::kInt32, op.any_input(0).rank()));
  });
  ops.Add("Reshape", 2, LowerReshape);
  ops.Add("Squeeze", 1, LowerSqueeze);
  ops.Add("ExpandDims", 2, LowerExpandDims);
  ops.Add("EnsureShape", 1, LowerEnsureShape);
  ops.Add("Bitcast", 1,
          [](OpContext& op) { return op.Return(Bitcast(op.input(0), op.TypeAttribute("type"))); });
  ops.Add("BroadcastTo", 2, LowerBroadcastTo);
  ops.Add("BroadcastArgs", 2, LowerBroadcastArgs);
  ops.Add("BroadcastGradientArgs", 2, LowerBroadcastGradientArgs).Outputs("r0 r1");
}

}  // namespace berth
