#pragma once

#include <cstdint>

#include "core/ir/builder/builder.h"

// Formulas that several families of ops share.

namespace berth {

Value IsNan(const Value& x);
Value IsInf(const Value& x);
Value IsFinite(const Value& x);

// A tensor of `shape` that holds `value` everywhere, at the cost of one element.
Value Filled(Builder& builder, DType dtype, const Shape& shape, double value);

// `x` with axes of size 1 added at its end, up to `rank`.
Value PadRank(const Value& x, int rank);

enum class Side : uint8_t { kBeforeEqual, kAfterEqual };

// The int64 places at which `values` [rows, m] would go into the ordered `sorted` [rows, n].
Value SearchSorted(const Value& sorted, const Value& values, Side side);

// Combines the rows of `data` that have the same entry in `ids`, whose shape starts that of `data`,
// into `count` rows. Ids outside [0, count) are dropped. A row that gets nothing is the identity.
Value CombineSegments(Combiner combiner, const Value& data, const Value& ids, int64_t count);

// How often each of [0, count) is among `ids`, as int64.
Value SegmentSizes(const Value& ids, int64_t count);

}  // namespace berth
