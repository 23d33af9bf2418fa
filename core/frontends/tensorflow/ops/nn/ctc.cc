#include "core/frontends/tensorflow/ops/nn/ctc.h"

#include <algorithm>
#include <utility>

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
    old_.clear();
    for (Hypothesis& old : beam_) old_[old.prefix] = &old;
    for (const Hypothesis& old : beam_) Continue(old, frame);
    for (const Hypothesis& old : beam_) {
      if (!old.abandoned && Admits(old.total)) Extend(old, frame);
    }
    std::ranges::sort_heap(next_, IsBetter);
    for (Hypothesis& kept : next_) {
      if (kept.prefix < 0) kept.prefix = PrefixAt(kept.edge);
    }
    beam_ = std::exchange(next_, {});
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

    bool displaced = false;  // Its continuation has been pushed out of the next beam.
    bool abandoned = false;  // It is not to be extended.

    // Of the alignments after which `label` is a new one.
    double Before(int64_t label) const { return label == edge.second ? on_blank : total; }
  };

  static bool IsBetter(const Hypothesis& a, const Hypothesis& b) { return a.total > b.total; }

  // NaN is never admitted.
  bool Admits(double total) const {
    return total > (std::ssize(next_) < width_ ? kLogZero : next_.front().total);
  }

  void Offer(const Hypothesis& hypothesis) {
    if (!Admits(hypothesis.total)) return;
    if (std::ssize(next_) == width_) {
      if (Hypothesis* old = Old(next_.front().prefix)) old->displaced = true;
      std::ranges::pop_heap(next_, IsBetter);
      next_.pop_back();
    }
    next_.push_back(hypothesis);
    std::ranges::push_heap(next_, IsBetter);
  }

  // Offers the same prefix, one frame later.
  void Continue(const Hypothesis& old, absl::Span<const double> frame) {
    const auto [parent, label] = old.edge;
    double on_label = old.on_label;
    if (const Hypothesis* shorter = Old(parent))
      on_label = LogAdd(on_label, shorter->Before(label));
    if (label >= 0) on_label += frame[label];
    Offer({old.edge, old.prefix, old.total + frame.back(), on_label});
  }

  // Offers the prefixes that are one label longer. Like TensorFlow, it gives up on those that were
  // in the beam and have been displaced by now.
  void Extend(const Hypothesis& old, absl::Span<const double> frame) {
    for (int64_t label = 0; label + 1 < std::ssize(frame); ++label) {
      const auto known = prefix_at_.find(Edge{old.prefix, label});
      if (Hypothesis* longer = known == prefix_at_.end() ? nullptr : Old(known->second)) {
        longer->abandoned = longer->displaced;
      } else if (const double on_label = old.Before(label) + frame[label]; Admits(on_label)) {
        Offer({{old.prefix, label}, -1, kLogZero, on_label});
      }
    }
  }

  // Null unless the prefix is in the beam.
  Hypothesis* Old(int64_t prefix) {
    const auto found = old_.find(prefix);
    return found == old_.end() ? nullptr : found->second;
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
  absl::flat_hash_map<int64_t, Hypothesis*> old_;  // The beam by prefix, during Advance.
  std::vector<Hypothesis> next_;                   // A heap with the worst in front.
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

std::vector<Decoding> DecodeWithBeam(const ClassScores& log_probabilities, int64_t width,
                                     const Stop& stop) {
  BeamSearch search(width);
  for (int64_t t = 0; t < log_probabilities.length && !stop(); ++t) {
    search.Advance(log_probabilities[t]);
  }
  return search.Results();
}

}  // namespace berth
