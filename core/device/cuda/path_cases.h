#pragma once

#include <vector>

#include "core/device/conformance/conformance.h"

namespace berth::cuda {

// The conformance suite, then cases for the paths that only the CUDA device has: its staging ring,
// 64-bit offsets, padded copies for cuDNN, and the ways around cuBLASLt's limits.
std::vector<ConformanceCase> AllCases();

}  // namespace berth::cuda
