// Layouts of what a Reduce or a MapRows has one of for each row.
#pragma once

#include "core/tensor/layout.h"

namespace berth {

// A layout of the leading axes, repeated along the other axes of `shape`.
inline Layout Spread(Layout layout, const Shape& shape) {
  layout.shape = shape;
  layout.strides.resize(shape.size(), 0);
  return layout;
}

// A dense tensor with an element for each row, which is the last `axes` axes, spread over `shape`.
inline Layout OneForEachRow(DType dtype, const Shape& shape, int axes) {
  return Spread(Layout::Dense(dtype, Shape(shape.begin(), shape.end() - axes)), shape);
}

// Without counting broadcasts.
inline int64_t DistinctElements(const Layout& layout) {
  int64_t count = 1;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.strides[axis] != 0) count *= layout.shape[axis];
  }
  return count;
}

}  // namespace berth
