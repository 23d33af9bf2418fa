#pragma once

#include <bitset>
#include <optional>

#include "core/device/cpu/simd/step.h"
#include "core/ir/primitive.h"

namespace berth::cpu {

using TermSet = std::bitset<kMaxMapTerms>;

// The terms that links can compute: float32 arithmetic, and bools that are only made from float32
// and turned into it, which are then held as masks. None is among those that are `uniform`.
TermSet ChainTerms(const Expression& expression, const TermSet& uniform);

// The link for one of those, if the running value is its first argument, or else its second.
std::optional<Link::Op> LinkFor(ScalarOp op, bool has_first);

}  // namespace berth::cpu
