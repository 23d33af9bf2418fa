#pragma once

// Needs: T, Key (the type of the indices).

#include "core/device/cuda/kernels/packet.cuh"

namespace berth::cuda {

// A thread for each packet of the output.
BERTH_KERNEL GatherRows(const T* source, const Key* indices, T* output,
                        const IndexingParameters parameters) {
  const Int64 inner = parameters.inner;
  Int64 outer = ThreadInGrid();
  const Int64 column = PopDigit(outer, CeilDiv<Int64>(inner, kPacketWidth)) * kPacketWidth;
  const Int64 slot = PopDigit(outer, parameters.count);
  if (outer >= parameters.outer) return;

  const int count = PacketCount<kPacketWidth>(column, inner);
  const Int64 row = indices[slot];
  Packet<T, kPacketWidth> packet{};
  if (row >= 0 && row < parameters.rows) {
    packet =
        Load<kPacketWidth>(source + (outer * parameters.rows + row) * inner + column, 1, count);
  }
  Store<kPacketWidth>(output + (outer * parameters.count + slot) * inner + column, 1, count,
                      packet);
}

}  // namespace berth::cuda
