#pragma once

#include <cstdint>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"

// Sources whose passes may differ from one another.

namespace berth {

// `start` gives a state. `next` gives elements from it until it fails with OutOfRange.
struct Generator {
  Closure start;
  Closure next;
  Closure finish;
};

Recipe FromGenerator(const Generator& generator);

// Like FromRandomWords, but each pass takes its seeds from the stream of these.
Recipe FromFreshRandomWords(int64_t seed, int64_t seed2);

// The paths that match each pattern of a string tensor in turn. NotFound if there are none at all.
Recipe FromMatchingFiles(HostTensor patterns);

}  // namespace berth
