#pragma once

#include <string_view>

#include "core/frontends/tensorflow/ops/image/taps.h"

// The resizing methods, along one axis. Positions are computed in float32, as TensorFlow does, so
// that the same cells are chosen.

namespace berth {

// How the cells of the output lie over those of the input. Both sizes are positive.
struct ResizeAxis {
  int64_t inputs = 1;
  int64_t outputs = 1;
  bool align_corners = false;
  bool half_pixel_centers = false;
};

Taps NearestTaps(const ResizeAxis& axis);
Taps BilinearTaps(const ResizeAxis& axis);
Taps BicubicTaps(const ResizeAxis& axis);
Taps AreaTaps(const ResizeAxis& axis);

// Input position p lands at output position p * scale + translation.
struct FilterOptions {
  std::string_view kernel;  // "lanczos3", "triangle" and so on.
  bool antialias = true;    // Widens the kernel when shrinking.
  float scale = 1;
  float translation = 0;
};

absl::StatusOr<Taps> FilterTaps(const ResizeAxis& axis, const FilterOptions& options);

}  // namespace berth
