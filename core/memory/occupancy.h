#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace berth {

// Which offsets are taken at which times, for placing buffers in any order. A segment tree over
// time, whose nodes hold merged ranges of offsets.
class Occupancy {
 public:
  // Times run from 0 to `time_count` - 1.
  explicit Occupancy(size_t time_count);

  // Takes `bytes` from time `first` to `last` and returns their offset. That is the lowest one
  // free, unless finding it would take long: then it is just above all that is taken meanwhile.
  int64_t Take(int64_t bytes, size_t first, size_t last);

 private:
  struct Range {
    int64_t begin;
    int64_t end;
  };
  using Ranges = std::vector<Range>;  // In order, and not touching.

  struct Node {
    Ranges throughout;  // Taken for the node's whole time.
    Ranges sometime;    // Taken for some of it, by this node or one below.
  };

  static void Add(Ranges& ranges, Range range);
  int64_t LowestFit(int64_t bytes) const;

  size_t leaf_count_;
  std::vector<Node> nodes_;

  // Scratch for Take().
  std::vector<Node*> inside_;
  std::vector<Node*> above_;
  std::vector<const Ranges*> obstacles_;
};

}  // namespace berth
