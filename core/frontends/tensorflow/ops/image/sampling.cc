#include "core/frontends/tensorflow/ops/image/sampling.h"

#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

Shape PixelRows(const Shape& images) { return {images[0] * images[1] * images[2], images[3]}; }

Value WithChannelAxis(const Value& x) { return ExpandDims(x, x.rank()); }

// `y` and `x` are whole numbers.
Neighbor NeighborAt(const Value& image, const Value& y, const Value& x, const Value& weight,
                    const Shape& images) {
  const Value inside = (y >= 0) & (y < images[1]) & (x >= 0) & (x < images[2]);
  const Value row =
      (image * images[1] + Cast(y, DType::kInt64)) * images[2] + Cast(x, DType::kInt64);
  return {Select(inside, row, -1), WithChannelAxis(weight)};
}

// Halves go away from zero.
Value Round(const Value& x) { return Sign(x) * Floor(Abs(x) + 0.5); }

}  // namespace

Value Truncate(const Value& x) { return Sign(x) * Floor(Abs(x)); }

std::vector<Neighbor> NeighborsOf(const Points& points, const Shape& images, bool nearest) {
  const auto& [image, y, x] = points;
  if (nearest) {
    return {NeighborAt(image, Round(y), Round(x), y.builder().Scalar(y.dtype(), 1), images)};
  }
  const Value top = Floor(y);
  const Value left = Floor(x);
  std::vector<Neighbor> neighbors;
  for (const int down : {0, 1}) {
    for (const int right : {0, 1}) {
      const Value weight =
          (down == 1 ? y - top : top + 1 - y) * (right == 1 ? x - left : left + 1 - x);
      neighbors.push_back(NeighborAt(image, top + down, left + right, weight, images));
    }
  }
  return neighbors;
}

Value PixelsAt(const Value& images, const Neighbor& neighbor) {
  return Cast(Take(Reshape(images, PixelRows(images.shape())), neighbor.row), DType::kFloat32);
}

Value Interpolate(const Value& images, absl::Span<const Neighbor> neighbors, const Value& fill) {
  Value sum = images.builder().Scalar(DType::kFloat32, 0);
  for (const Neighbor& neighbor : neighbors) {
    const Value inside = WithChannelAxis(neighbor.row) >= 0;
    sum = sum + Select(inside, PixelsAt(images, neighbor), fill) * neighbor.weight;
  }
  return sum;
}

Value InterpolateGradient(const Value& gradient, absl::Span<const Neighbor> neighbors,
                          const Shape& images) {
  Value sums = gradient.builder().Zeros(DType::kFloat32, PixelRows(images));
  for (const Neighbor& neighbor : neighbors) {
    sums = ScatterRows(sums, neighbor.row, gradient * neighbor.weight, Combiner::kSum);
  }
  return Reshape(sums, images);
}

}  // namespace berth
