#pragma once

#include <cstdint>
#include <vector>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"

// Stages that gather elements into batches and windows, or take batches apart.

namespace berth {

absl::StatusOr<Recipe> Batched(const DatasetPtr& input, int64_t size, bool drop_remainder);

// Pads a component to `shape`, where -1 is the largest size in the batch, with the scalar `fill`.
struct Padding {
  Shape shape;
  HostTensor fill;
};

absl::StatusOr<Recipe> PaddedBatched(const DatasetPtr& input, int64_t size, bool drop_remainder,
                                     std::vector<Padding> paddings);

Recipe Unbatched(const DatasetPtr& input);

// A window of `size` elements, `stride` apart, starts every `shift` elements.
struct WindowSpec {
  int64_t size = 1;
  int64_t shift = 1;
  int64_t stride = 1;
  bool drop_remainder = false;
};

// Each element has one dataset for each component of the input.
absl::StatusOr<Recipe> Windowed(const DatasetPtr& input, const WindowSpec& spec);

// Collects elements by their int64 `key`. Whenever a key has `window_size(key)` of them, and at the
// end for the rest, gives the dataset `reduce(key, those elements)`.
Recipe GroupedByWindow(const DatasetPtr& input, const Closure& key, const Closure& reduce,
                       const Closure& window_size);

}  // namespace berth
