#pragma once

// Needs: what walk.cuh needs, and Accumulator (a Fold or a Search).

#include "core/device/cuda/kernels/team.cuh"
#include "core/device/cuda/kernels/walk.cuh"

namespace berth::cuda {

// After the inputs' cursors.
inline constexpr int kRankCursor = kCursors - 2;  // The row-major position within a row.
inline constexpr int kOutputCursor = kCursors - 1;

template <typename T>
inline Accumulator MergePacket(const Packet<T, kWidth>& packet, const Place& place) {
  Accumulator total = Accumulator::Of(packet.values[0], place.Value(kRankCursor, 0));
#pragma unroll
  for (int i = 1; i < kWidth; ++i) {
    if (i < place.count) {
      total = total.Merge(Accumulator::Of(packet.values[i], place.Value(kRankCursor, i)));
    }
  }
  return total;
}

// The body of a Reduce. `kept` walks the rows, `reduced` walks one row, and `evaluate` gives the
// packet of values at a Place. `partials` is [rows, splits].
template <typename Evaluate>
inline void ReduceRows(Accumulator::Output* output, Accumulator* partials,
                       const ReduceParameters& parameters, const Walk& kept, const Walk& reduced,
                       Evaluate evaluate) {
  const Teams& teams = parameters.teams;
  const int member = MemberInTeam(teams);
  Index split = blockIdx.x;
  const Index tile = PopDigit(split, CeilDiv<Index>(kept.packets, teams.per_block));
  const Index row = tile * teams.per_block + TeamInBlock(teams);

  Accumulator total = Accumulator::Empty();
  Cursors origin{};
  if (row < kept.packets) {
    origin = Locate(kept, row, origin);
    const auto step = static_cast<Index>(parameters.splits * teams.members);
#pragma unroll 1
    for (Index packet = split * teams.members + member; packet < reduced.packets; packet += step) {
      const Place place(reduced, packet, origin);
      total = total.Merge(MergePacket(evaluate(place), place));
    }
  }
  total = MergeTeam(total, teams);

  if (row >= kept.packets || member != 0) return;
  if (parameters.splits == 1) {
    output[origin.at[kOutputCursor]] = total.Result();
  } else {
    partials[origin.at[kOutputCursor] * parameters.splits + split] = total;
  }
}

}  // namespace berth::cuda
