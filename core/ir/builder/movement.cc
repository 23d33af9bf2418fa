// The functions of movement.h that copy elements or check them.

#include "core/ir/builder/movement.h"

#include <utility>

#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

// `x` broadcast to `shape`, as a part of a tensor of `dtype`.
Value Fitted(const Value& x, DType dtype, const Shape& shape) {
  Value fitted = BroadcastTo(x, shape);
  if (!fitted.valid() || x.dtype() == dtype) return fitted;
  return x.builder().Fail(InvalidArgument("the types ", dtype, " and ", x.dtype(), " differ"));
}

// `indices` as the dense int32 or int64 vector that kernels take.
Value IndexVector(const Value& indices) {
  if (!IsInteger(indices.dtype())) {
    return indices.builder().Fail(
        InvalidArgument("indices must be integers, but are ", indices.Describe()));
  }
  const bool is_int32 = ComputeType(indices.dtype()) == DType::kInt32;
  return Flatten(Dense(Cast(indices, is_int32 ? DType::kInt32 : DType::kInt64)));
}

int64_t Product(const Shape& shape, int64_t first, int64_t end) {
  return NumElements(absl::MakeConstSpan(shape).subspan(first, end - first));
}

}  // namespace

Value Dense(const Value& x) {
  if (x.is_tensor() && x.access().layout.IsDense()) return x;
  return x.builder().Apply(Map{Expression::Identity(x.dtype())}, {x}, x.dtype(), x.shape());
}

Value Concat(absl::Span<const Value> parts, int64_t axis) {
  const Value& first = parts.front();
  Builder& builder = first.builder();
  const Value rim = Narrow(first, axis, 0, 0);
  if (!rim.valid()) return rim;
  Shape shape = rim.shape();
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].rank() != first.rank() || Narrow(parts[i], axis, 0, 0).shape() != rim.shape()) {
      return builder.Fail(InvalidArgument(
          "Dimensions of inputs should match: shape[0] = ", ShapeString(first.shape()),
          " vs. shape[", i, "] = ", ShapeString(parts[i].shape())));
    }
    shape[axis] = std::min(shape[axis] + parts[i].dim(axis), kMaxElements + 1);
  }
  for (const Value& part : parts) {
    if (part.shape() == shape && part.dtype() == first.dtype()) return part;
  }
  std::vector<Value> filled;
  for (const Value& part : parts) {
    if (!Fitted(part, first.dtype(), part.shape()).valid()) return builder.Invalid();
    if (part.elements() > 0) filled.push_back(part);
  }
  return builder.Define({Concatenation{axis}}, filled, first.dtype(), shape);
}

Value Stack(absl::Span<const Value> parts, int64_t axis) {
  std::vector<Value> rows;
  rows.reserve(parts.size());
  for (const Value& part : parts) {
    if (part.shape() != parts.front().shape()) {
      return part.builder().Fail(InvalidArgument(
          "Shapes of all inputs must match: values[0].shape = ", ShapeString(parts.front().shape()),
          " != values[", rows.size(), "].shape = ", ShapeString(part.shape())));
    }
    rows.push_back(ExpandDims(part, axis));
  }
  return Concat(rows, axis);
}

Value UpdateSlice(const Value& base, absl::Span<const Range> ranges, const Value& update) {
  const Value region = Slice(base, ranges);
  const Value fitted = Fitted(update, base.dtype(), region.shape());
  if (!region.valid() || !fitted.valid()) return base.builder().Invalid();
  if (fitted.elements() == 0) return base;
  SliceUpdate where;
  for (const Range& range : ranges) {
    where.starts.push_back(range.start);
    where.steps.push_back(range.step);
  }
  return base.builder().Define({std::move(where)}, {fitted, base}, base.dtype(), base.shape());
}

Value Pad(const Value& x, absl::Span<const int64_t> before, absl::Span<const int64_t> after,
          const Value& fill) {
  const auto fits = [&](absl::Span<const int64_t> padding) {
    return std::ssize(padding) == x.rank() &&
           std::ranges::all_of(padding, [](int64_t n) { return n >= 0 && n <= kMaxElements; });
  };
  if (!fits(before) || !fits(after)) {
    return x.builder().Fail(InvalidArgument("cannot pad ", x.Describe(), " by ",
                                            ShapeString(before), " and ", ShapeString(after)));
  }
  Shape shape = x.shape();
  std::vector<Range> interior;
  for (int axis = 0; axis < x.rank(); ++axis) {
    interior.push_back({before[axis], shape[axis]});
    shape[axis] += before[axis] + after[axis];
  }
  return shape == x.shape() ? x : UpdateSlice(BroadcastTo(fill, shape), interior, x);
}

