#include "core/ops/nn/ctc.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/tensor/host_tensor.h"

namespace berth {
namespace {

// The states of an alignment: the labels, with a blank before, between and after them.
class Lattice {
 public:
  Lattice(const Labels& labels, int64_t blank, bool merge_repeated)
      : classes_(2 * labels.size() + 1, blank), merge_repeated_(merge_repeated) {
    for (size_t i = 0; i < labels.size(); ++i) classes_[2 * i + 1] = labels[i];
  }

  int64_t size() const { return std::ssize(classes_); }
  int64_t ClassOf(int64_t state) const { return classes_[state]; }

  // The sum of the log-probabilities `neighbors` over the states from which `state` is reached in
  // one step (direction -1), or which it reaches (+1).
  double Gather(absl::Span<const double> neighbors, int64_t state, int direction) const {
    const bool is_label = state % 2 == 1;
    double sum = merge_repeated_ || !is_label ? neighbors[state] : kLogZero;
    if (const int64_t next = state + direction; Has(next)) sum = LogAdd(sum, neighbors[next]);
    if (const int64_t far = state + 2 * direction;
        is_label && Has(far) && !(merge_repeated_ && classes_[far] == classes_[state])) {
      sum = LogAdd(sum, neighbors[far]);
    }
    return sum;
  }

 private:
  bool Has(int64_t state) const { return state >= 0 && state < size(); }

  Labels classes_;
  bool merge_repeated_;
};

// Fills in the log-probability of being in each state at each time, that frame included.
void RunForward(const Lattice& lattice, const ClassScores& frames, const ClassScores& forward) {
  for (int64_t t = 0; t < frames.length; ++t) {
    for (int64_t state = 0; state < lattice.size(); ++state) {
      const double arrival =
          t > 0 ? lattice.Gather(forward[t - 1], state, -1) : (state < 2 ? 0 : kLogZero);
      forward[t][state] = arrival + frames[t][lattice.ClassOf(state)];
    }
  }
}

// Subtracts from `gradient` the share of the alignments that emit each class at each time.
void RunBackward(const Lattice& lattice, const ClassScores& frames, const ClassScores& forward,
                 double total, const ClassScores& gradient) {
  std::vector<double> later(lattice.size());
  std::vector<double> current(lattice.size());
  for (int64_t t = frames.length; t-- > 0; later.swap(current)) {
    for (int64_t state = 0; state < lattice.size(); ++state) {
      const double rest = t + 1 < frames.length ? lattice.Gather(later, state, 1)
                                                : (state + 2 >= lattice.size() ? 0 : kLogZero);
      gradient[t][lattice.ClassOf(state)] -= std::exp(forward[t][state] + rest - total);
      current[state] = rest + frames[t][lattice.ClassOf(state)];
    }
  }
}

// A prefix beam search. Prefixes form a tree, whose root, number 0, is the empty one.
class BeamSearch {
 public:
  explicit BeamSearch(int64_t width) : width_(width) {}

  void Advance(absl::Span<const double> frame) {
    absl::flat_hash_map<int64_t, const Hypothesis*> live;
    for (const Hypothesis& old : beam_) live[old.prefix] = &old;
    std::vector<Hypothesis> next;
    for (const Hypothesis& old : beam_) {
      const auto [parent, label] = old.edge;
      double on_label = old.on_label;
      if (const auto found = live.find(parent); found != live.end()) {
        on_label = LogAdd(on_label, found->second->Before(label));
      }
      if (label >= 0) on_label += frame[label];
      Offer(next, {old.edge, old.prefix, old.total + frame.back(), on_label});
    }
    for (const Hypothesis& old : beam_) {
      for (int64_t label = 0; label + 1 < std::ssize(frame); ++label) {
        const double on_label = old.Before(label) + frame[label];
        if (!Admits(next, on_label)) continue;
        const auto known = prefix_at_.find(Edge{old.prefix, label});
        if (known != prefix_at_.end() && live.contains(known->second)) continue;
        Offer(next, {{old.prefix, label}, -1, kLogZero, on_label});
      }
    }
    std::ranges::sort_heap(next, IsBetter);
    for (Hypothesis& kept : next) {
      if (kept.prefix < 0) kept.prefix = PrefixAt(kept.edge);
    }
    beam_ = std::move(next);
  }

