#pragma once

#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"

namespace berth {

// The parts of a softmax over the last axis, in the logits' ComputeType. Logits are shifted by the
// greatest of their row, so that no exponential overflows.
class Softmax {
 public:
  explicit Softmax(const Value& logits)
      : logits_(Widen(logits)),
        greatest_(ReduceOver(Combiner::kMax, logits_, {logits.rank() - 1}, true)),
        exponentials_(Exp(logits_ - greatest_)),
        total_(Sum(exponentials_, {logits.rank() - 1}, true)) {}

  Value Probabilities() const { return exponentials_ * (1 / total_); }

  // `chosen` holds all the logits, or one of each row.
  Value LogProbabilityOf(const Value& chosen) const {
    return (Widen(chosen) - greatest_) - Log(total_);
  }

 private:
  Value logits_;
  Value greatest_;
  Value exponentials_;
  Value total_;
};

}  // namespace berth