Value Take(const Value& x, const Value& indices, int64_t axis) {
  Builder& builder = x.builder();
  const Value list = IndexVector(indices);
  if (!Narrow(x, axis, 0, 0).valid() || !list.valid()) return builder.Invalid();
  if (IsComplex(x.dtype())) return FromParts(Take(ToParts(x), indices, axis));
  Shape shape(x.shape().begin(), x.shape().begin() + axis);
  shape.insert(shape.end(), indices.shape().begin(), indices.shape().end());
  shape.insert(shape.end(), x.shape().begin() + axis + 1, x.shape().end());
  if (x.elements() == 0 || list.elements() == 0) return builder.Zeros(x.dtype(), shape);

  if (const auto one = list.elements() == 1 ? builder.ConstantOf(list) : std::nullopt) {
    const int64_t index = one->IntegerAt(0);
    if (index >= 0 && index < x.dim(axis)) return Reshape(Pick(x, axis, index), shape);
  }
  const int64_t outer = Product(x.shape(), 0, axis);
  const int64_t inner = Product(x.shape(), axis + 1, x.rank());
  const Value source = Reshape(Dense(x), {outer, x.dim(axis), inner});
  return Reshape(builder.Apply(Gather{}, {source, list}, x.dtype(), {outer, list.dim(0), inner}),
                 shape);
}

Value TakeWeighted(const Value& x, const Value& indices, const Value& weights, int64_t axis) {
  Builder& builder = x.builder();
  const Value list = IndexVector(indices);
  if (!Narrow(x, axis, 0, 0).valid() || !list.valid()) return builder.Invalid();
  Shape shape = x.shape();
  shape[axis] = indices.dim(0);
  if (x.elements() == 0 || list.elements() == 0) return builder.Zeros(x.dtype(), shape);
  const int64_t outer = Product(x.shape(), 0, axis);
  const int64_t inner = Product(x.shape(), axis + 1, x.rank());
  const Value source = Reshape(Dense(x), {outer, x.dim(axis), inner});
  return Reshape(builder.Apply(Gather{}, {source, list, Dense(weights)}, x.dtype(),
                               {outer, shape[axis], inner}),
                 shape);
}

Value ScatterRows(const Value& base, const Value& indices, const Value& updates,
                  Combiner combiner) {
  const DType dtype = base.dtype();
  if (IsComplex(dtype) && updates.dtype() == dtype && base.rank() > 0) {
    if (combiner == Combiner::kReplace || combiner == Combiner::kSum) {
      return FromParts(ScatterRows(ToParts(base), indices, ToParts(updates), combiner));
    }
    if (combiner != Combiner::kProduct)
      return base.builder().Fail(InvalidArgument("complex numbers have no order"));
    const Value size = ScatterRows(Magnitude(base), indices, Magnitude(updates), combiner);
    const Value angle = ScatterRows(Angle(base), indices, Angle(updates), Combiner::kSum);
    return MakeComplex(size * Unary(ScalarOp::kCos, angle), size * Unary(ScalarOp::kSin, angle));
  }
  if (combiner != Combiner::kReplace) {
    if (dtype == DType::kString) return base.builder().Fail(InvalidArgument("cannot add strings"));
    const DType wide = dtype == DType::kBool ? DType::kInt32 : ComputeType(dtype);
    if (wide != dtype && updates.dtype() == dtype) {
      return Cast(ScatterRows(Cast(base, wide), indices, Cast(updates, wide), combiner), dtype);
    }
  }
  Builder& builder = base.builder();
  const Value list = IndexVector(indices);
  if (!Narrow(base, 0, 0, 0).valid()) return builder.Invalid();
  if (updates.dtype() != dtype) {
    builder.Fail(InvalidArgument("cannot scatter ", updates.Describe(), " into ", base.Describe()));
  }
  Shape shape = indices.shape();
  shape.insert(shape.end(), base.shape().begin() + 1, base.shape().end());
  const int64_t inner = Product(base.shape(), 1, base.rank());
  const Value rows = Reshape(Dense(BroadcastTo(updates, shape)), {list.dim(0), inner});
  if (!builder.status().ok()) return builder.Invalid();
  if (rows.elements() == 0 || base.elements() == 0) return base;
  const Value matrix = Reshape(base, {base.dim(0), inner});
  return Reshape(builder.Apply(Scatter{combiner}, {list, rows, matrix}, dtype, matrix.shape()),
                 base.shape());
}

Value SparseProduct(const Value& rows, const Value& columns, const Value& weights, int64_t height,
                    const Value& x) {
  Builder& builder = x.builder();
  const Value zeros = builder.Zeros(x.dtype(), {height, x.dim(1)});
  if (!builder.status().ok()) return builder.Invalid();
  if (rows.elements() == 0 || x.elements() == 0 || height == 0) return zeros;
  return builder.Apply(Scatter{Combiner::kSum},
                       {IndexVector(rows), Dense(x), IndexVector(columns), Dense(weights), zeros},
                       x.dtype(), zeros.shape());
}

void RequireInRange(const Value& integers, int64_t low, int64_t high,
                    std::function<absl::Status(int64_t, int64_t)> explain) {
  const Value list = IndexVector(integers);
  if (!list.valid() || list.elements() == 0) return;
  integers.builder().Define({Launch{CheckRange{low, high}, std::move(explain)}, {list.access()}});
}

void RequireAll(const Value& conditions, std::string message) {
  RequireInRange(Cast(conditions, DType::kInt32), 1, 2,
                 [message = std::move(message)](int64_t, int64_t) {
                   return absl::InvalidArgumentError(message);
                 });
}

}  // namespace berth
