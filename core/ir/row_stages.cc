#include "core/ir/row_stages.h"

#include <algorithm>

namespace berth {
namespace {

bool VariesAlongRow(const Layout& layout, int axes) {
  for (int axis = layout.rank() - axes; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] != 0) return true;
  }
  return false;
}

}  // namespace

RowStages::RowStages(const MapRows& rows, absl::Span<const Layout> inputs)
    : levels_(rows.expression.terms.size()), varies_(levels_.size()) {
  for (size_t i = 0; i < levels_.size(); ++i) {
    const Term& term = rows.expression.terms[i];
    if (term.op == ScalarOp::kInput && term.immediate < inputs.size()) {
      varies_[i] = VariesAlongRow(inputs[term.immediate], rows.axes);
    } else if (term.op == ScalarOp::kInput) {
      levels_[i] = levels_[rows.expression.results[term.immediate - inputs.size()]] + 1;
    }
    for (int k = 0; k < Arity(term.op); ++k) {
      levels_[i] = std::max(levels_[i], levels_[term.arguments[k]]);
      varies_[i] = varies_[i] || varies_[term.arguments[k]];
    }
  }
  for (size_t i = 0; i < rows.combiners.size(); ++i) {
    last_pass_ = std::max(last_pass_, levels_[rows.expression.results[i]]);
  }
}

ExpressionPart PartOf(const Expression& whole, absl::Span<const int32_t> results,
                      absl::Span<const int> source_of_term) {
  const auto source_of = [&](size_t term) {
    if (source_of_term[term] >= 0) return source_of_term[term];
    const Term& leaf = whole.terms[term];
    return leaf.op == ScalarOp::kInput ? static_cast<int>(leaf.immediate) : -1;
  };
  std::vector<bool> is_needed(whole.terms.size());
  for (const int32_t result : results) is_needed[result] = true;
  for (size_t i = is_needed.size(); i-- > 0;) {
    for (int k = 0; is_needed[i] && source_of(i) < 0 && k < Arity(whole.terms[i].op); ++k) {
      is_needed[whole.terms[i].arguments[k]] = true;
    }
  }

  ExpressionPart part;
  std::vector<int32_t> positions(whole.terms.size());
  for (size_t i = 0; i < positions.size(); ++i) {
    if (!is_needed[i]) continue;
    Term term = whole.terms[i];
    if (const int source = source_of(i); source >= 0) {
      const size_t input = std::ranges::find(part.sources, source) - part.sources.begin();
      if (input == part.sources.size()) part.sources.push_back(source);
      term = {ScalarOp::kInput, term.dtype, {}, input};
    }
    for (int k = 0; k < Arity(term.op); ++k) term.arguments[k] = positions[term.arguments[k]];
    positions[i] = part.expression.Add(term);
  }
  for (const int32_t result : results) part.expression.results.push_back(positions[result]);
  return part;
}

}  // namespace berth
