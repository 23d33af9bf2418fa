#pragma once

#include <cstdint>
#include <vector>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"

// The datasets with which a pipeline starts.

namespace berth {

Recipe FromElements(std::vector<Element> elements);

// The rows of all components together.
absl::StatusOr<Recipe> FromSlices(Element components);

absl::StatusOr<Recipe> FromRange(int64_t start, int64_t stop, int64_t step, DType dtype);

// Endless int64 scalars from a seeded stream.
Recipe FromRandomWords(int64_t seed, int64_t seed2);

// The records of each file of a string tensor in turn. A file that is missing or damaged is one
// error, and then the next is read.
absl::StatusOr<Recipe> FromRecords(HostTensor paths, const RecordFormat& format);

}  // namespace berth