  std::vector<Decoding> Results() const {
    std::vector<Decoding> results;
    for (const Hypothesis& hypothesis : beam_) {
      Labels labels;
      for (int64_t prefix = hypothesis.prefix; prefix > 0; prefix = edges_[prefix].first) {
        labels.push_back(edges_[prefix].second);
      }
      std::ranges::reverse(labels);
      results.push_back({std::move(labels), hypothesis.total});
    }
    return results;
  }

 private:
  using Edge = std::pair<int64_t, int64_t>;  // A prefix, and the label that is appended to it.

  struct Hypothesis {
    Edge edge = {-1, -1};
    int64_t prefix = 0;  // -1 until it has a number.

    // The log-probabilities of its alignments that end in a blank and in its last label.
    double on_blank = 0;
    double on_label = kLogZero;
    double total = LogAdd(on_blank, on_label);

    // Of the alignments after which `label` is a new one.
    double Before(int64_t label) const { return label == edge.second ? on_blank : total; }
  };

  static bool IsBetter(const Hypothesis& a, const Hypothesis& b) { return a.total > b.total; }

  // `best` is a heap with the worst hypothesis in front. NaN is never admitted.
  bool Admits(const std::vector<Hypothesis>& best, double total) const {
    return total > (std::ssize(best) < width_ ? kLogZero : best.front().total);
  }

  void Offer(std::vector<Hypothesis>& best, const Hypothesis& hypothesis) const {
    if (!Admits(best, hypothesis.total)) return;
    if (std::ssize(best) == width_) {
      std::ranges::pop_heap(best, IsBetter);
      best.pop_back();
    }
    best.push_back(hypothesis);
    std::ranges::push_heap(best, IsBetter);
  }

  int64_t PrefixAt(const Edge& edge) {
    const auto [entry, added] = prefix_at_.try_emplace(edge, std::ssize(edges_));
    if (added) edges_.push_back(edge);
    return entry->second;
  }

  int64_t width_;
  std::vector<Edge> edges_ = {{-1, -1}};
  absl::flat_hash_map<Edge, int64_t> prefix_at_;
  std::vector<Hypothesis> beam_ = std::vector<Hypothesis>(1);
};

}  // namespace

absl::StatusOr<double> CtcLoss(const ClassScores& log_probabilities, const Labels& labels,
                               bool merge_repeated, const ClassScores& gradient) {
  const ClassScores& frames = log_probabilities;
  const Lattice lattice(labels, frames.classes - 1, merge_repeated);
  BERTH_ASSIGN_OR_RETURN(const HostTensor table,
                         HostTensor::Allocate(DType::kFloat64, {frames.length, lattice.size()}));
  const ClassScores forward{table.values<double>().data(), frames.length, lattice.size(),
                            lattice.size()};
  RunForward(lattice, frames, forward);
  const absl::Span<const double> last = forward[frames.length - 1];
  const double total = labels.empty() ? last[0] : LogAdd(last.back(), last[last.size() - 2]);
  for (int64_t t = 0; t < frames.length; ++t) {
    std::ranges::transform(frames[t], gradient[t].begin(), [](double x) { return std::exp(x); });
  }
  if (total != kLogZero) RunBackward(lattice, frames, forward, total, gradient);
  return -total;
}

Decoding DecodeGreedily(const ClassScores& logits, int64_t blank, bool merge_repeated) {
  Decoding decoding;
  int64_t previous = -1;
  for (int64_t t = 0; t < logits.length; ++t) {
    const absl::Span<double> frame = logits[t];
    const int64_t best = std::ranges::max_element(frame) - frame.begin();
    decoding.score -= frame[best];
    if (best != blank && !(merge_repeated && best == previous)) decoding.labels.push_back(best);
    previous = best;
  }
  return decoding;
}

std::vector<Decoding> DecodeWithBeam(const ClassScores& log_probabilities, int64_t width) {
  BeamSearch search(width);
  for (int64_t t = 0; t < log_probabilities.length; ++t) search.Advance(log_probabilities[t]);
  return search.Results();
}

}  // namespace berth
