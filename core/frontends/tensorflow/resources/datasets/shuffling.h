#pragma once

#include <cstdint>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"

namespace berth {

// With the same seeds, the order is TensorFlow's. Two zeros ask for an order that is not
// repeatable.
struct ShuffleSpec {
  int64_t buffer_size = 0;  // Or kUnknownCardinality, for all of the input.
  int64_t seed = 0;
  int64_t seed2 = 0;
  bool reshuffles = true;  // Otherwise every pass has the same order.
};

absl::StatusOr<Recipe> Shuffled(const DatasetPtr& input, const ShuffleSpec& spec);

}  // namespace berth
