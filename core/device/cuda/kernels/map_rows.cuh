#pragma once

// Needs: what walk.cuh needs.

#include "core/device/cuda/kernels/team.cuh"
#include "core/device/cuda/kernels/walk.cuh"

namespace berth::cuda {

inline constexpr int kRowCursor = kCursors - 1;

// One thread's share of a row of a MapRows. It has the same packets in every pass.
class RowShare {
 public:
  // `kept` walks the rows, and `reduced` one row.
  RowShare(const ReduceParameters& parameters, const Walk& kept, const Walk& reduced)
      : parameters_(parameters),
        reduced_(reduced),
        member_(MemberInTeam(parameters.teams)),
        split_(blockIdx.x) {
    const Teams& teams = parameters.teams;
    const Index tile = PopDigit(split_, CeilDiv<Index>(kept.packets, teams.per_block));
    const Index row = tile * teams.per_block + TeamInBlock(teams);
    has_row_ = row < kept.packets;
    if (has_row_) origin_ = Locate(kept, row, origin_);
  }

  template <typename Visitor>
  void ForEachPacket(Visitor visit) const {
    const auto members = static_cast<Index>(parameters_.teams.members);
    const auto step = static_cast<Index>(parameters_.splits * members);
#pragma unroll 1
    for (Index at = split_ * members + member_; has_row_ && at < reduced_.packets; at += step) {
      visit(Place(reduced_, at, origin_));
    }
  }

  // Whether this thread writes what there is one of for the row.
  bool leads() const { return has_row_ && member_ == 0; }
  Index row() const { return origin_.at[kRowCursor]; }
  Place first() const { return Place(reduced_, 0, origin_); }

  // `partials` is [totals, rows, splits].
  template <typename Total>
  void Leave(Total total, float* partials, int number) const {
    if (leads()) PartialsOf(partials, number)[split_] = total.value;
  }

  template <typename Total>
  void Collect(Total& total, float* partials, int number) const {
    for (Int64 i = member_; has_row_ && i < parameters_.splits; i += parameters_.teams.members) {
      total = total.Merge({PartialsOf(partials, number)[i]});
    }
  }

 private:
  float* PartialsOf(float* partials, int number) const {
    return partials + (number * parameters_.rows + row()) * parameters_.splits;
  }

  const ReduceParameters& parameters_;
  const Walk& reduced_;
  int member_;
  Index split_;
  bool has_row_;
  Cursors origin_{};
};

template <typename Total>
inline void TakePacket(Total& total, const Packet<float, kWidth>& packet, const Place& place) {
  Total sum = {packet.values[0]};
#pragma unroll
  for (int i = 1; i < kWidth; ++i) {
    if (i < place.count) sum = sum.Merge({packet.values[i]});
  }
  total = total.Merge(sum);
}

}  // namespace berth::cuda
