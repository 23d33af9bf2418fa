// The functions of movement.h that only change how a buffer is looked at.

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/builder/movement.h"

namespace berth {
namespace {

// Whether `x` is a tensor with `axis`, counting `extra` axes that are to be added.
bool RequireAxis(const Value& x, int64_t axis, int extra = 0) {
  if (!x.builder().RequireTensor(x)) return false;
  if (axis >= 0 && axis < x.rank() + extra) return true;
  x.builder().Fail(InvalidArgument(x.Describe(), " has no axis ", axis));
  return false;
}

Value WithView(const Value& x, View view) {
  absl::Status valid = ValidateShape(view.layout.shape);
  return valid.ok() ? Value(&x.builder(), std::move(view)) : x.builder().Fail(std::move(valid));
}

template <typename... Pieces>
Value Refuse(const Value& x, const Pieces&... pieces) {
  return x.builder().Fail(InvalidArgument(pieces...));
}

}  // namespace

Value Reshape(const Value& x, const Shape& shape) {
  if (!x.builder().RequireTensor(x)) return x.builder().Invalid();
  if (x.shape() == shape) return x;
  if (absl::Status valid = ValidateShape(shape); !valid.ok()) return x.builder().Fail(valid);
  if (NumElements(shape) != x.elements()) {
    return Refuse(x, "Input to reshape is a tensor with ", x.elements(),
                  " values, but the requested shape has ", NumElements(shape));
  }
  if (std::optional<Layout> layout = x.view().layout.Reshaped(shape)) {
    return {&x.builder(), View{x.view().buffer, x.view().offset, *std::move(layout)}};
  }
  return Reshape(Dense(x), shape);
}

Value Flatten(const Value& x) { return Reshape(x, {x.elements()}); }

Value ExpandDims(const Value& x, int64_t axis) {
  if (!RequireAxis(x, axis, 1)) return x.builder().Invalid();
  View view = x.view();
  view.layout.shape.insert(view.layout.shape.begin() + axis, 1);
  view.layout.strides.insert(view.layout.strides.begin() + axis, 0);
  return WithView(x, std::move(view));
}

Value Squeeze(const Value& x, int64_t axis) {
  if (!RequireAxis(x, axis)) return x.builder().Invalid();
  if (x.dim(axis) != 1) return Refuse(x, "cannot squeeze axis ", axis, " of ", x.Describe());
  View view = x.view();
  view.layout.shape.erase(view.layout.shape.begin() + axis);
  view.layout.strides.erase(view.layout.strides.begin() + axis);
  return {&x.builder(), std::move(view)};
}

Value Transpose(const Value& x, absl::Span<const int64_t> permutation) {
  if (!x.builder().RequireTensor(x)) return x.builder().Invalid();
  Dims axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(permutation, axes)) {
    return Refuse(x, ShapeString(permutation), " is not a permutation of the axes of ",
                  x.Describe());
  }
  View view = x.view();
  for (int axis = 0; axis < x.rank(); ++axis) {
    view.layout.shape[axis] = x.shape()[permutation[axis]];
    view.layout.strides[axis] = x.view().layout.strides[permutation[axis]];
  }
  return {&x.builder(), std::move(view)};
}

Value MoveAxis(const Value& x, int64_t from, int64_t to) {
  if (!RequireAxis(x, from) || !RequireAxis(x, to)) return x.builder().Invalid();
  Dims permutation(x.rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return Transpose(x, permutation);
}

Value BroadcastTo(const Value& x, const Shape& shape) {
  if (!x.builder().RequireTensor(x)) return x.builder().Invalid();
  if (x.shape() == shape) return x;
  if (BroadcastShapes(x.shape(), shape) != shape) {
    return Refuse(x, "Incompatible shapes: ", ShapeString(x.shape()), " vs. ", ShapeString(shape));
  }
  View view{x.view().buffer, x.view().offset, {x.dtype(), shape, Dims(shape.size(), 0)}};
  const size_t lead = shape.size() - x.rank();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) != 1) view.layout.strides[lead + axis] = x.view().layout.strides[axis];
  }
  return WithView(x, std::move(view));
}

