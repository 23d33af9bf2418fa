#pragma once

#include "core/device/cuda/simulator/kernel_abi.h"

namespace berth::cuda::simulator {

inline constexpr unsigned kMostBlockThreads = 1024;

enum class Outcome { kDone, kMisaligned, kDivergentShuffle, kDivergentBarrier };

// Runs a launch on the calling thread, with a fiber for each of a block's threads. The order is
// legal but unfriendly: blocks run last to first, and each warp runs as far ahead as it can.
// For one thread at a time.
Outcome RunGrid(const KernelEntry& kernel, unsigned blocks, unsigned block_threads,
                void* const* arguments);

}  // namespace berth::cuda::simulator
