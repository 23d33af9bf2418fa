// The checks of a node's inputs that all families of ops share.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {

// Checks of any value. `what` names it in the error: "indices must be ...".
absl::Status RequireRank(const Value& x, int rank, std::string_view what);
absl::Status RequireMinimumRank(const Value& x, int rank, std::string_view what);
absl::Status RequireFloat(const Value& x, std::string_view what);
absl::Status RequireInteger(const Value& x, std::string_view what);
absl::Status RequireNumeric(const Value& x, std::string_view what);
absl::Status RequireSameType(const Value& a, const Value& b);

// NormalizeAxis, in the words that are known from reductions.
absl::StatusOr<int64_t> ReducedAxis(int64_t axis, int64_t rank);

// Input i, checked. Like OpContext's accessors, these record an error and give an invalid Value.

inline constexpr int kAnyRank = -1;

Value FloatInput(OpContext& op, int i, int rank = kAnyRank);
Value NumericInput(OpContext& op, int i, int rank = kAnyRank);
Value IntegerInput(OpContext& op, int i, int rank = kAnyRank);
Value IndexInput(OpContext& op, int i, int rank = kAnyRank);  // int32 or int64.
Value TypedInput(OpContext& op, int i, DType dtype, int rank = kAnyRank);
inline Value ScalarInput(OpContext& op, int i, DType dtype) { return TypedInput(op, i, dtype, 0); }

// A tensor of one element, as a scalar.
Value ElementInput(OpContext& op, int i);

// A tensor of exactly this type and shape, which the user knows as `name`.
Value ExactInput(OpContext& op, int i, std::string_view name, DType dtype, const Shape& shape);

// The contents of input i, through Builder::Known: pass an error on.

// An axis of a tensor of `rank`, counted from 0.
absl::StatusOr<int64_t> KnownAxis(OpContext& op, int i, int64_t rank);

// The distinct axes, counted from 0 and in order, that input `i` names in a tensor of `rank`.
absl::StatusOr<Dims> KnownAxes(OpContext& op, int i, int64_t rank);

// The value of input `i`, one integer that is not negative.
absl::StatusOr<int64_t> KnownCount(OpContext& op, int i, std::string_view what);

// How many cells to add to, or take from, the two ends of each of some axes.
struct Margins {
  Dims before;
  Dims after;
};

// Input i, a matrix [axes, 2] of sizes.
absl::StatusOr<Margins> KnownMargins(OpContext& op, int i, int64_t axes);

// An integer type, from an attribute that old clients leave out.
absl::StatusOr<DType> IndexTypeAttribute(OpContext& op, std::string_view attribute,
                                         DType fallback = DType::kInt32);

}  // namespace berth
