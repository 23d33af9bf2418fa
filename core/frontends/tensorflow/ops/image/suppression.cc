#include "core/frontends/tensorflow/ops/image/suppression.h"

#include <algorithm>
#include <cmath>
#include <queue>

namespace berth {
namespace {

struct Candidate : Detection {
  size_t compared = 0;  // Its score reflects so many of the kept boxes.

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && box > other.box);
  }
};

float Area(Corners box) { return std::abs((box[2] - box[0]) * (box[3] - box[1])); }

float SharedLength(Corners a, Corners b, int axis) {
  const auto [a_low, a_high] = std::minmax(a[axis], a[axis + 2]);
  const auto [b_low, b_high] = std::minmax(b[axis], b[axis + 2]);
  return std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
}

}  // namespace

float IntersectionOverUnion(Corners a, Corners b) {
  if (Area(a) <= 0 || Area(b) <= 0) return 0;
  const float shared = SharedLength(a, b, 0) * SharedLength(a, b, 1);
  return shared / (Area(a) + Area(b) - shared);
}

std::vector<Detection> Suppress(absl::Span<const float> scores, const SuppressionRule& rule,
                                absl::FunctionRef<float(int64_t box, int64_t kept)> overlap,
                                const Stop& stop) {
  std::priority_queue<Candidate> queue;
  for (int64_t box = 0; box < std::ssize(scores); ++box) {
    if (scores[box] > rule.score_threshold) queue.push({{box, scores[box]}});
  }
  std::vector<Detection> kept;
  while (std::ssize(kept) < rule.limit && !queue.empty() && !stop()) {
    Candidate candidate = queue.top();
    queue.pop();
    float factor = 1;
    bool removed = false;
    for (; candidate.compared < kept.size() && !removed; ++candidate.compared) {
      const float shared = overlap(candidate.box, kept[candidate.compared].box);
      if (rule.sigma > 0) {
        factor *= std::exp(-0.5F / rule.sigma * shared * shared);
      } else {
        removed = shared > rule.overlap_threshold;
      }
    }
    if (removed) continue;
    candidate.score *= factor;
    if (factor == 1) {
      kept.push_back(candidate);
    } else if (candidate.score > rule.score_threshold) {
      queue.push(candidate);
    }
  }
  return kept;
}

}  // namespace berth
