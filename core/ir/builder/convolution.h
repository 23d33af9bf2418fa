#pragma once

#include <cstdint>

#include "core/ir/builder/builder.h"

namespace berth {

// A convolution and the channels-last shapes of its three tensors, as the primitive takes them.
struct ConvolutionGeometry {
  Window window;
  int64_t groups = 1;
  Shape x;
  Shape w;
  Shape y;
};

// The primitive, for operands of any numeric type and layout. REQUIRES: they fit the geometry.
Value Convolve(Convolution::Kind kind, const ConvolutionGeometry& geometry, const Value& a,
               const Value& b);

}  // namespace berth
