#pragma once

#include <string_view>

#include "core/ops/op_context.h"

// Checked inputs. Like OpContext's accessors, these record an error and give an invalid Value.

namespace berth {

inline constexpr int kAnyRank = -1;

Value FloatInput(OpContext& op, int i, int rank = kAnyRank);
Value NumericInput(OpContext& op, int i, int rank = kAnyRank);

// An int32 or int64 tensor.
Value IndexInput(OpContext& op, int i, int rank = kAnyRank);

// A tensor of exactly this type and shape, which the user knows as `name`.
Value ExactInput(OpContext& op, int i, std::string_view name, DType dtype, const Shape& shape);

}  // namespace berth