Value Reverse(const Value& x, int64_t axis) {
  return Narrow(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
}

Value Slice(const Value& x, absl::Span<const Range> ranges) {
  if (std::ssize(ranges) != x.rank()) {
    return Refuse(x, ranges.size(), " ranges cannot slice ", x.Describe());
  }
  Value result = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    result = Narrow(result, axis, ranges[axis].start, ranges[axis].count, ranges[axis].step);
  }
  return result;
}

Value Narrow(const Value& x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  if (!RequireAxis(x, axis)) return x.builder().Invalid();
  const int64_t size = x.dim(axis);
  const __int128 last = start + (static_cast<__int128>(count) - 1) * step;
  if (count < 0 || (count > 0 && (start < 0 || start >= size || last < 0 || last >= size))) {
    return Refuse(x, count, " positions from ", start, " in steps of ", step, " do not fit axis ",
                  axis, " of ", x.Describe());
  }
  View view = x.view();
  if (count > 0) view.offset += start * view.layout.strides[axis];
  if (count > 1) view.layout.strides[axis] *= step;
  view.layout.shape[axis] = count;
  return step == 0 ? WithView(x, std::move(view)) : Value(&x.builder(), std::move(view));
}

Value Pick(const Value& x, int64_t axis, int64_t index) {
  return Squeeze(Narrow(x, axis, index, 1), axis);
}

Value Unfold(const Value& x, int64_t axis, int64_t size, int64_t stride, int64_t dilation) {
  if (!RequireAxis(x, axis)) return x.builder().Invalid();
  const __int128 span = (static_cast<__int128>(size) - 1) * dilation + 1;
  if (size < 1 || stride < 1 || dilation < 1 || span > x.dim(axis)) {
    return Refuse(x, "a window of ", size, " cells, ", dilation, " apart, with stride ", stride,
                  " does not fit axis ", axis, " of ", x.Describe());
  }
  View view = x.view();
  Layout& layout = view.layout;
  const int64_t cell = layout.strides[axis];
  layout.shape[axis] = (x.dim(axis) - static_cast<int64_t>(span)) / stride + 1;
  layout.strides[axis] = layout.shape[axis] > 1 ? cell * stride : 0;
  layout.shape.insert(layout.shape.begin() + axis + 1, size);
  layout.strides.insert(layout.strides.begin() + axis + 1, size > 1 ? cell * dilation : 0);
  return WithView(x, std::move(view));
}

Value Diagonal(const Value& x) {
  if (!RequireAxis(x, 1)) return x.builder().Invalid();
  View view = x.view();
  Layout& layout = view.layout;
  layout.shape[x.rank() - 2] = std::min(x.dim(-2), x.dim(-1));
  layout.strides[x.rank() - 2] += layout.strides.back();
  layout.shape.pop_back();
  layout.strides.pop_back();
  return {&x.builder(), std::move(view)};
}

Value Bitcast(const Value& x, DType dtype) {
  if (!x.builder().RequireTensor(x)) return x.builder().Invalid();
  if (!IsNumeric(x.dtype()) || !IsNumeric(dtype)) {
    return Refuse(x, "cannot bitcast ", x.dtype(), " to ", dtype);
  }
  const int from = SizeOf(x.dtype());
  const int to = SizeOf(dtype);
  Shape shape = x.shape();
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    if (x.dim(-1) != to / from) return Refuse(x, "cannot bitcast ", x.Describe(), " to ", dtype);
    shape.pop_back();
  }
  // A wider type needs an alignment that only a new buffer is sure to have.
  const Value dense =
      from < to ? x.builder().Apply(Map{Expression::Identity(x.dtype())}, {x}, x.dtype(), x.shape())
                : Dense(x);
  if (!dense.valid()) return dense;
  return WithView(
      x, {dense.view().buffer, dense.view().offset * from / to, Layout::Dense(dtype, shape)});
}

}  // namespace berth
