#pragma once

// Every barrier and shuffle of Berth's own kernels. Blocks are made of whole warps.

#include "core/device/cuda/kernels/thread.cuh"

namespace berth::cuda {

// The `value` of lane `source` of this warp, all of whose threads must call this.
template <typename T>
inline T FromLane(T value, int source) {
  constexpr int kWords = (sizeof(T) + 3) / 4;
  unsigned words[kWords] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int i = 0; i < kWords; ++i) words[i] = __shfl_sync(0xffffffffU, words[i], source);
  memcpy(&value, words, sizeof(T));
  return value;
}

// The `value` of thread threadIdx.x ^ distance. All threads of the block must call this.
template <typename T>
inline T FromPartner(T value, int distance) {
  const int partner = threadIdx.x ^ distance;
  if (distance < kWarpThreads) return FromLane(value, partner % kWarpThreads);
  __shared__ T exchange[kMaxBlockThreads];
  exchange[threadIdx.x] = value;
  __syncthreads();
  value = exchange[partner];
  __syncthreads();
  return value;
}

inline int MemberInTeam(const Teams& teams) { return threadIdx.x / teams.spacing % teams.members; }

inline int TeamInBlock(const Teams& teams) {
  const int thread = threadIdx.x;
  return thread / (teams.spacing * teams.members) * teams.spacing + thread % teams.spacing;
}

// Merges the accumulators of each team in a fixed tree. All threads of the block must call this.
template <typename Accumulator>
inline Accumulator MergeTeam(Accumulator total, const Teams& teams) {
#pragma unroll 1
  for (int reach = teams.members / 2; reach > 0; reach /= 2) {
    total = total.Merge(FromPartner(total, reach * teams.spacing));
  }
  return total;
}

// Combines values.
template <typename T, typename Combiner>
struct Fold {
  using Output = T;
  T value;

  static Fold Empty() { return {Combiner::template Identity<T>()}; }
  static Fold Of(T value, Int64 /*position*/) { return {value}; }
  Fold Merge(Fold other) const { return {Combiner::Combine(value, other.value)}; }
  Output Result() const { return value; }
};

// Finds the position of the first best value.
template <typename T, typename Combiner>
struct Search {
  using Output = Int64;
  T value;
  Int64 position;

  static Search Empty() { return {T{}, -1}; }
  static Search Of(T value, Int64 position) { return {value, position}; }
  Search Merge(Search other) const {
    const bool loses = position < 0 || Combiner::Beats(other.value, value) ||
                       (other.position < position && !Combiner::Beats(value, other.value));
    return loses && other.position >= 0 ? other : *this;
  }
  Output Result() const { return position; }
};

}  // namespace berth::cuda
