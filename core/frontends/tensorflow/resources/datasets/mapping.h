#pragma once

#include <cstdint>
#include <functional>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"

// Stages that apply a function to each element. They keep the order of the elements.

namespace berth {

Recipe Transformed(const DatasetPtr& input, std::function<Pulled(Pull&, Element)> transform);

// OutOfRange from the function ends the dataset, unless that has to keep its cardinality.
Recipe Mapped(const DatasetPtr& input, const Closure& function, bool keeps_cardinality);

// The same. While the function is slow, it is called for the next elements on several threads.
// REQUIRES: neither it nor any function of the input waits or writes.
Recipe MappedAhead(const DatasetPtr& input, const Closure& function, bool keeps_cardinality,
                   int threads);

Recipe Filtered(const DatasetPtr& input, const Closure& predicate);
Recipe TakenWhile(const DatasetPtr& input, const Closure& predicate);

// The function takes the state and an element, and gives the next state and an element.
Recipe Scanned(const DatasetPtr& input, const Closure& function, const Element& initial_state);

// Drops the integer or string scalars that have come before.
Recipe Distinct(const DatasetPtr& input);

// How many datasets an interleave may read at a time. Each may have a file open.
inline constexpr int64_t kMaxCycleLength = 4096;

// Takes `block_length` elements from each of `cycle_length` of the function's datasets in turn.
absl::StatusOr<Recipe> Interleaved(const DatasetPtr& input, const Closure& function,
                                   int64_t cycle_length, int64_t block_length);

}  // namespace berth
