#include "core/tensor/layout.h"

#include <algorithm>

namespace berth {

Layout Layout::Dense(DType dtype, absl::Span<const int64_t> shape) {
  Layout layout{dtype, Shape(shape.begin(), shape.end()), Dims(shape.size())};
  int64_t stride = 1;
  for (int axis = layout.rank() - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= shape[axis];
  }
  return layout;
}

Layout Layout::Parts() const {
  Layout parts = {PartType(dtype), shape, strides};
  for (int64_t& stride : parts.strides) stride *= 2;
  parts.shape.push_back(2);
  parts.strides.push_back(1);
  return parts;
}

bool Layout::IsDense() const {
  int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != stride) return elements() == 0;
    stride *= shape[axis];
  }
  return true;
}

bool Layout::IsUniform() const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != 0) return false;
  }
  return true;
}

std::optional<Layout> Layout::Reshaped(absl::Span<const int64_t> new_shape) const {
  Layout result = Dense(dtype, new_shape);
  if (IsDense()) return result;

  // After coalescing no two axes can be joined, so each new axis must divide one old axis.
  Layout runs = *this;
  CoalesceAxes({&runs, 1});
  int run = runs.rank();
  int64_t remaining = 1;
  int64_t stride = 0;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (new_shape[axis] == 1) continue;
    if (remaining == 1) {
      --run;
      remaining = runs.shape[run];
      stride = runs.strides[run];
    }
    if (remaining % new_shape[axis] != 0) return std::nullopt;
    result.strides[axis] = stride;
    remaining /= new_shape[axis];
    stride *= new_shape[axis];
  }
  return result;
}

bool Layout::operator==(const Layout& other) const {
  if (dtype != other.dtype || shape != other.shape) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

int CoalesceAxes(absl::Span<Layout> layouts, int boundary) {
  if (layouts.empty()) return 0;
  const Shape shape = layouts.front().shape;
  int kept = 0;
  int kept_before_boundary = 0;
  for (int axis = 0; axis < static_cast<int>(shape.size()); ++axis) {
    if (shape[axis] == 1) continue;
    const bool same_side = axis < boundary ? kept > 0 : kept > kept_before_boundary;
    const bool joins = same_side && std::ranges::all_of(layouts, [&](const Layout& layout) {
                         return layout.strides[kept - 1] == layout.strides[axis] * shape[axis];
                       });
    if (!joins) ++kept;
    for (Layout& layout : layouts) {
      layout.shape[kept - 1] = joins ? layout.shape[kept - 1] * shape[axis] : shape[axis];
      layout.strides[kept - 1] = layout.strides[axis];
    }
    if (axis < boundary) kept_before_boundary = kept;
  }
  for (Layout& layout : layouts) {
    layout.shape.resize(kept);
    layout.strides.resize(kept);
  }
  return kept_before_boundary;
}

}  // namespace berth
