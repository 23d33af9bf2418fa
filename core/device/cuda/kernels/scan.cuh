#pragma once

// Needs: T, Combiner.

#include "core/device/cuda/kernels/team.cuh"

namespace berth::cuda {

// Scans each chunk of [outer, length, inner]. The other three operands may be null: `output`, which
// may be `input`, takes the running values; `totals` [outer, chunks, inner] takes each chunk's
// last; and `carries`, the scan of those totals, joins each chunk to the ones before it.
BERTH_KERNEL ScanChunks(const T* input, const T* carries, T* output, T* totals,
                        const ScanParameters parameters) {
  const int lanes = parameters.lanes;
  const int lane = threadIdx.x % lanes;
  const Int64 task = ThreadInGrid() / lanes;
  Int64 outer = task;
  const Int64 inner = PopDigit(outer, parameters.inner);
  const Int64 chunk = PopDigit(outer, parameters.chunks);
  if (outer >= parameters.outer) return;  // With more than one lane, a whole warp leaves.

  T carry = Combiner::Identity<T>();
  if (carries != nullptr && chunk > 0) carry = carries[task - parameters.inner];
  const Int64 begin = chunk * parameters.chunk_length;
  const Int64 end = scalar::Min(begin + parameters.chunk_length, parameters.length);
  for (Int64 first = begin; first < end; first += lanes) {
    const bool inside = first + lane < end;
    const Int64 offset = (outer * parameters.length + first + lane) * parameters.inner + inner;
    T value = inside ? input[offset] : Combiner::Identity<T>();
    for (int reach = 1; reach < lanes; reach *= 2) {
      const T earlier = FromLane(value, lane >= reach ? lane - reach : lane);
      if (lane >= reach) value = Combiner::Combine(earlier, value);
    }
    value = Combiner::Combine(carry, value);
    if (inside && output != nullptr) output[offset] = value;
    carry = lanes > 1 ? FromLane(value, lanes - 1) : value;
  }
  if (totals != nullptr && lane == 0) totals[task] = carry;
}

}  // namespace berth::cuda
