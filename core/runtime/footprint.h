#pragma once

#include <cstdint>
#include <vector>

#include "core/memory/planner.h"
#include "core/program/lifetimes.h"
#include "core/program/program.h"

namespace berth {

// The device memory that a program needs, beyond the constants and variables that exist already.
struct Footprint {
  // `uploaded` says which parameters are tensors on the host.
  static Footprint Of(const Program& program, const Lifetimes& lifetimes,
                      const std::vector<bool>& uploaded);

  std::vector<BufferId> buffers;
  std::vector<BufferUse> uses;  // One for each of `buffers`.

  // With the temporaries in one block.
  std::vector<int64_t> offsets;  // By BufferId.
  int64_t block_bytes = 0;
  int64_t planned_bytes = 0;

  // With each buffer allocated on its own, and no branch taken: the least that it can run in.
  int64_t least_bytes = 0;
  int64_t largest_instruction_bytes = 0;  // Its variables included.
  BufferId largest_at_peak = -1;

  int64_t variable_bytes = 0;  // Of the existing variables that it uses.

  // Whether loops or lists hold memory that is not counted here.
  bool is_lower_bound = false;
};

}  // namespace berth
