#pragma once

#include <cstdint>
#include <initializer_list>

#include "core/frontends/tensorflow/ops/op_context.h"

// Indexing by several axes at once. The first axes of a tensor together number its rows, in
// row-major order, so that one Take or ScatterRows serves any number of index axes.

namespace berth {

// The sizes of `parts`, one after another.
Shape JoinShapes(std::initializer_list<absl::Span<const int64_t>> parts);

// The sizes before `axis`, and those from it on. REQUIRES: 0 <= axis <= the rank.
Shape SizesBefore(const Shape& shape, int64_t axis);
Shape SizesFrom(const Shape& shape, int64_t axis);

struct Rows {
  Value numbers;  // Integers. A negative one names no row.
  int axes = 1;   // How many of the tensor's first axes they stand for.
};

// The rows of a tensor of `shape` that have these int64 coordinates, one tensor for each of its
// first axes. The coordinates broadcast, and are not checked. REQUIRES: at least one.
Rows RowsAt(absl::Span<const Value> coordinates, const Shape& shape);

enum class IndexUse : bool { kToRead, kToWrite };

// The rows named by `indices`, whose last axis holds coordinates. One that is out of range fails
// the step, or names no row if the node or the session asks to ignore such indices.
absl::StatusOr<Rows> RowsAtIndices(OpContext& op, const Value& indices, const Shape& shape,
                                   IndexUse use);

// The shape of the numbers, followed by that of a row of a tensor of `shape`.
Shape ShapeOfRows(const Rows& rows, const Shape& shape);

// Take and ScatterRows, for rows.
Value ReadRows(const Value& x, const Rows& rows);
Value CombineRows(const Value& base, const Rows& rows, const Value& updates, Combiner combiner);

}  // namespace berth
