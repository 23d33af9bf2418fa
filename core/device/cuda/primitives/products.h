#pragma once

// The ways to a MatMul, among which matmul.cc chooses.

#include <optional>

#include "core/device/cuda/primitives/compose.h"

namespace berth::cuda {

// How many calls of cuBLASLt the product takes, or nothing if it is beyond the library's limits.
std::optional<int64_t> CountLibraryCalls(const KernelSpec& spec);

// Null if the library has nothing for addresses of that alignment. REQUIRES: the product is within
// its limits, and applies no ReLU.
Prepared PrepareLibraryCalls(const Context& context, const KernelSpec& spec, int alignment);

// The Map over (sums, bias, sums) that applies an epilogue in place.
KernelSpec EpilogueOf(MatMul::Epilogue epilogue, const Layout& sums);

}  // namespace berth::cuda
