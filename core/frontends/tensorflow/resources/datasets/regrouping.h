#pragma once

#include <cstdint>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"
#include "core/frontends/tensorflow/resources/datasets/grouping.h"

// Stages that slide over elements, fold them, or count them.

namespace berth {

// The windows of Windowed, each as one batch.
absl::StatusOr<Recipe> SlidingBatches(const DatasetPtr& input, const WindowSpec& spec);

struct Reducer {
  Closure key;       // element -> int64
  Closure start;     // key -> state
  Closure step;      // state, element -> state
  Closure finalize;  // state -> element
};

// Reads all of the input, then gives one element for each key, in ascending order.
Recipe ReducedByKey(const DatasetPtr& input, const Reducer& reducer);

// The input, which states this cardinality. A pass that finds another fails.
Recipe WithCardinality(const DatasetPtr& input, int64_t cardinality);

}  // namespace berth
