#pragma once

#include <cstdint>
#include <vector>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"

// Stages that choose and join elements without looking into them. A negative count means all.

namespace berth {

Recipe Repeated(const DatasetPtr& input, int64_t count);
Recipe Taken(const DatasetPtr& input, int64_t count);
Recipe Skipped(const DatasetPtr& input, int64_t count);
absl::StatusOr<Recipe> Sharded(const DatasetPtr& input, int64_t shards, int64_t index);
Recipe Concatenated(const DatasetPtr& first, const DatasetPtr& second);
Recipe Zipped(const std::vector<DatasetPtr>& inputs);

// Takes from the input that each int64 of `selector` names.
Recipe Directed(const DatasetPtr& selector, const std::vector<DatasetPtr>& inputs,
                bool stop_on_empty);

// Drops the elements that fail.
Recipe IgnoringErrors(const DatasetPtr& input);

// Keeps the first complete pass in host memory, and serves later ones from there.
Recipe Cached(const DatasetPtr& input);

}  // namespace berth
