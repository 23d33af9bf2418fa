// Projective transforms: rotations, translations, zooms and shears. Each transform is the first
// eight entries of the matrix that takes a pixel of the output to its place in the input.

#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/image/sampling.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Brings a position outside of [0, size) back in, as `mode` says.
absl::StatusOr<Value> Extend(const Value& position, int64_t size, std::string_view mode) {
  if (mode == "CONSTANT") return position;
  const auto fold = [&](const Value& below, const Value& above) {
    return Select(position < 0, below, Select(position > size - 1, above, position));
  };
  Value folded = position;
  if (mode == "REFLECT" && size > 1) {
    const Value reduced = position - Truncate(position / (2 * size)) * (2 * size);
    folded = fold(Select(reduced < -size, reduced + 2 * size, -reduced - 1),
                  Select(reduced >= size, 2 * size - 1 - reduced, reduced));
  } else if (mode == "WRAP" && size > 1) {
    const Value reduced = position - Truncate(position / (size - 1)) * size;
    folded = fold(reduced + size, reduced);
  }
  BERTH_REQUIRE(mode == "REFLECT" || mode == "WRAP" || mode == "NEAREST",
                "fill_mode must be REFLECT, WRAP, NEAREST or CONSTANT, but is ", mode);
  return Min(Max(folded, 0), size - 1);
}

absl::Status Transform(OpContext& op) {
  Builder& builder = op.builder();
  const Value images = NumericInput(op, 0, 4);
  const Value transforms = Cast(FloatInput(op, 1, 2), DType::kFloat32);
  BERTH_REQUIRE(
      (transforms.dim(0) == 1 || transforms.dim(0) == images.dim(0)) && transforms.dim(1) == 8,
      "Input transform should be num_images x 8 or 1 x 8, but is ", transforms.Describe());
  Shape size = {images.dim(1), images.dim(2)};
  if (op.input_count() > 2) {
    BERTH_ASSIGN_OR_RETURN(size, op.KnownShape(2));
    BERTH_REQUIRE(size.size() == 2, "output shape must have two elements: ", ShapeString(size));
  }
  const std::string interpolation = op.String("interpolation", "NEAREST");
  BERTH_REQUIRE(interpolation == "NEAREST" || interpolation == "BILINEAR",
                "interpolation must be NEAREST or BILINEAR, but is ", interpolation);
  const std::string mode = op.String("fill_mode", "CONSTANT");
  const Value fill = op.input_count() > 3 ? ExactInput(op, 3, "fill_value", DType::kFloat32, {})
                                          : builder.Scalar(DType::kFloat32, 0);

  const Value row = Iota(builder, DType::kFloat32, {size[0], 1});
  const Value column = Iota(builder, DType::kFloat32, {size[1]});
  const auto entry = [&](int i) {
    return Reshape(Pick(transforms, 1, i), {transforms.dim(0), 1, 1});
  };
  const auto linear = [&](int first) { return entry(first) * column + entry(first + 1) * row; };
  const Value depth = linear(6) + 1;
  Points points{Iota(builder, DType::kInt64, {images.dim(0), 1, 1}), {}, {}};
  BERTH_ASSIGN_OR_RETURN(points.x, Extend((linear(0) + entry(2)) / depth, images.dim(2), mode));
  BERTH_ASSIGN_OR_RETURN(points.y, Extend((linear(3) + entry(5)) / depth, images.dim(1), mode));
  const Value values =
      Interpolate(images, NeighborsOf(points, images.shape(), interpolation == "NEAREST"), fill);
  return op.Return(Cast(Select(ExpandDims(Equal(depth, 0), 3), fill, values), images.dtype()));
}

}  // namespace

void AddProjectiveOps(OpTable& ops) {
  ops.Add("ImageProjectiveTransform", 2, Transform);
  ops.Add("ImageProjectiveTransformV2", 3, Transform);
  ops.Add("ImageProjectiveTransformV3", 4, Transform);
}

}  // namespace berth
