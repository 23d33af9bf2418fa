#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/ir/builder/builder.h"

// Functions that rearrange tensors of any type, strings included. Most only make an Access, and so
// cost nothing. Axes count from 0, and an argument that does not fit is an error of the builder.

namespace berth {

// Copies only if strides cannot express the result. No size may be -1.
Value Reshape(const Value& x, const Shape& shape);
Value Flatten(const Value& x);
Value ExpandDims(const Value& x, int64_t axis);
Value Squeeze(const Value& x, int64_t axis);

// Axis i of the result is axis permutation[i] of `x`.
Value Transpose(const Value& x, absl::Span<const int64_t> permutation);
Value MoveAxis(const Value& x, int64_t from, int64_t to);

Value BroadcastTo(const Value& x, const Shape& shape);
Value Reverse(const Value& x, int64_t axis);

// Takes one range for each axis.
Value Slice(const Value& x, absl::Span<const Range> ranges);
Value Narrow(const Value& x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);

// Position `index` of `axis`, without that axis.
Value Pick(const Value& x, int64_t axis, int64_t index);

// Windows of `size` cells, `dilation` apart, that start every `stride` cells of `axis`. That axis
// becomes two: the window, and the cell in it.
Value Unfold(const Value& x, int64_t axis, int64_t size, int64_t stride, int64_t dilation = 1);

// The diagonal of the last two axes, which become one.
Value Diagonal(const Value& x);

// The same bytes as another numeric type. A narrower type adds a last axis; a wider one takes it.
Value Bitcast(const Value& x, DType dtype);

// `x` in row-major order with no gaps, copied if it is not.
Value Dense(const Value& x);

// REQUIRES: at least one part.
Value Concat(absl::Span<const Value> parts, int64_t axis);
Value Stack(absl::Span<const Value> parts, int64_t axis);

// `base` with the slice `ranges` replaced by `update`, which broadcasts to it.
Value UpdateSlice(const Value& base, absl::Span<const Range> ranges, const Value& update);

// `fill` is a scalar.
Value Pad(const Value& x, absl::Span<const int64_t> before, absl::Span<const int64_t> after,
          const Value& fill);

// Replaces `axis` by the axes of the integer `indices`. An index out of range gives zeros.
Value Take(const Value& x, const Value& indices, int64_t axis = 0);

// Replaces `axis` of the float32 `x` by one whose cell i is the sum of the cells indices[i], each
// times its entry of weights[i]. Both are matrices of one shape. An index out of range is skipped.
Value TakeWeighted(const Value& x, const Value& indices, const Value& weights, int64_t axis);

// `base` with `updates` combined into its rows `indices`, in order. `updates` broadcasts to the
// shape of `indices` followed by that of a row. An index out of range is skipped.
Value ScatterRows(const Value& base, const Value& indices, const Value& updates, Combiner combiner);

// The product of a sparse matrix with `height` rows and the float32 matrix `x`. Entry i of the
// first is `weights[i]` at (`rows[i]`, `columns[i]`), and is skipped if that lies outside.
Value SparseProduct(const Value& rows, const Value& columns, const Value& weights, int64_t height,
                    const Value& x);

// Fails the step, before what is emitted after this, unless all integers are in [low, high).
// `explain` gets the row-major position and the value of the first that is not.
void RequireInRange(const Value& integers, int64_t low, int64_t high,
                    std::function<absl::Status(int64_t position, int64_t value)> explain);

// Fails the step with InvalidArgument unless all of the bools are true.
void RequireAll(const Value& conditions, std::string message);

}  // namespace berth
