// Tensors whose first size is known only at run time, but has a bound. They are computed, and get
// their memory, at the bound (see Value::rows), so that one program serves every size.
#pragma once

#include <cstdint>
#include <optional>

#include "core/ir/builder/builder.h"

namespace berth {

// Past this many elements the padding costs more than a program for each size.
inline constexpr int64_t kMostPaddedElements = 1 << 20;

// Whether a tensor may be padded to this shape. With a bound of 1 it would seem to broadcast.
bool IsWorthPadding(DType dtype, const Shape& bound);

// Whether the two are padded, and sure to have equally many rows.
bool HaveSameRows(const Value& a, const Value& b);

// The plain tensor that has `fill`, a scalar, in the rows that do not count.
Value FillPadding(const Value& padded, const Value& fill);

// A box with the first elements of `x`, in its shape but with `size`, an integer scalar, for
// `axis`. Its type is open.
Value Shortened(const Value& x, int axis, const Value& size, Builder::Side side);

// A box with only the rows that count, as a tensor of an open type.
Value Trim(const Value& padded, Builder::Side side);

// The row-major positions of the true elements of `mask`: padded int64, at most one for each.
Value PaddedTruePositions(const Value& mask);

// The rows of a padded tensor as an integer scalar of `dtype`, with a bound that BoundOf can see.
Value CountRows(const Value& padded, DType dtype);

struct BoundedCount {
  Value rows;
  int64_t bound = 0;
};

// If one integer is what CountRows has given, perhaps since joined to others and picked out again.
std::optional<BoundedCount> BoundOf(const Value& count);

}  // namespace berth
