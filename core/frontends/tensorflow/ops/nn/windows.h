#pragma once

#include <string_view>

#include "core/frontends/tensorflow/ops/nn/data_format.h"
#include "core/frontends/tensorflow/ops/op_context.h"

// The geometry of windows that slide over a tensor [batch, spatial..., channels].

namespace berth {

// The largest size, stride, dilation or padding of a window. Products of two cannot overflow.
inline constexpr int64_t kMaxWindowExtent = (int64_t{1} << 31) - 1;

struct Sliding {
  Window window;
  Dims counts;  // How many windows lie along each spatial axis.

  // [batch, counts..., channels]
  Shape OutputShape(int64_t batch, int64_t channels) const;
};

// The spatial entries of `per_axis`, a list in `format` for a tensor of `rank`, such as strides.
// Those of the batch and the channels must be 1. The user knows the list as `name`.
absl::StatusOr<Dims> SpatialEntries(const Dims& per_axis, std::string_view name,
                                    const DataFormat& format, int rank);

// Lays `window`, which has no padding yet, over the channels-last shape `input`, as the node's
// `padding` and `explicit_paddings` say. REQUIRES: its lists have one entry a spatial axis.
absl::StatusOr<Sliding> Slide(OpContext& op, const DataFormat& format, const Shape& input,
                              Window window);

// The cells of all windows, [batch, counts..., window size..., channels], with the scalar `fill`
// where they are padding. Only the padding costs a copy.
Value WindowCells(const Value& x, const Sliding& sliding, const Value& fill);

// The int64 row-major position of each element of a tensor of `shape`.
Value FlatPositions(Builder& builder, const Shape& shape);

// A tensor of `shape` in which each of `updates` has been added at its row-major position.
Value SumAtPositions(const Value& updates, const Value& positions, const Shape& shape);

}  // namespace berth
