#include "core/ir/expression.h"

#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/ir/numbers.h"
#include "core/tensor/host_tensor.h"

namespace berth {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({
    "Input",    "Constant", "Index",     "Cast",   "Neg",     "Abs",       "Not",        "Floor",
    "Ceil",     "Rint",     "Sqrt",      "Rsqrt",  "Exp",     "Expm1",     "Log",        "Log1p",
    "Sin",      "Cos",      "Tan",       "Asin",   "Acos",    "Atan",      "Sinh",       "Cosh",
    "Tanh",     "Asinh",    "Acosh",     "Atanh",  "Sigmoid", "Erf",       "Erfc",       "Lgamma",
    "Digamma",  "Add",      "Sub",       "Mul",    "Div",     "Rem",       "Pow",        "Min",
    "Max",      "Atan2",    "And",       "Or",     "Xor",     "ShiftLeft", "ShiftRight", "Equal",
    "NotEqual", "Less",     "LessEqual", "Select",
});
static_assert(kNames.size() == static_cast<size_t>(ScalarOp::kSelect) + 1);

std::string TermString(const Term& term, const std::vector<std::string>& earlier) {
  if (term.op == ScalarOp::kInput) return absl::StrCat("in", term.immediate);
  if (term.op == ScalarOp::kIndex) return "index";
  if (term.op == ScalarOp::kConstant) {
    const HostTensor value(term.dtype, {});
    std::memcpy(value.data(), &term.immediate, value.bytes());
    return absl::StrCat(term.dtype, "(", NumberText(value, 0), ")");
  }
  std::string text(term.op == ScalarOp::kCast ? DTypeName(term.dtype) : ScalarOpName(term.op));
  for (int i = 0; i < Arity(term.op); ++i) {
    absl::StrAppend(&text, i == 0 ? "(" : ", ", earlier[term.arguments[i]]);
  }
  return text + ")";
}

}  // namespace

std::string_view ScalarOpName(ScalarOp op) { return kNames[static_cast<size_t>(op)]; }

std::string Expression::ToString() const {
  std::vector<int> uses(terms.size());
  for (const Term& term : terms) {
    for (int i = 0; i < Arity(term.op); ++i) ++uses[term.arguments[i]];
  }
  for (const int32_t result : results) ++uses[result];

  std::string text;
  int shared = 0;
  std::vector<std::string> spelled;
  for (size_t i = 0; i < terms.size(); ++i) {
    spelled.push_back(TermString(terms[i], spelled));
    if (uses[i] > 1 && Arity(terms[i].op) > 0) {
      absl::StrAppend(&text, "t", shared, " = ", spelled[i], "; ");
      spelled[i] = absl::StrCat("t", shared++);
    }
  }
  return text + absl::StrJoin(results, ", ",
                              [&](std::string* out, int32_t result) { *out += spelled[result]; });
}

}  // namespace berth
