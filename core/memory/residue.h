#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"

namespace berth {

// Whose data each byte of a heap may hold, so that it is wiped before another user gets it.
class Residue {
 public:
  using Range = std::pair<int64_t, int64_t>;  // Begin and end.

  // Gives [begin, end) to `user`, which is positive, and returns the parts that need a wipe.
  std::vector<Range> HandOver(int64_t begin, int64_t end, int64_t user);

  // For fresh pages, which may have lain elsewhere in the heap.
  void Forget(int64_t begin, int64_t end);

 private:
  static constexpr int64_t kAnybody = 0;

  void Assign(int64_t begin, int64_t end, int64_t user);

  int64_t first_user_ = kAnybody;
  absl::btree_map<int64_t, int64_t> users_;  // From each offset on. Empty while there is one user.
};

}  // namespace berth
