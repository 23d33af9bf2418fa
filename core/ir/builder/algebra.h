#pragma once

#include <cstdint>

#include "core/ir/builder/builder.h"

// Reductions, products and sorting, for any numeric type and layout, empty tensors included.

namespace berth {

// Combines over distinct `axes`. Narrow types accumulate in their ComputeType. kArgMin and kArgMax
// give int64.
Value ReduceOver(Combiner combiner, const Value& x, absl::Span<const int64_t> axes,
                 bool keep_dims = false);

inline Value Sum(const Value& x, absl::Span<const int64_t> axes, bool keep_dims = false) {
  return ReduceOver(Combiner::kSum, x, axes, keep_dims);
}

Value Mean(const Value& x, absl::Span<const int64_t> axes, bool keep_dims = false);

// first, first + 1, ..., end - 1.
Dims AxisRange(int64_t first, int64_t end);

// The scalar that changes nothing when it is combined: 0 for a sum, infinity for a least float.
Value IdentityOf(Builder& builder, Combiner combiner, DType dtype);

// The running combination along `axis`, each element included.
Value Accumulate(Combiner combiner, const Value& x, int64_t axis);

// [..., m, k] times [..., k, n]. The leading axes broadcast. Transposed views cost nothing.
Value MatrixProduct(const Value& a, const Value& b);

// `x` with its last two axes swapped.
Value TransposeMatrices(const Value& x);

struct Sorted {
  Value values;
  Value positions;  // int64
};

// The first `k` of a stable sort along the last axis.
Sorted SortLastAxis(const Value& x, bool descending, int64_t k);

// The int64 row-major positions of the true elements of `mask`. Calls Builder::Known.
absl::StatusOr<Value> TruePositions(const Value& mask);

}  // namespace berth
