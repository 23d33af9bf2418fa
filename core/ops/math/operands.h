#pragma once

#include <cstdint>
#include <string_view>

#include "core/ops/op_context.h"

// Checks of operands. `what` names the operand in the error: "indices must be ...".

namespace berth {

absl::Status RequireRank(const Value& x, int rank, std::string_view what);
absl::Status RequireMinimumRank(const Value& x, int rank, std::string_view what);
absl::Status RequireFloat(const Value& x, std::string_view what);
absl::Status RequireInteger(const Value& x, std::string_view what);
absl::Status RequireNumeric(const Value& x, std::string_view what);
absl::Status RequireSameType(const Value& a, const Value& b);

// The distinct axes, counted from 0 and in order, that input `i` names in a tensor of `rank`.
absl::StatusOr<Dims> KnownAxes(OpContext& op, int i, int64_t rank);

// The value of input `i`, one integer that is not negative.
absl::StatusOr<int64_t> KnownCount(OpContext& op, int i, std::string_view what);

}  // namespace berth
