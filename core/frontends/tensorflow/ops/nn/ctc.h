#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/base/stop.h"

// Connectionist temporal classification (Graves et al., 2006) of one sequence, on the host.

namespace berth {

inline constexpr double kLogZero = -std::numeric_limits<double>::infinity();

// log(exp(a) + exp(b))
inline double LogAdd(double a, double b) {
  if (a == kLogZero) return b;
  return a > b ? a + std::log1p(std::exp(b - a)) : b + std::log1p(std::exp(a - b));
}

// A number for each class at each time step of one sequence: a view into a batch.
struct ClassScores {
  double* data = nullptr;
  int64_t length = 0;
  int64_t classes = 0;
  int64_t stride = 0;  // From one time step to the next.

  absl::Span<double> operator[](int64_t t) const {
    return {data + t * stride, static_cast<size_t>(classes)};
  }
};

using Labels = std::vector<int64_t>;

// The negative log-probability of `labels`, or infinity if no alignment gives them. Writes its
// gradient with respect to the logits. The last class is the blank. Without `merge_repeated`, a
// class that is emitted twice in a row counts as two labels.
// REQUIRES: at least one frame, and labels that are classes other than the blank.
absl::StatusOr<double> CtcLoss(const ClassScores& log_probabilities, const Labels& labels,
                               bool merge_repeated, const ClassScores& gradient);

struct Decoding {
  Labels labels;
  double score = 0;
};

// The best class of each frame, less blanks. The score is the negated sum of their logits.
Decoding DecodeGreedily(const ClassScores& logits, int64_t blank, bool merge_repeated);

// Up to `width` likely labelings, the best first, with their log-probabilities. The last class is
// the blank.
std::vector<Decoding> DecodeWithBeam(const ClassScores& log_probabilities, int64_t width,
                                     const Stop& stop);

}  // namespace berth
