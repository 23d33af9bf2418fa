#pragma once

#include <cstdint>
#include <optional>

#include "core/ir/primitive.h"

namespace berth {

// An element that a CheckRange found outside its range.
struct RangeViolation {
  int64_t position = 0;
  int64_t value = 0;
};

// Runs a primitive in the plainest way, on the calling thread, over host memory. It defines what
// devices must compute, and serves the compiler for constants and the executor for tiny values.
//
// `operands` holds the address of the first element of each input, then of each output.
std::optional<RangeViolation> RunReference(const KernelSpec& spec, void* const* operands);

}  // namespace berth
