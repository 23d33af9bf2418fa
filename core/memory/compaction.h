#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace berth {

// One of a run of neighbouring chunks, in which no two holes touch.
struct Extent {
  enum State : uint8_t { kHole, kMovable };

  int64_t bytes = 0;
  State state = kHole;
};

struct Compaction {
  // Extent `from` goes to the start of what is left of the hole `to`. Without `to` it slides down
  // to the start of the hole just below it.
  struct Move {
    size_t from = 0;
    std::optional<size_t> to;
  };

  std::vector<Move> moves;  // To be made in this order.
  int64_t moved_bytes = 0;
};

// Finds moves that open a hole of `bytes`, and that copy little: either the cheapest run of
// extents slides together, or a cheaper one is emptied into holes elsewhere. Always succeeds if
// that much is free.
std::optional<Compaction> PlanCompaction(std::span<const Extent> extents, int64_t bytes);

}  // namespace berth
