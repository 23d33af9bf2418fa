#pragma once

// Needs: Accumulator (a Fold or a Search).

#include "core/device/cuda/kernels/team.cuh"

namespace berth::cuda {

// The second half of a Reduce whose rows were split over blocks.
BERTH_KERNEL MergePartials(const Accumulator* partials, Accumulator::Output* output,
                           const ReduceParameters parameters) {
  const Teams& teams = parameters.teams;
  const int member = MemberInTeam(teams);
  const Int64 row = static_cast<Int64>(blockIdx.x) * teams.per_block + TeamInBlock(teams);
  Accumulator total = Accumulator::Empty();
  if (row < parameters.rows) {
    for (Int64 split = member; split < parameters.splits; split += teams.members) {
      total = total.Merge(partials[row * parameters.splits + split]);
    }
  }
  total = MergeTeam(total, teams);
  if (row < parameters.rows && member == 0) output[row] = total.Result();
}

}  // namespace berth::cuda
