#include "core/ir/builder/algebra.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"
#include "core/tensor/dispatch.h"

namespace berth {
namespace {

bool RequireNumeric(const Value& x, bool or_bool = false) {
  if (IsNumeric(x.dtype()) || (or_bool && x.dtype() == DType::kBool)) return true;
  x.builder().Fail(InvalidArgument("expected numbers, but got ", x.Describe()));
  return false;
}

// `x` with matrices that a GEMM can read: row-major or column-major, and not overlapping.
Value AsMatrices(const Value& x) {
  Access access = x.access();
  const int64_t rows = x.dim(-2);
  const int64_t columns = x.dim(-1);
  int64_t& row_stride = access.layout.strides[x.rank() - 2];
  int64_t& column_stride = access.layout.strides[x.rank() - 1];
  if ((columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns)) {
    column_stride = 1;
    if (rows == 1) row_stride = columns;
  } else if ((rows == 1 || row_stride == 1) && column_stride >= rows) {
    row_stride = 1;
  } else {
    const Value dense = Dense(x);
    return dense.valid() ? AsMatrices(dense) : dense;
  }
  return {&x.builder(), std::move(access)};
}

// `order` has the axes that are kept, and then the others, which have `count` elements.
Value ComplexTotal(Combiner combiner, const Value& x, const Dims& order, Shape kept,
                   int64_t count) {
  const int64_t axis = std::ssize(kept);
  kept.push_back(count);
  const Value rows = Reshape(Transpose(x, order), kept);
  if (combiner == Combiner::kSum) return FromParts(Sum(ToParts(rows), {axis}));
  return Pick(RunningComplexProduct(rows, axis), axis, count - 1);
}

Shape WithMatrix(Shape batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

}  // namespace

Dims AxisRange(int64_t first, int64_t end) {
  Dims axes(std::max<int64_t>(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Value IdentityOf(Builder& builder, Combiner combiner, DType dtype) {
  if (combiner != Combiner::kMin && combiner != Combiner::kMax) {
    return builder.Scalar(dtype, combiner == Combiner::kProduct ? 1 : 0);
  }
  const bool greatest = combiner == Combiner::kMin;
  if (!IsInteger(dtype)) {
    const double infinity = std::numeric_limits<double>::infinity();
    return builder.Scalar(dtype, greatest ? infinity : dtype == DType::kBool ? 0 : -infinity);
  }
  return builder.Integer(dtype, DispatchDType(dtype, [&]<typename T>(T) -> int64_t {
                           if constexpr (std::is_integral_v<T>) {
                             using Limits = std::numeric_limits<T>;
                             return static_cast<int64_t>(greatest ? Limits::max() : Limits::min());
                           }
                           return 0;
                         }));
}

Value ReduceOver(Combiner combiner, const Value& x, absl::Span<const int64_t> axes,
                 bool keep_dims) {
  Builder& builder = x.builder();
  const bool finds_position = combiner == Combiner::kArgMin || combiner == Combiner::kArgMax;
  const bool is_arithmetic = combiner == Combiner::kSum || combiner == Combiner::kProduct;
  const bool is_complex = is_arithmetic && IsComplex(x.dtype());
  if (!is_complex && !RequireNumeric(x, /*or_bool=*/!is_arithmetic)) return builder.Invalid();
  Dims order;
  Shape kept;
  Shape shape;
  int64_t count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) {
      order.push_back(axis);
      kept.push_back(x.dim(axis));
      shape.push_back(x.dim(axis));
    } else {
      count *= x.dim(axis);
      if (keep_dims) shape.push_back(1);
    }
  }
  order.insert(order.end(), axes.begin(), axes.end());
  std::sort(order.begin() + std::ssize(kept), order.end());
  if (!Transpose(x, order).valid()) return builder.Invalid();
  if (count <= 1 && finds_position) return builder.Zeros(DType::kInt64, shape);
  if (count == 0) return BroadcastTo(IdentityOf(builder, combiner, x.dtype()), shape);
  if (count == 1) return Reshape(x, shape);
  if (is_complex) return Reshape(ComplexTotal(combiner, x, order, kept, count), shape);

  const Value wide =
      finds_position && x.dtype() == DType::kBool ? Cast(x, DType::kInt32) : Widen(x);
  const Value reduced = builder.Apply(
      Reduce{Expression::Identity(wide.dtype()), combiner, static_cast<int>(axes.size())},
      {Transpose(wide, order)}, finds_position ? DType::kInt64 : wide.dtype(), kept);
  return Reshape(finds_position ? reduced : Cast(reduced, x.dtype()), shape);
}

Value Mean(const Value& x, absl::Span<const int64_t> axes, bool keep_dims) {
  const Value sum = Sum(Widen(x), axes, keep_dims);
  const int64_t count = sum.elements() == 0 ? 1 : x.elements() / sum.elements();
  return Cast(sum / count, x.dtype());
}

Value Accumulate(Combiner combiner, const Value& x, int64_t axis) {
  if (IsComplex(x.dtype()) && Narrow(x, axis, 0, 0).valid()) {
    if (combiner == Combiner::kSum) return FromParts(Accumulate(combiner, ToParts(x), axis));
    if (combiner == Combiner::kProduct) return RunningComplexProduct(x, axis);
  }
  if (!RequireNumeric(x) || !Narrow(x, axis, 0, 0).valid()) return x.builder().Invalid();
  if (x.elements() == 0) return x;
  const auto sizes = absl::MakeConstSpan(x.shape());
  const Shape shape = {NumElements(sizes.first(axis)), x.dim(axis),
                       NumElements(sizes.subspan(axis + 1))};
  const Value wide = Reshape(Dense(Widen(x)), shape);
  return Cast(Reshape(x.builder().Apply(Scan{combiner}, {wide}, wide.dtype(), shape), x.shape()),
              x.dtype());
}

Value TransposeMatrices(const Value& x) { return MoveAxis(x, x.rank() - 1, x.rank() - 2); }

Value MatrixProduct(const Value& a, const Value& b) {
  Builder& builder = a.builder();
  if (IsComplex(a.dtype()) && b.dtype() == a.dtype()) {
    const auto planes = [](const Value& z) {
      return std::pair(Dense(RealPart(z)), Dense(ImaginaryPart(z)));
    };
    const auto [p, q] = planes(a);
    const auto [r, s] = planes(b);
    return MakeComplex(MatrixProduct(p, r) - MatrixProduct(q, s),
                       MatrixProduct(p, s) + MatrixProduct(q, r));
  }
  if (!RequireNumeric(a) || !RequireNumeric(b)) return builder.Invalid();
  const std::optional<Shape> batch =
      a.rank() < 2 || b.rank() < 2
          ? std::nullopt
          : BroadcastShapes(absl::MakeConstSpan(a.shape()).first(a.rank() - 2),
                            absl::MakeConstSpan(b.shape()).first(b.rank() - 2));
  if (!batch || a.dtype() != b.dtype() || a.dim(-1) != b.dim(-2)) {
    return builder.Fail(
        InvalidArgument("Matrix size-incompatible: ", a.Describe(), " times ", b.Describe()));
  }
  const int64_t m = a.dim(-2);
  const int64_t k = a.dim(-1);
  const int64_t n = b.dim(-1);
  const Shape shape = WithMatrix(*batch, m, n);
  if (a.elements() == 0 || b.elements() == 0) return builder.Zeros(a.dtype(), shape);
  if (!IsFloat(a.dtype())) {
    const Value products = ExpandDims(a, a.rank()) * ExpandDims(b, b.rank() - 2);
    return Sum(products, {products.rank() - 2});
  }
  if (!batch->empty() && b.elements() == k * n) {  // One tall product beats many small ones.
    return Reshape(MatrixProduct(Reshape(a, {a.elements() / k, k}), Reshape(b, {k, n})), shape);
  }
  const Value left = BroadcastTo(AsMatrices(a), WithMatrix(*batch, m, k));
  const Value right = BroadcastTo(AsMatrices(b), WithMatrix(*batch, k, n));
  if (!left.valid() || !right.valid()) return builder.Invalid();
  return builder.Apply(MatMul{}, {AsMatrices(left), AsMatrices(right)}, a.dtype(), shape);
}

Sorted SortLastAxis(const Value& x, bool descending, int64_t k) {
  Builder& builder = x.builder();
  const Shape shape = Narrow(x, x.rank() - 1, 0, k).shape();
  if (!RequireNumeric(x) || !builder.status().ok()) return {builder.Invalid(), builder.Invalid()};
  if (NumElements(shape) == 0) {
    return {builder.Zeros(x.dtype(), shape), builder.Zeros(DType::kInt64, shape)};
  }
  const int64_t rows = x.elements() / x.dim(-1);
  const Value keys = Reshape(Dense(Widen(x)), {rows, x.dim(-1)});
  const Value values = builder.NewTensor(keys.dtype(), {rows, k});
  const Value positions = builder.NewTensor(DType::kInt64, {rows, k});
  if (!keys.valid() || !positions.valid()) return {builder.Invalid(), builder.Invalid()};
  builder.Define(
      {Launch{Sort{descending}}, {keys.access()}, {values.access(), positions.access()}});
  return {Cast(Reshape(values, shape), x.dtype()), Reshape(positions, shape)};
}

absl::StatusOr<Value> TruePositions(const Value& mask) {
  Builder& builder = mask.builder();
  const Value flat = Flatten(Dense(Cast(mask, DType::kBool)));
  BERTH_ASSIGN_OR_RETURN(const HostTensor count,
                         builder.Known(Sum(Cast(flat, DType::kInt64), {0})));
  return builder.Apply(Compact{}, {flat}, DType::kInt64, {count.IntegerAt(0)});
}

}  // namespace berth
