#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/tensor/layout.h"

namespace berth::cuda {

// An order in which threads visit strided operands: the host's half of kernels/walk.cuh.
class Walk {
 public:
  // Visits axes [begin, end) of `cursors`, which have one shape, so that neighboring threads are
  // neighbors in cursors[leader]. Packets of `width` elements lie along the fastest axis.
  // cursors[0] stands for the column, and must have zero strides.
  Walk(std::vector<Layout> cursors, int begin, int end, int leader, int width);

  // If some operand is transposed, visits tiles that use whole sectors of it as well.
  void Tile();

  int rank() const { return static_cast<int>(axes_.size()); }
  int64_t packets() const;

  // The distance between the two nearest different elements of a cursor; the maximum if none.
  int64_t LeastStride(int cursor) const;

  // A bound on the magnitude of every number that the kernel computes from this walk.
  int64_t Reach() const;

  // The bytes of a device Walk with room for `capacity` axes.
  std::vector<std::byte> Encode(int capacity, bool fits_int) const;

 private:
  struct Axis {
    int64_t size;
    std::vector<int64_t> strides;
  };

  int width_;
  int64_t columns_ = 1;
  std::vector<int64_t> steps_;
  std::vector<Axis> axes_;  // Fastest first. The first one counts packets.
};

}  // namespace berth::cuda
