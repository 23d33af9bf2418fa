#pragma once

// One thread makes all the updates to an element, in their order. Others may have combined long
// stretches of them for it. There are no atomics, so float sums repeat exactly.
//
// Needs: T, Key (the type of the indices), Combiner, kIsWeighted.

#include "core/device/cuda/kernels/thread.cuh"

namespace berth::cuda {

// Picks and weights are null unless kIsWeighted.
inline T UpdateAt(const T* updates, const Key* picks, const T* weights, Int64 slot, Int64 column,
                  const IndexingParameters& parameters) {
  if constexpr (kIsWeighted) {
    const Int64 row = picks[slot];
    if (row < 0 || row >= parameters.source_rows) return T{};
    return weights[slot] * updates[row * parameters.inner + column];
  } else {
    return updates[slot * parameters.inner + column];
  }
}

// For a few updates. A thread for each column.
BERTH_KERNEL ScatterInTurn(const Key* indices, const T* updates, const Key* picks, const T* weights,
                           T* output, const int* fault, const IndexingParameters parameters) {
  const Int64 column = ThreadInGrid();
  if (column >= parameters.inner || FaultIsPending(fault)) return;
  for (Int64 slot = 0; slot < parameters.count; ++slot) {
    const Int64 row = indices[slot];
    if (row < 0 || row >= parameters.rows) continue;
    T& element = output[row * parameters.inner + column];
    element =
        Combiner::Combine(element, UpdateAt(updates, picks, weights, slot, column, parameters));
  }
}

// Pairs each update with its row, for sorting. One that is to be skipped gets the row past the end.
BERTH_KERNEL ListUpdates(const Key* indices, Uint64* rows, unsigned* slots,
                         const IndexingParameters parameters) {
  const Int64 slot = ThreadInGrid();
  if (slot >= parameters.count) return;
  const Int64 row = indices[slot];
  rows[slot] = row >= 0 && row < parameters.rows ? row : parameters.rows;
  slots[slot] = static_cast<unsigned>(slot);
}

// The end of the run of equal rows that starts at `begin`.
inline Int64 EndOfRun(const Uint64* rows, Int64 begin, Int64 count) {
  Int64 last = begin;
  Int64 reach = 1;
  for (; last + reach < count && rows[last + reach] == rows[begin]; reach *= 2) last += reach;
  for (reach /= 2; reach > 0; reach /= 2) {
    if (last + reach < count && rows[last + reach] == rows[begin]) last += reach;
  }
  return last + 1;
}

// A thread for each column of each stretch of the sorted updates. Those within one run do work.
BERTH_KERNEL CombineStretches(const Uint64* rows, const unsigned* slots, const T* updates,
                              const Key* picks, const T* weights, T* partials,
                              const IndexingParameters parameters,
                              const StretchParameters stretches) {
  Int64 stretch = ThreadInGrid();
  const Int64 column = PopDigit(stretch, parameters.inner);
  const Int64 begin = stretch * stretches.length;
  const Int64 end = begin + stretches.length;
  if (stretch >= stretches.count || rows[begin] != rows[end - 1]) return;
  T total = UpdateAt(updates, picks, weights, slots[begin], column, parameters);
#pragma unroll 8
  for (Int64 i = begin + 1; i < end; ++i) {
    total =
        Combiner::Combine(total, UpdateAt(updates, picks, weights, slots[i], column, parameters));
  }
  partials[stretch * parameters.inner + column] = total;
}

// A thread for each element of the sorted updates. Those at the start of a run do its work.
BERTH_KERNEL ScatterRuns(const Uint64* rows, const unsigned* slots, const T* updates,
                         const Key* picks, const T* weights, const T* partials, T* output,
                         const int* fault, const IndexingParameters parameters,
                         const StretchParameters stretches) {
  Int64 begin = ThreadInGrid();
  const Int64 column = PopDigit(begin, parameters.inner);
  if (begin >= parameters.count || FaultIsPending(fault)) return;
  const auto row = static_cast<Int64>(rows[begin]);
  if (row == parameters.rows || (begin > 0 && rows[begin - 1] == rows[begin])) return;

  const Int64 end = EndOfRun(rows, begin, parameters.count);
  T total = output[row * parameters.inner + column];
  const auto take_singly = [&](Int64 from, Int64 to) {
#pragma unroll 8
    for (Int64 i = from; i < to; ++i) {
      total =
          Combiner::Combine(total, UpdateAt(updates, picks, weights, slots[i], column, parameters));
    }
  };
  const Int64 first = CeilDiv(begin, stretches.length);
  const Int64 last = scalar::Min(end / stretches.length, stretches.count);
  if (first < last) {
    take_singly(begin, first * stretches.length);
    for (Int64 i = first; i < last; ++i) {
      total = Combiner::Combine(total, partials[i * parameters.inner + column]);
    }
    begin = last * stretches.length;
  }
  take_singly(begin, end);
  output[row * parameters.inner + column] = total;
}

}  // namespace berth::cuda
