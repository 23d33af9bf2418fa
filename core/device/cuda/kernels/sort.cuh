#pragma once

// Needs: T, Bits (the unsigned type of T's size).

#include "core/device/cuda/kernels/team.cuh"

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

// An element by its place in a chunk. Merging keeps the one that is sorted first.
struct Candidate {
  Bits key;
  int place;

  static Candidate None() { return {~Bits{0}, kSelectionChunk}; }
  bool Precedes(Candidate other) const {
    return key < other.key || (key == other.key && place < other.place);
  }
  Candidate Merge(Candidate other) const { return other.Precedes(*this) ? other : *this; }
};

// For a few of many. A warp for each chunk of a row, which writes its best in order, behind those
// of the chunks before. `origins` are the positions of the input's elements, if a round came
// before.
BERTH_KERNEL SelectBest(const T* input, const Int64* origins, T* values, Int64* positions,
                        const SortParameters parameters) {
  const Int64 chunks = CeilDiv<Int64>(parameters.length, kSelectionChunk);
  Int64 row = ThreadInGrid() / kWarpThreads;
  const Int64 chunk = PopDigit(row, chunks);
  if (row >= parameters.rows) return;
  const Int64 start = chunk * kSelectionChunk;
  const Int64 first = row * parameters.length + start;
  const auto count =
      static_cast<int>(scalar::Min<Int64>(kSelectionChunk, parameters.length - start));
  const auto own_best_after = [&](Candidate taken) {
    Candidate best = Candidate::None();
#pragma unroll 4
    for (int i = threadIdx.x % kWarpThreads; i < count; i += kWarpThreads) {
      const Candidate next = {SortKey(input[first + i], parameters.descending), i};
      if (taken.Precedes(next)) best = best.Merge(next);
    }
    return best;
  };
  const Int64 target = row * SelectedLength(parameters) + chunk * parameters.kept;
  Candidate own = own_best_after({0, -1});
  for (int rank = 0; rank < parameters.kept && rank < count; ++rank) {
    if (MergeTeam(own, Teams{kWarpThreads, 1, 1}).place != own.place) continue;
    values[target + rank] = input[first + own.place];
    positions[target + rank] = origins != nullptr ? origins[first + own.place] : start + own.place;
    own = own_best_after(own);
  }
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
