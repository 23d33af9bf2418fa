#pragma once

// Blocks have kMaxBlockThreads threads.
//
// Needs: T.

#include "core/device/cuda/kernels/team.cuh"

namespace berth::cuda {

// The least `position` in the block.
inline Int64 LeastInBlock(Int64 position) {
  using Least = Fold<Int64, scalar::MinCombiner>;
  return MergeTeam(Least{position}, Teams{kMaxBlockThreads, 1, 1}).Result();
}

// The first position outside the range among this thread's share, or else the length.
inline Int64 FirstOutside(const T* values, const CheckParameters& parameters) {
  const Int64 step = static_cast<Int64>(gridDim.x) * blockDim.x;
  Int64 first = parameters.length;
#pragma unroll 4
  for (Int64 i = ThreadInGrid(); i < parameters.length; i += step) {
    if (values[i] < parameters.low || values[i] >= parameters.high) first = scalar::Min(first, i);
  }
  return first;
}

// For long inputs: each block proposes a position.
BERTH_KERNEL ProposeFaults(const T* values, Int64* candidates, const CheckParameters parameters) {
  const Int64 first = LeastInBlock(FirstOutside(values, parameters));
  if (threadIdx.x == 0) candidates[blockIdx.x] = first;
}

// One block.
BERTH_KERNEL RaiseFault(const T* values, const Int64* candidates, int* flag, FaultReport* report,
                        const CheckParameters parameters) {
  Int64 first = parameters.candidates == 0 ? FirstOutside(values, parameters) : parameters.length;
  for (Int64 i = threadIdx.x; i < parameters.candidates; i += blockDim.x) {
    first = scalar::Min(first, candidates[i]);
  }
  first = LeastInBlock(first);
  if (threadIdx.x != 0 || first == parameters.length || *flag != 0) return;
  *flag = 1;
  *report = {1, parameters.tag, first, values[first]};
}

}  // namespace berth::cuda
