#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/base/stop.h"

// Non-maximum suppression on the host.

namespace berth {

// Two opposite corners, (y, x, y, x), in either order.
using Corners = absl::Span<const float>;

float IntersectionOverUnion(Corners a, Corners b);

struct SuppressionRule {
  int64_t limit = 0;  // Of the boxes that are kept.
  float overlap_threshold = 0;
  float score_threshold = -std::numeric_limits<float>::infinity();

  // If positive, an overlap lowers a box's score instead of removing it (Bodla et al., 2017).
  float sigma = 0;
};

struct Detection {
  int64_t box;
  float score;
};

// Keeps boxes from the best score down, less those that overlap one that is kept already.
std::vector<Detection> Suppress(absl::Span<const float> scores, const SuppressionRule& rule,
                                absl::FunctionRef<float(int64_t box, int64_t kept)> overlap,
                                const Stop& stop);

}  // namespace berth
