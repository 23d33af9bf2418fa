#pragma once

#include "core/frontends/tensorflow/ops/array/region.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {

// What a Python subscript such as `[1, ..., None, ::-2]` selects.
struct StridedSlice {
  Region region;
  Shape shape;  // The region's sizes, without the indexed axes and with the new ones.
};

// Reads the masks of a node of the StridedSlice family, and its inputs 1 to 3 (begin, end and
// strides), for a tensor of `shape`. Builder::Known is asked only for strides and for sizes,
// and not for those if `result` tells them, as the input of a gradient does.
absl::StatusOr<StridedSlice> ParseStridedSlice(OpContext& op, const Shape& shape,
                                               const Value* result = nullptr);

}  // namespace berth
