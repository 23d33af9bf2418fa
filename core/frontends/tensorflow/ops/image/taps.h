#pragma once

#include <cstdint>
#include <vector>

#include "core/ir/builder/builder.h"

namespace berth {

// A linear map along one axis in which each output cell is a weighted sum of a few input cells.
// Resizing an image is one such map along each of its axes.
class Taps {
 public:
  // The most entries that a map may have, counting every output as having as many as the fullest.
  static constexpr int64_t kMaxEntries = int64_t{1} << 24;

  Taps(int64_t inputs, int64_t outputs) : inputs_(inputs), outputs_(outputs) {}

  int64_t inputs() const { return inputs_; }
  int64_t outputs() const { return outputs_; }

  // Lets `output` take in `input`, which is clamped to the axis. REQUIRES: inputs() > 0.
  void Add(int64_t output, int64_t input, float weight);

  // The map that carries gradients back.
  Taps Transposed() const;

  // Maps `axis` of `x`, which has inputs() cells. Errors go to the builder.
  Value Apply(const Value& x, int axis) const;

 private:
  struct Entry {
    int64_t output;
    int64_t input;
    float weight;
  };

  int64_t inputs_;
  int64_t outputs_;
  std::vector<Entry> entries_;
};

}  // namespace berth
