#pragma once

#include <vector>

#include "core/ir/builder/builder.h"

// Reads images [batch, height, width, channels] at positions that are computed on the device.

namespace berth {

// The whole part of each float.
Value Truncate(const Value& x);

// Points in a batch of images. The three tensors broadcast to one shape.
struct Points {
  Value image;  // int64
  Value y;      // float32, in pixels.
  Value x;
};

// A whole pixel near each point, and its share in the point's value.
struct Neighbor {
  Value row;     // Among the pixels of the whole batch; -1 outside of the images.
  Value weight;  // With a last axis of size 1, for the channels.
};

// The nearest pixel, or else the four around: upper left, upper right, lower left, lower right.
std::vector<Neighbor> NeighborsOf(const Points& points, const Shape& images, bool nearest);

// The channels of a neighbor, in float32. Zeros outside of the images.
Value PixelsAt(const Value& images, const Neighbor& neighbor);

// The weighted sum of the neighbors' channels, in float32. Outside pixels have `fill`.
Value Interpolate(const Value& images, absl::Span<const Neighbor> neighbors, const Value& fill);

// The gradient of Interpolate with respect to images of that shape.
Value InterpolateGradient(const Value& gradient, absl::Span<const Neighbor> neighbors,
                          const Shape& images);

}  // namespace berth
