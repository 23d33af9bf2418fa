#pragma once

// A thread for each chunk of the mask. Between the two kernels the counts are scanned.

#include "core/device/cuda/kernels/thread.cuh"

namespace berth::cuda {

BERTH_KERNEL CountTrue(const unsigned char* mask, Int64* counts,
                       const CompactParameters parameters) {
  const Int64 chunk = ThreadInGrid();
  const Int64 begin = chunk * kCompactChunk;
  if (begin >= parameters.length) return;
  const Int64 end = scalar::Min(begin + kCompactChunk, parameters.length);
  int count = 0;
  for (Int64 i = begin; i < end; ++i) count += mask[i] != 0 ? 1 : 0;
  counts[chunk] = count;
}

BERTH_KERNEL ListTrue(const unsigned char* mask, const Int64* running_counts, Int64* positions,
                      const CompactParameters parameters) {
  const Int64 chunk = ThreadInGrid();
  const Int64 begin = chunk * kCompactChunk;
  if (begin >= parameters.length) return;
  const Int64 end = scalar::Min(begin + kCompactChunk, parameters.length);
  Int64 slot = chunk > 0 ? running_counts[chunk - 1] : 0;
  // After a fault the mask may be stale, and hold more than the output has room for.
  for (Int64 i = begin; i < end && slot < parameters.count; ++i) {
    if (mask[i] != 0) positions[slot++] = i;
  }
}

}  // namespace berth::cuda
