#include <algorithm>

#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/image/resampling.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

constexpr int64_t kMaxResizedSide = int64_t{1} << 20;

// Gives the taps of the rows (axis 0) or the columns (axis 1). May call Builder::Known.
using Method =
    std::function<absl::StatusOr<Taps>(OpContext& op, int index, const ResizeAxis& axis)>;

template <Taps (*kTaps)(const ResizeAxis&)>
absl::StatusOr<Taps> Plain(OpContext& /*op*/, int /*index*/, const ResizeAxis& axis) {
  return kTaps(axis);
}

absl::StatusOr<Taps> Filtered(OpContext& op, int index, const ResizeAxis& axis) {
  Builder& builder = op.builder();
  BERTH_ASSIGN_OR_RETURN(const HostTensor scale,
                         builder.Known(ExactInput(op, 2, "scale", DType::kFloat32, {2})));
  BERTH_ASSIGN_OR_RETURN(const HostTensor translation,
                         builder.Known(ExactInput(op, 3, "translation", DType::kFloat32, {2})));
  const std::string kernel = op.String("kernel_type", "lanczos3");
  return FilterTaps(axis, {kernel, op.Bool("antialias", true), scale.values<float>()[index],
                           translation.values<float>()[index]});
}

Dims SidesOf(const Value& images) { return {images.dim(1), images.dim(2)}; }

// Resizes `x` from the sides `from` to `to`, or with `backward` carries a gradient the other way.
absl::StatusOr<Value> Resample(OpContext& op, const Method& method, const Value& x,
                               const Dims& from, const Dims& to, bool backward) {
  const bool align_corners = op.Bool("align_corners", false);
  const bool half_pixel_centers = op.Bool("half_pixel_centers", false);
  BERTH_REQUIRE(!(align_corners && half_pixel_centers),
                "If half_pixel_centers is True, align_corners must be False");
  BERTH_REQUIRE(from.size() == 2 && to.size() == 2, "the size must have two elements");
  std::vector<Taps> taps;
  for (const int i : {0, 1}) {
    BERTH_REQUIRE(std::min(from[i], to[i]) > 0 && std::max(from[i], to[i]) <= kMaxResizedSide,
                  "image dimensions must be positive and at most ", kMaxResizedSide, ", but ",
                  ShapeString(from), " is resized to ", ShapeString(to));
    BERTH_ASSIGN_OR_RETURN(Taps forward,
                           method(op, i, {from[i], to[i], align_corners, half_pixel_centers}));
    taps.push_back(backward ? forward.Transposed() : std::move(forward));
  }
  // Whole rows are cheaper to gather than pixels, so they go where the image is the larger.
  if (taps[0].outputs() < taps[0].inputs()) return taps[1].Apply(taps[0].Apply(x, 1), 2);
  return taps[0].Apply(taps[1].Apply(x, 2), 1);
}

// The result is float32, unless `keeps_type`.
void AddResize(OpTable& ops, std::string name, int inputs, const Method& method,
               bool keeps_type = false) {
  ops.Add(std::move(name), inputs, [method, keeps_type](OpContext& op) {
    const Value images = NumericInput(op, 0, 4);
    BERTH_ASSIGN_OR_RETURN(const Dims size, op.KnownIntegers(1));
    const Value x = keeps_type ? images : Cast(images, DType::kFloat32);
    BERTH_ASSIGN_OR_RETURN(const Value y, Resample(op, method, x, SidesOf(images), size, false));
    return op.Return(y);
  });
}

// The op takes the gradient and the original images.
void AddGradient(OpTable& ops, std::string name, int inputs, const Method& method) {
  ops.Add(std::move(name), inputs, [method](OpContext& op) {
    const Value dy = FloatInput(op, 0, 4);
    const Value images = FloatInput(op, 1, 4);
    BERTH_ASSIGN_OR_RETURN(const Value dx,
                           Resample(op, method, dy, SidesOf(images), SidesOf(dy), true));
    return op.Return(Cast(dx, images.dtype()));
  });
}

absl::Status NearestGradient(OpContext& op) {
  const Value dy = NumericInput(op, 0, 4);
  BERTH_ASSIGN_OR_RETURN(const Dims size, op.KnownIntegers(1));
  BERTH_ASSIGN_OR_RETURN(const Value dx,
                         Resample(op, Plain<NearestTaps>, dy, size, SidesOf(dy), true));
  return op.Return(dx);
}

}  // namespace

void AddResizeOps(OpTable& ops) {
  AddResize(ops, "ResizeArea", 2, Plain<AreaTaps>);
  AddResize(ops, "ResizeBicubic", 2, Plain<BicubicTaps>);
  AddGradient(ops, "ResizeBicubicGrad", 2, Plain<BicubicTaps>);
  AddResize(ops, "ResizeBilinear", 2, Plain<BilinearTaps>);
  AddGradient(ops, "ResizeBilinearGrad", 2, Plain<BilinearTaps>);
  AddResize(ops, "ResizeNearestNeighbor", 2, Plain<NearestTaps>, /*keeps_type=*/true);
  ops.Add("ResizeNearestNeighborGrad", 2, NearestGradient);
  AddResize(ops, "ScaleAndTranslate", 4, Filtered);
  AddGradient(ops, "ScaleAndTranslateGrad", 4, Filtered);
}

}  // namespace berth
