#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/program/program.h"

namespace berth {

// Where each buffer of a program is used, by the positions of instructions.
class Lifetimes {
 public:
  struct Uses {
    int first = -1;  // -1 if it has contents when the program starts, or is never used.
    int last = -1;   // One past the last instruction for a result.

    // The instruction after which its contents are not needed: `last`, or the end of a region that
    // is around a use but not around `first`.
    int end = -1;

    bool is_variable = false;
    int reads = 0;
    absl::InlinedVector<int, 2> writes;  // Ascending.
  };

  explicit Lifetimes(const Program& program);

  const Uses& operator[](BufferId buffer) const { return uses_[buffer]; }

  // Where the innermost region around `position` opens, or -1. Markers lie outside their region.
  int RegionOf(int position) const {
    return position < std::ssize(regions_) ? regions_[position] : -1;
  }

  // Where the region that opens at `opening` closes.
  int EndOf(int opening) const { return closings_[opening]; }

  // Whether a loop is around `position` but not around `earlier`.
  bool RepeatsSince(int earlier, int position) const;

  // Whether the buffer is written after `from`, up to and including `to`.
  bool IsWritten(BufferId buffer, int from, int to) const;

  // The same, or whether it is a variable that another step may write there.
  bool MayChange(BufferId buffer, int from, int to) const;

 private:
  void Touch(BufferId buffer, int position, bool is_write, const std::vector<int>& open);

  std::vector<Uses> uses_;
  std::vector<int> regions_;
  std::vector<int> closings_;
  std::vector<int> sharings_;  // Where an instruction SharesVariables().
  std::vector<int> loops_;     // Like regions_, for the innermost loop.
};

}  // namespace berth
