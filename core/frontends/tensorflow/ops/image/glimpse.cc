// Windows of a fixed size at given offsets, as models of visual attention take them.

#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/image/sampling.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/random/streams.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// The first pixel of each glimpse along an axis. The first version of the op halves centered
// offsets even if they are in pixels, and always takes an offset for the glimpse's middle.
Value FirstPixel(OpContext& op, Value offset, int64_t image_size, int64_t size,
                 bool first_version) {
  const bool normalized = op.Bool("normalized", true);
  const bool centered = op.Bool("centered", true);
  const bool is_middle = first_version || (normalized && centered);
  if (normalized) offset = offset * image_size;
  if (centered) offset = (is_middle ? offset / 2 : offset) + static_cast<double>(image_size) / 2;
  if (is_middle) offset = offset - static_cast<double>(size) / 2;
  return Reshape(Truncate(offset), {offset.dim(0), 1, 1});
}

// What lies beyond the images: zeros, or noise with the range or the moments of their channels.
absl::StatusOr<Value> Surroundings(OpContext& op, const Value& images, const Shape& shape) {
  std::string noise = op.String("noise", "");
  if (noise.empty()) noise = op.Bool("uniform_noise", true) ? "uniform" : "gaussian";
  if (noise == "zero") return op.builder().Scalar(DType::kFloat32, 0);
  BERTH_REQUIRE(noise == "uniform" || noise == "gaussian",
                "noise must be zero, uniform or gaussian, but is ", noise);
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  const auto draw = [&](Random::Distribution distribution) {
    return RandomTensor(NodeStream(op, NumElements(shape)), distribution, DType::kFloat32, shape);
  };
  const Value least = ReduceOver(Combiner::kMin, images, {1, 2}, true);
  const Value greatest = ReduceOver(Combiner::kMax, images, {1, 2}, true);
  if (noise == "uniform") return least + (greatest - least) * draw(Random::Distribution::kUniform);
  const Value mean = Mean(images, {1, 2}, true);
  const Value deviation = Sqrt(Mean(Square(images - mean), {1, 2}, true));
  return Min(Max(mean + deviation * draw(Random::Distribution::kNormal), least), greatest);
}

absl::Status ExtractGlimpse(OpContext& op, bool first_version) {
  Builder& builder = op.builder();
  const Value images = Cast(FloatInput(op, 0, 4), DType::kFloat32);
  BERTH_ASSIGN_OR_RETURN(const Shape size, op.KnownShape(1));
  BERTH_REQUIRE(size.size() == 2, "size must be a vector of size 2, but is ", ShapeString(size));
  const Value offsets = ExactInput(op, 2, "offsets", DType::kFloat32, {images.dim(0), 2});
  const auto first = [&](int axis) {
    return FirstPixel(op, Pick(offsets, 1, axis), images.dim(axis + 1), size[axis], first_version);
  };
  const Points points{Iota(builder, DType::kInt64, {images.dim(0), 1, 1}),
                      first(0) + Iota(builder, DType::kFloat32, {size[0], 1}),
                      first(1) + Iota(builder, DType::kFloat32, {size[1]})};
  BERTH_ASSIGN_OR_RETURN(
      const Value outside,
      Surroundings(op, images, {images.dim(0), size[0], size[1], images.dim(3)}));
  return op.Return(Interpolate(images, NeighborsOf(points, images.shape(), true), outside));
}

}  // namespace

void AddGlimpseOps(OpTable& ops) {
  ops.Add("ExtractGlimpse", 3, [](OpContext& op) { return ExtractGlimpse(op, true); }).Stateful();
  ops.Add("ExtractGlimpseV2", 3, [](OpContext& op) { return ExtractGlimpse(op, false); })
      .Stateful();
}

}  // namespace berth
