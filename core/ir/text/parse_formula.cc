#include "core/ir/text/parse_formula.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "absl/strings/strip.h"
#include "core/ir/numbers.h"

namespace berth {
namespace {

class FormulaParser {
 public:
  FormulaParser(Tokens& tokens, absl::Span<const Access> operands)
      : tokens_(tokens), operands_(operands) {}

  Expression Run() && {
    for (Tokens ahead = tokens_; !ahead.Next().empty() && ahead.Take("="); ahead = tokens_) {
      const std::string_view name = tokens_.Next();
      tokens_.Next();
      const int32_t term = ParseTerm();
      shared_[name] = term;
      tokens_.Expect(";");
    }
    tokens_.ListUntil("}", [this] { expression_.results.push_back(ParseTerm()); });
    return std::move(expression_);
  }

 private:
  int32_t Add(const Term& term) {
    const auto equal = std::ranges::find(expression_.terms, term);
    return Arity(term.op) == 0 && equal != expression_.terms.end()
               ? static_cast<int32_t>(equal - expression_.terms.begin())
               : expression_.Add(term);
  }

  int32_t Refuse(std::string_view expected) {
    tokens_.Fail(expected);
    return Add({});
  }

  int32_t ParseTerm(int depth = 0) {
    if (depth > kMaxMapTerms) return Refuse("a shallower formula");
    std::string_view word = tokens_.peek();
    if (tokens_.Take("index")) return Add({ScalarOp::kIndex, DType::kInt64});
    if (const auto found = shared_.find(word); found != shared_.end()) {
      tokens_.Next();
      return found->second;
    }
    if (const DType dtype = DTypeNamed(word); dtype != DType::kInvalid) {
      tokens_.Next();
      return ParseConversion(dtype, depth);
    }
    for (auto op = ScalarOp::kNeg; op <= ScalarOp::kSelect;
         op = static_cast<ScalarOp>(static_cast<int>(op) + 1)) {
      if (tokens_.Take(ScalarOpName(op))) return ParseCall(op, depth);
    }
    size_t input = 0;
    if (!absl::ConsumePrefix(&word, "in") || !absl::SimpleAtoi(word, &input) ||
        input >= operands_.size()) {
      return Refuse("a term");
    }
    tokens_.Next();
    return Add({ScalarOp::kInput, operands_[input].layout.dtype, {}, input});
  }

  // A cast of a term, or a constant.
  int32_t ParseConversion(DType dtype, int depth) {
    if (!IsNumeric(dtype) && dtype != DType::kBool) return Refuse("a numeric type");
    tokens_.Expect("(");
    Term term{ScalarOp::kConstant, dtype};
    if (const HostTensor number(dtype, {}); SetNumber(tokens_.peek(), number, 0)) {
      tokens_.Next();
      std::memcpy(&term.immediate, number.data(), number.bytes());
    } else {
      term = {ScalarOp::kCast, dtype, {ParseTerm(depth + 1)}};
    }
    tokens_.Expect(")");
    return Add(term);
  }

  int32_t ParseCall(ScalarOp op, int depth) {
    Term term{op};
    for (int i = 0; i < Arity(op); ++i) {
      tokens_.Expect(i == 0 ? "(" : ",");
      term.arguments[i] = ParseTerm(depth + 1);
    }
    tokens_.Expect(")");
    term.dtype =
        IsComparison(op) ? DType::kBool : expression_.terms[term.arguments[Arity(op) - 1]].dtype;
    return Add(term);
  }

  Tokens& tokens_;
  const absl::Span<const Access> operands_;
  std::map<std::string_view, int32_t> shared_;
  Expression expression_;
};

}  // namespace

Expression ParseFormula(Tokens& tokens, absl::Span<const Access> operands) {
  return FormulaParser(tokens, operands).Run();
}

}  // namespace berth
