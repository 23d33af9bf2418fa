// The functions of movement.h that only change how a value is looked at.

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// Whether `x` is a tensor with `axis`, counting `extra` axes that are to be added.
bool RequireAxis(const Value& x, int64_t axis, int extra = 0) {
  if (!x.builder().RequireTensor(x)) return false;
  if (axis >= 0 && axis < x.rank() + extra) return true;
  x.builder().Fail(InvalidArgument(x.Describe(), " has no axis ", axis));
  return false;
}

Value WithAccess(const Value& x, Access access) {
  absl::Status valid = ValidateShape(access.layout.shape);
  return valid.ok() ? Value(&x.builder(), std::move(access)) : x.builder().Fail(std::move(valid));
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
  if (std::optional<Layout> layout = x.access().layout.Reshaped(shape)) {
    return {&x.builder(), Access{x.access().value, x.access().offset, *std::move(layout)}};
  }
  return Reshape(Dense(x), shape);
}

Value Flatten(const Value& x) { return Reshape(x, {x.elements()}); }

Value ExpandDims(const Value& x, int64_t axis) {
  if (!RequireAxis(x, axis, 1)) return x.builder().Invalid();
  Access access = x.access();
  access.layout.shape.insert(access.layout.shape.begin() + axis, 1);
  access.layout.strides.insert(access.layout.strides.begin() + axis, 0);
  return WithAccess(x, std::move(access));
}

Value Squeeze(const Value& x, int64_t axis) {
  if (!RequireAxis(x, axis)) return x.builder().Invalid();
  if (x.dim(axis) != 1) return Refuse(x, "cannot squeeze axis ", axis, " of ", x.Describe());
  Access access = x.access();
  access.layout.shape.erase(access.layout.shape.begin() + axis);
  access.layout.strides.erase(access.layout.strides.begin() + axis);
  return {&x.builder(), std::move(access)};
}

Value Transpose(const Value& x, absl::Span<const int64_t> permutation) {
  if (!x.builder().RequireTensor(x)) return x.builder().Invalid();
  Dims axes(x.rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(permutation, axes)) {
    return Refuse(x, ShapeString(permutation), " is not a permutation of the axes of ",
                  x.Describe());
  }
  Access access = x.access();
  for (int axis = 0; axis < x.rank(); ++axis) {
    access.layout.shape[axis] = x.shape()[permutation[axis]];
    access.layout.strides[axis] = x.access().layout.strides[permutation[axis]];
  }
  return {&x.builder(), std::move(access)};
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
  Access access{x.access().value, x.access().offset, {x.dtype(), shape, Dims(shape.size(), 0)}};
  const size_t lead = shape.size() - x.rank();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) != 1) access.layout.strides[lead + axis] = x.access().layout.strides[axis];
  }
  return WithAccess(x, std::move(access));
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
  Access access = x.access();
  if (count > 0) access.offset += start * access.layout.strides[axis];
  if (count > 1) access.layout.strides[axis] *= step;
  access.layout.shape[axis] = count;
  return step == 0 ? WithAccess(x, std::move(access)) : Value(&x.builder(), std::move(access));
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
  Access access = x.access();
  Layout& layout = access.layout;
  const int64_t cell = layout.strides[axis];
  layout.shape[axis] = (x.dim(axis) - static_cast<int64_t>(span)) / stride + 1;
  layout.strides[axis] = layout.shape[axis] > 1 ? cell * stride : 0;
  layout.shape.insert(layout.shape.begin() + axis + 1, size);
  layout.strides.insert(layout.strides.begin() + axis + 1, size > 1 ? cell * dilation : 0);
  return WithAccess(x, std::move(access));
}

Value Diagonal(const Value& x) {
  if (!RequireAxis(x, 1)) return x.builder().Invalid();
  Access access = x.access();
  Layout& layout = access.layout;
  layout.shape[x.rank() - 2] = std::min(x.dim(-2), x.dim(-1));
  layout.strides[x.rank() - 2] += layout.strides.back();
  layout.shape.pop_back();
  layout.strides.pop_back();
  return {&x.builder(), std::move(access)};
}

Value Bitcast(const Value& x, DType dtype) {
  if (!x.builder().RequireTensor(x)) return x.builder().Invalid();
  if (!IsNumeric(PartType(x.dtype())) || !IsNumeric(PartType(dtype))) {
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
  if (dtype == x.dtype()) return x;
  return x.builder().Define({Reinterpretation{}}, {Dense(x)}, dtype, shape);
}

}  // namespace berth
