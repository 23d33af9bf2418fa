// CropAndResize. A box is (top, left, bottom, right), as fractions of the image.

#include <array>

#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/image/sampling.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Where the pixels of the crops [boxes, height, width] lie along one axis of the images.
struct CropAxis {
  Value position;
  Value fraction;  // Of the way from the box's first edge to its second.
  int64_t last;    // The position of the image's last pixel.
};

CropAxis PlaceAxis(const Value& boxes, int axis, int64_t image_size, int64_t crop_size) {
  const auto edge = [&](int i) { return Reshape(Pick(boxes, 1, i), {boxes.dim(0), 1, 1}); };
  const int64_t last = image_size - 1;
  Builder& builder = boxes.builder();
  if (crop_size == 1) {
    return {(edge(axis) + edge(axis + 2)) * 0.5 * last, builder.Scalar(DType::kFloat32, 0.5), last};
  }
  Shape shape = {1, 1, 1};
  shape[axis + 1] = crop_size;
  const Value index = Iota(builder, DType::kFloat32, shape, axis + 1);
  const Value step = (edge(axis + 2) - edge(axis)) * last / (crop_size - 1);
  return {edge(axis) * last + index * step, index / (crop_size - 1), last};
}

struct Crops {
  std::array<CropAxis, 2> axes;
  Value inside;  // [boxes, height, width, 1]
  std::vector<Neighbor> neighbors;
  Shape shape;
};

// The boxes and their images' numbers are the inputs from `first` on.
absl::StatusOr<Crops> PlaceCrops(OpContext& op, int first, const Shape& images, const Dims& size) {
  BERTH_REQUIRE(images.size() == 4 && images[1] > 0 && images[2] > 0,
                "image dimensions must be positive, and there must be 4: ", ShapeString(images));
  BERTH_REQUIRE(size.size() == 2 && size[0] > 0 && size[1] > 0,
                "crop dimensions must be positive, and there must be 2: ", ShapeString(size));
  const std::string method = op.String("method", "bilinear");
  BERTH_REQUIRE(method == "bilinear" || method == "nearest",
                "method must be 'bilinear' or 'nearest', but is '", method, "'");
  const Value image = IndexInput(op, first + 1, 1);
  const int64_t count = image.dim(0);
  const Value boxes = ExactInput(op, first, "boxes", DType::kFloat32, {count, 4});
  if (!op.scope().ignore_bad_indices) {
    RequireInRange(image, 0, images[0], [batch = images[0]](int64_t box, int64_t index) {
      return OutOfRange("box_index has values outside [0, batch_size): box ", box, " has ", index,
                        ", and the batch size is ", batch);
    });
  }
  const CropAxis y = PlaceAxis(boxes, 0, images[1], size[0]);
  const CropAxis x = PlaceAxis(boxes, 1, images[2], size[1]);
  const auto within = [](const CropAxis& a) { return (a.position >= 0) & (a.position <= a.last); };
  const Points points{Reshape(Cast(image, DType::kInt64), {count, 1, 1}), y.position, x.position};
  return Crops{{y, x},
               ExpandDims(within(y) & within(x), 3),
               NeighborsOf(points, images, method == "nearest"),
               {count, size[0], size[1], images[3]}};
}

absl::Status CropAndResize(OpContext& op) {
  const Value images = NumericInput(op, 0, 4);
  BERTH_ASSIGN_OR_RETURN(const Dims size, op.KnownIntegers(3));
  BERTH_ASSIGN_OR_RETURN(const Crops crops, PlaceCrops(op, 1, images.shape(), size));
  const Value values =
      Interpolate(images, crops.neighbors, op.builder().Scalar(DType::kFloat32, 0));
  return op.Return(Select(crops.inside, values, op.Float("extrapolation_value", 0)));
}

Dims CropSize(OpContext& op) { return {op.input(0).dim(1), op.input(0).dim(2)}; }

Value InsideGradient(OpContext& op, const Crops& crops) {
  return Select(crops.inside, ExactInput(op, 0, "grads", DType::kFloat32, crops.shape), 0);
}

absl::Status ImageGradient(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Shape images, op.KnownShape(3));
  BERTH_ASSIGN_OR_RETURN(const Crops crops, PlaceCrops(op, 1, images, CropSize(op)));
  return op.Return(Cast(InterpolateGradient(InsideGradient(op, crops), crops.neighbors, images),
                        op.TypeAttribute("T")));
}

absl::Status BoxGradient(OpContext& op) {
  const Value images = NumericInput(op, 1, 4);
  BERTH_ASSIGN_OR_RETURN(const Crops crops, PlaceCrops(op, 2, images.shape(), CropSize(op)));
  BERTH_REQUIRE(crops.neighbors.size() == 4, "method must be 'bilinear'");
  const Value dy = InsideGradient(op, crops);
  const auto pixels = [&](int i) { return PixelsAt(images, crops.neighbors[i]); };
  const auto offset = [&](int axis) {
    return ExpandDims(crops.axes[axis].position - Floor(crops.axes[axis].position), 3);
  };
  std::array<Value, 4> edges;
  for (const int axis : {0, 1}) {
    const int along = axis == 0 ? 2 : 1;  // From a neighbor to the next along this axis.
    const int across = 3 - along;
    const Value slope = (pixels(along) - pixels(0)) * (1 - offset(1 - axis)) +
                        (pixels(3) - pixels(across)) * offset(1 - axis);
    // On a whole pixel TensorFlow takes the slope for zero.
    const Value d_position =
        Sum(Select(offset(axis) > 0, slope, 0) * dy, {3}) * crops.axes[axis].last;
    edges[axis] = Sum(d_position * (1 - crops.axes[axis].fraction), {1, 2});
    edges[axis + 2] = Sum(d_position * crops.axes[axis].fraction, {1, 2});
  }
  return op.Return(Stack(edges, 1));
}

}  // namespace

void AddCropOps(OpTable& ops) {
  ops.Add("CropAndResize", 4, CropAndResize);
  ops.Add("CropAndResizeGradImage", 4, ImageGradient);
  ops.Add("CropAndResizeGradBoxes", 4, BoxGradient);
}

}  // namespace berth
