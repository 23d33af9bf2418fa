#pragma once

// Needs: T, and the macro BERTH_DISTRIBUTION, which names a distribution of philox.h.

#include "core/device/cuda/kernels/packet.cuh"
#include "core/ir/kernel_math/philox.h"

namespace berth::cuda {

// A thread for each group.
BERTH_KERNEL FillRandom(const Uint64* words, T* output, const RandomParameters parameters) {
  constexpr int kWidth = philox::kGroupSize<T>;
  const Int64 group = ThreadInGrid();
  const Int64 first = group * kWidth;
  if (first >= parameters.count) return;
  const philox::Stream stream = {words[0], words[1], words[2]};
  Store<kWidth>(output + first, 1, PacketCount<kWidth>(first, parameters.count),
                BitCast<Packet<T, kWidth>>(philox::BERTH_DISTRIBUTION<T>(stream, group)));
}

}  // namespace berth::cuda
