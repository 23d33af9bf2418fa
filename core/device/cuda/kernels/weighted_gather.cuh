#pragma once

// Needs: Key (the type of the indices).

#include "core/device/cuda/kernels/packet.cuh"

namespace berth::cuda {

// A thread for each element of the output, which has `count` rows for each matrix of the source.
BERTH_KERNEL SumWeightedRows(const float* source, const Key* indices, const float* weights,
                             float* output, const IndexingParameters parameters,
                             const TapCount count) {
  const Int64 taps = count.taps;
  const Int64 element = ThreadInGrid();
  Int64 outer = element;
  const Int64 column = PopDigit(outer, parameters.inner);
  const Int64 slot = PopDigit(outer, parameters.count);
  if (outer >= parameters.outer) return;

  float total = 0;
  for (Int64 tap = slot * taps; tap < (slot + 1) * taps; ++tap) {
    const Int64 row = indices[tap];
    if (row < 0 || row >= parameters.rows) continue;
    total += weights[tap] * source[(outer * parameters.rows + row) * parameters.inner + column];
  }
  output[element] = total;
}

}  // namespace berth::cuda
