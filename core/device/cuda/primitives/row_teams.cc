#include "core/device/cuda/primitives/row_teams.h"

#include <algorithm>
#include <bit>

#include "core/device/cuda/primitives/compose.h"
#include "core/device/cuda/primitives/fusion.h"
#include "core/ir/row_layouts.h"

namespace berth::cuda {
namespace {

// How many packets one thread combines in turn: what is quicker than a second launch, and the most
// that keeps float sums precise.
constexpr int64_t kShortChain = 8;
constexpr int64_t kLongestChain = 256;

// The least power of two that is at least `count`, or else `limit`.
int Covering(int64_t count, int limit) {
  return static_cast<int>(std::bit_ceil<uint64_t>(std::min<int64_t>(count, limit)));
}

Teams FormTeams(int64_t rows, int members, bool across) {
  const int per_block =
      std::max(Covering(rows, kMaxBlockThreads / members), kWarpThreads / members);
  return {.members = members, .spacing = across ? per_block : 1, .per_block = per_block};
}

}  // namespace

ReduceParameters Distribute(int64_t rows, int64_t packets, bool across, int64_t resident_threads) {
  int limit = kMaxBlockThreads;
  if (across) {
    limit = rows >= resident_threads ? 1 : kMaxBlockThreads / Covering(rows, kWarpThreads);
  } else if (rows * kWarpThreads >= resident_threads) {
    limit = kWarpThreads;  // The card is full without barriers.
  }
  const int members = Covering(CeilDiv(packets, 2), limit);
  const int64_t chain = CeilDiv(packets, members);
  int64_t splits = 1;
  if (chain > kShortChain) {
    const int64_t filling = std::min(resident_threads / (rows * members), chain / 4);
    splits = std::max(filling, CeilDiv(chain, kLongestChain));
  }
  return {FormTeams(rows, members, across), rows, splits};
}

Grid GridOf(const ReduceParameters& parameters, int64_t splits) {
  const Teams& teams = parameters.teams;
  return {CeilDiv(parameters.rows, teams.per_block) * splits, teams.members * teams.per_block};
}

int LargestInput(const std::vector<Layout>& cursors) {
  if (std::ssize(cursors) == Fusion::kFirstInput) return 0;
  return std::ranges::max_element(cursors.begin() + Fusion::kFirstInput, cursors.end(), {},
                                  DistinctElements) -
         cursors.begin();
}

ReduceParameters ForMerging(ReduceParameters parameters) {
  parameters.teams =
      FormTeams(parameters.rows, Covering(parameters.splits, kMaxBlockThreads), false);
  return parameters;
}

}  // namespace berth::cuda
