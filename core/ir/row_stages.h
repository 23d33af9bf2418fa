#pragma once

#include <vector>

#include "core/ir/primitive.h"

namespace berth {

// The order in which a MapRows can be computed. A term's *level* is the number of passes over a row
// that have to end before it is known.
class RowStages {
 public:
  RowStages(const MapRows& rows, absl::Span<const Layout> inputs);

  int level(int32_t term) const { return levels_[term]; }

  // Whether the term may differ along a row.
  bool varies(int32_t term) const { return varies_[term]; }

  // The last level at which a total is combined.
  int last_pass() const { return last_pass_; }

 private:
  std::vector<int> levels_;
  std::vector<bool> varies_;
  int last_pass_ = 0;
};

// The part of an expression that gives `results`, from numbered *sources*. Input i is source i, and
// a term is not computed if `source_of_term` has a number for it that is not negative.
struct ExpressionPart {
  Expression expression;
  std::vector<int> sources;  // Of its inputs.
};
ExpressionPart PartOf(const Expression& whole, absl::Span<const int32_t> results,
                      absl::Span<const int> source_of_term);

}  // namespace berth
