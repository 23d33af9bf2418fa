#pragma once

#include <cstdint>
#include <optional>

#include "core/ir/builder/builder.h"

namespace berth {

// The sum of some integer scalars, if it is the same in every run although they need not be
// constants. It sees through the stacking, adding and subtracting of short vectors, so it finds the
// 0 of `[t, 0]`, and that `t` and `n - t` make `n`.
std::optional<int64_t> ConstantSum(absl::Span<const Value> scalars);

}  // namespace berth
