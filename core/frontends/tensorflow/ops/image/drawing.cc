// Draws the outlines of boxes, (top, left, bottom, right) as fractions of the image, for summaries.

#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/image/sampling.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia, in RGBA.
constexpr float kPalette[] = {1, 1, 0,   1, 0,   0, 1,   1,   1, 0, 0,   1, 0, 1,
                              0, 1, 0.5, 0, 0.5, 1, 0.5, 0.5, 0, 1, 0.5, 0, 0, 1,
                              0, 0, 0.5, 1, 0,   1, 1,   1,   1, 0, 1,   1};

// [batch, height, width, boxes]: whether the pixel is on the outline of the box.
Value Outlines(const Value& boxes, const Value& images) {
  Value inside = images.builder().Scalar(DType::kBool, 1);
  Value on_edge = Not(inside);
  for (const int axis : {0, 1}) {
    const int64_t size = images.dim(axis + 1);
    const auto edge = [&](int i) {
      return Reshape(Truncate(Pick(boxes, 2, i) * (size - 1)), {boxes.dim(0), 1, 1, boxes.dim(1)});
    };
    const Value at =
        Iota(images.builder(), DType::kFloat32, axis == 0 ? Shape{size, 1, 1} : Shape{size, 1});
    inside = inside & (at >= edge(axis)) & (at <= edge(axis + 2));
    on_edge = on_edge | Equal(at, edge(axis)) | Equal(at, edge(axis + 2));
  }
  return inside & on_edge;
}

absl::Status DrawBoxes(OpContext& op) {
  Builder& builder = op.builder();
  const Value images = FloatInput(op, 0, 4);
  const Value boxes =
      ExactInput(op, 1, "boxes", DType::kFloat32, {images.dim(0), op.input(1).dim(1), 4});
  const int64_t depth = images.dim(3);
  Value colors = builder.Constant(HostTensor::Of<float>({std::ssize(kPalette) / 4, 4}, kPalette));
  if (depth == 1) colors = BroadcastTo(builder.Scalar(DType::kFloat32, 1), {1, 1});  // White.
  if (op.input_count() == 3 && op.input(2).elements() > 0) colors = FloatInput(op, 2, 2);
  BERTH_REQUIRE((depth == 1 || depth == 3 || depth == 4) && colors.dim(1) >= depth,
                "Channel depth should be either 1 (GRY), 3 (RGB), or 4 (RGBA), and colors must ",
                "have as many, but the images are ", images.Describe());
  const Value numbers = Iota(builder, DType::kInt32, {boxes.dim(1)});
  const Value last = ReduceOver(Combiner::kMax, Select(Outlines(boxes, images), numbers, -1), {3});
  const Value ink = Take(Cast(Narrow(colors, 1, 0, depth), images.dtype()), last % colors.dim(0));
  return op.Return(Select(ExpandDims(last, 3) >= 0, ink, images));
}

}  // namespace

void AddDrawingOps(OpTable& ops) {
  ops.Add("DrawBoundingBoxes", 2, DrawBoxes);
  ops.Add("DrawBoundingBoxesV2", 3, DrawBoxes);
}

}  // namespace berth
