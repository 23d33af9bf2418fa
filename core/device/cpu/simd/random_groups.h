#pragma once

#include <cstdint>

#include "core/ir/kernel_math/philox.h"
#include "core/ir/primitive.h"

namespace berth::cpu {

inline constexpr int64_t kRandomBatch = 128;

// Writes kRandomBatch groups of a distribution, from group `first` on.
using RandomGroups = void (*)(philox::Stream stream, uint64_t first, void* output);

RandomGroups FindRandomGroups(Random::Distribution distribution, DType dtype);

}  // namespace berth::cpu
