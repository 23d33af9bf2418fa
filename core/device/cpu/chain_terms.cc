#include "core/device/cpu/chain_terms.h"

#include <array>

namespace berth::cpu {

std::optional<Link::Op> LinkFor(ScalarOp op, bool has_first) {
  using enum Link::Op;
  struct Row {
    ScalarOp op;
    Link::Op with_first;
    std::optional<Link::Op> with_second;
  };
  // The order matters to a minimum or maximum of 0 and -0.
  static constexpr Row kRows[] = {
      {ScalarOp::kAdd, kAdd, kAdd},       {ScalarOp::kSub, kSub, kSubFrom},
      {ScalarOp::kMul, kMul, kMul},       {ScalarOp::kDiv, kDiv, kDivInto},
      {ScalarOp::kMin, kMin, {}},         {ScalarOp::kMax, kMax, {}},
      {ScalarOp::kLess, kLess, kGreater}, {ScalarOp::kLessEqual, kLessEqual, kGreaterEqual},
      {ScalarOp::kEqual, kEqual, kEqual}, {ScalarOp::kAnd, kAnd, kAnd},
      {ScalarOp::kNeg, kNeg, {}},         {ScalarOp::kAbs, kAbs, {}},
      {ScalarOp::kSqrt, kSqrt, {}},       {ScalarOp::kCast, kOneIfSet, {}},
      {ScalarOp::kSelect, kSelect, {}}};
  for (const Row& row : kRows) {
    if (row.op == op) return has_first ? row.with_first : row.with_second;
  }
  return std::nullopt;
}

TermSet ChainTerms(const Expression& expression, const TermSet& uniform) {
  const std::vector<Term>& terms = expression.terms;
  std::array<int, kMaxMapTerms> uses{};
  for (const int32_t result : expression.results) ++uses[result];
  for (const Term& term : terms) {
    for (int k = 0; k < Arity(term.op); ++k) ++uses[term.arguments[k]];
  }

  TermSet can_be_mask;
  TermSet chained;
  for (size_t i = 0; i < terms.size(); ++i) {
    const auto& [op, dtype, arguments, immediate] = terms[i];
    if (uniform[i] || !LinkFor(op, true)) continue;
    const bool takes_masks =
        can_be_mask[arguments[0]] && (op != ScalarOp::kAnd || can_be_mask[arguments[1]]);
    const bool takes_floats = terms[arguments[0]].dtype == DType::kFloat32 && op != ScalarOp::kCast;
    chained[i] = dtype == DType::kFloat32 && (takes_floats || takes_masks);
    can_be_mask[i] =
        uses[i] == 1 && (IsComparison(op) ? takes_floats : op == ScalarOp::kAnd && takes_masks);
  }
  for (size_t i = terms.size(); i-- > 0;) {
    for (int k = 0; chained[i] && k < Arity(terms[i].op); ++k) {
      if (can_be_mask[terms[i].arguments[k]]) chained.set(terms[i].arguments[k]);
    }
  }
  return chained;
}

}  // namespace berth::cpu
