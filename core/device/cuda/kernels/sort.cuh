#pragma once

// Needs: T, Bits (the unsigned type of T's size).

#include "core/device/cuda/kernels/thread.cuh"

namespace berth::cuda {

// An unsigned number that ascends as the values are to be sorted.
inline Bits SortKey(T value, bool descending) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  Bits key = BitCast<Bits>(value);
  if (scalar::IsNan(value)) {
    key = ~Bits{0};
  } else if (scalar::kIsFloat<T>) {
    key = value < T{0} ? ~key : key | kSign;  // Also makes the two zeros equal.
  } else if (scalar::kIsSigned<T>) {
    key ^= kSign;
  }
  return descending ? ~key : key;
}

// For short rows. A thread for each element, which counts those that come before it.
BERTH_KERNEL SortByCounting(const T* input, T* values, Int64* positions,
                            const SortParameters parameters) {
  Int64 row = ThreadInGrid();
  const auto position = static_cast<int>(PopDigit(row, parameters.length));
  if (row >= parameters.rows) return;
  const T* elements = input + row * parameters.length;
  const Bits key = SortKey(elements[position], parameters.descending);
  int rank = 0;
#pragma unroll 8
  for (int i = 0; i < static_cast<int>(parameters.length); ++i) {
    const Bits other = SortKey(elements[i], parameters.descending);
    rank += other < key || (other == key && i < position) ? 1 : 0;
  }
  if (rank >= parameters.kept) return;
  values[row * parameters.kept + rank] = elements[position];
  positions[row * parameters.kept + rank] = position;
}

// Long rows take two stable radix sorts of all the elements' offsets: by value, then by row.
BERTH_KERNEL KeyByValue(const T* input, Uint64* keys, unsigned* offsets,
                        const SortParameters parameters) {
  const Int64 i = ThreadInGrid();
  if (i >= parameters.rows * parameters.length) return;
  keys[i] = SortKey(input[i], parameters.descending);
  offsets[i] = static_cast<unsigned>(i);
}

BERTH_KERNEL KeyByRow(const unsigned* offsets, Uint64* keys, const SortParameters parameters) {
  const Int64 i = ThreadInGrid();
  if (i >= parameters.rows * parameters.length) return;
  keys[i] = offsets[i] / static_cast<unsigned>(parameters.length);
}

// A thread for each element of the outputs.
BERTH_KERNEL TakeSorted(const T* input, const unsigned* offsets, T* values, Int64* positions,
                        const SortParameters parameters) {
  const Int64 i = ThreadInGrid();
  Int64 row = i;
  const Int64 rank = PopDigit(row, parameters.kept);
  if (row >= parameters.rows) return;
  const Int64 offset = offsets[row * parameters.length + rank];
  values[i] = input[offset];
  positions[i] = offset - row * parameters.length;
}

}  // namespace berth::cuda
