#include "core/ir/operand_rules.h"

#include <algorithm>

namespace berth {
namespace {

constexpr Flaw kMissingOperand = "the number of operands is wrong";
constexpr Flaw kShapesDiffer = "shapes differ";
constexpr Flaw kTypesDiffer = "types differ";

bool HaveShape(const LayoutList& layouts, const Shape& shape) {
  return std::ranges::all_of(layouts, [&](const Layout* each) { return each->shape == shape; });
}

bool HaveType(const LayoutList& layouts, DType dtype) {
  return std::ranges::all_of(layouts, [&](const Layout* each) { return each->dtype == dtype; });
}

bool IsIndexVector(const Layout& layout) {
  return layout.rank() == 1 && (layout.dtype == DType::kInt32 || layout.dtype == DType::kInt64);
}

// Whether the matrices are row-major or column-major, and their rows or columns do not overlap.
bool HoldsMatrices(const Layout& layout, bool by_rows) {
  const int inner = layout.rank() - (by_rows ? 1 : 2);
  const int outer = layout.rank() - (by_rows ? 2 : 1);
  return (layout.shape[inner] == 1 || layout.strides[inner] == 1) &&
         (layout.shape[outer] == 1 || layout.strides[outer] >= layout.shape[inner]);
}

// One call operator for each primitive.
struct OperandRules {
  const LayoutList& in;
  const LayoutList& out;

  Flaw CheckFormula(const Expression& expression) const {
    for (size_t i = 0; i < expression.terms.size(); ++i) {
      const Term& term = expression.terms[i];
      for (int k = 0; k < Arity(term.op); ++k) {
        if (static_cast<size_t>(term.arguments[k]) >= i) return "a term uses a later one";
      }
      if (term.op != ScalarOp::kInput) continue;
      if (term.immediate >= in.size()) return "a term names no input";
      if (in[term.immediate]->dtype != term.dtype) return "an input has another type";
    }
    const auto is_term = [&](size_t result) { return result < expression.terms.size(); };
    return expression.results.size() == out.size() && !out.empty() &&
                   std::ranges::all_of(expression.results, is_term)
               ? ""
               : "the results do not match the outputs";
  }

  Flaw CheckDense(size_t inputs, size_t outputs) const {
    if (in.size() != inputs || out.size() != outputs) return kMissingOperand;
    return std::ranges::all_of(in, &Layout::IsDense) && std::ranges::all_of(out, &Layout::IsDense)
               ? ""
               : "an operand is not dense";
  }

  Flaw CheckWindows(const Window& window, size_t inputs) const {
    if (const Flaw flaw = CheckDense(inputs, 1); !flaw.empty()) return flaw;
    const auto fits = [&](const Layout* each) {
      return each->shape.size() == window.size.size() + 2;
    };
    if (!std::ranges::all_of(in, fits) || !fits(out[0])) return kShapesDiffer;
    return IsFloat(out[0]->dtype) && HaveType(in, out[0]->dtype) ? "" : kTypesDiffer;
  }

  Flaw operator()(const Map& map) const {
    if (const Flaw flaw = CheckFormula(map.expression); !flaw.empty()) return flaw;
    for (size_t i = 0; i < out.size(); ++i) {
      if (map.expression.terms[map.expression.results[i]].dtype != out[i]->dtype) {
        return "an output has another type";
      }
    }
    return HaveShape(in, out[0]->shape) && HaveShape(out, out[0]->shape) ? "" : kShapesDiffer;
  }

  Flaw operator()(const Reduce& reduce) const {
    if (const Flaw flaw = CheckFormula(reduce.expression); !flaw.empty()) return flaw;
    if (in.empty() || reduce.axes < 0 || reduce.axes > in[0]->rank()) return "no such axes";
    const Shape& shape = in[0]->shape;
    const int64_t rows = NumElements(absl::MakeConstSpan(shape).first(shape.size() - reduce.axes));
    return HaveShape(in, shape) && out[0]->elements() == rows ? "" : kShapesDiffer;
  }

  Flaw operator()(const MapRows& rows) const {
    const Expression& expression = rows.expression;
    const size_t totals = rows.combiners.size();
    if (in.empty() || rows.axes < 1 || rows.axes > in[0]->rank()) return "no such axes";
    if (totals == 0 || out.empty()) return kMissingOperand;
    const Layout total = Layout::Dense(DType::kFloat32, {});
    LayoutList sources = in;
    sources.insert(sources.end(), totals, &total);
    LayoutList targets(totals, &total);
    targets.insert(targets.end(), out.begin(), out.end());
    if (const Flaw flaw = OperandRules{sources, targets}.CheckFormula(expression); !flaw.empty()) {
      return flaw;
    }
    for (int32_t i = 0; i < std::ssize(expression.terms); ++i) {
      const Term& term = expression.terms[i];
      if (term.op == ScalarOp::kIndex) return "rows have no index";
      if (term.op == ScalarOp::kInput && term.immediate >= in.size() &&
          expression.results[term.immediate - in.size()] >= i) {
        return "a total is read before it is made";
      }
    }
    for (size_t i = 0; i < targets.size(); ++i) {
      if (expression.terms[expression.results[i]].dtype != targets[i]->dtype) return kTypesDiffer;
    }
    const Shape& shape = in[0]->shape;
    const Shape kept(shape.begin(), shape.end() - rows.axes);
    const auto fits = [&](const Layout* each) {
      return each->shape == shape || (each->shape == kept && each->IsDense());
    };
    return HaveShape(in, shape) && std::ranges::all_of(out, fits) ? "" : kShapesDiffer;
  }

  Flaw operator()(const Scan&) const {
    if (const Flaw flaw = CheckDense(1, 1); !flaw.empty()) return flaw;
    return in[0]->rank() == 3 && *in[0] == *out[0] ? "" : kShapesDiffer;
  }

  Flaw operator()(const MatMul& product) const {
    const size_t inputs = product.epilogue == MatMul::Epilogue::kNone ? 2 : 3;
    if (in.size() != inputs || out.size() != 1) return kMissingOperand;
    const Layout& c = *out[0];
    if (c.rank() < 2 || in[0]->rank() < 2) return "an operand is no matrix";
    Shape a = c.shape;
    Shape b = c.shape;
    a.back() = b[c.rank() - 2] = in[0]->shape.back();
    if (in[0]->shape != a || in[1]->shape != b ||
        (inputs == 3 && in[2]->shape != Shape{c.shape.back()})) {
      return "the factors do not make the product";
    }
    for (const Layout* factor : {in[0], in[1]}) {
      if (!HoldsMatrices(*factor, true) && !HoldsMatrices(*factor, false)) {
        return "a factor has neither rows nor columns in one piece";
      }
    }
    return IsFloat(c.dtype) && HaveType(in, c.dtype) ? "" : kTypesDiffer;
  }

  Flaw operator()(const Convolution& convolution) const {
    return CheckWindows(convolution.window, 2);
  }

  Flaw operator()(const Pool& pool) const {
    return CheckWindows(pool.window, pool.kind == Pool::Kind::kMaxGradient ? 2 : 1);
  }

  Flaw operator()(const Gather&) const {
    const bool is_weighted = in.size() == 3;
    if (const Flaw flaw = CheckDense(is_weighted ? 3 : 2, 1); !flaw.empty()) return flaw;
    if (!IsIndexVector(*in[1]) || in[0]->dtype != out[0]->dtype) return kTypesDiffer;
    if (is_weighted) {
      if (in[0]->dtype != DType::kFloat32 || in[2]->dtype != DType::kFloat32) return kTypesDiffer;
      if (in[2]->rank() != 2 || in[2]->elements() != in[1]->elements()) return kShapesDiffer;
    }
    const Shape& source = in[0]->shape;
    return source.size() == 3 && out[0]->shape == Shape{source[0], in.back()->shape[0], source[2]}
               ? ""
               : kShapesDiffer;
  }

  Flaw operator()(const Scatter& scatter) const {
    const bool is_weighted = in.size() == 4 && scatter.combiner == Combiner::kSum;
    if (const Flaw flaw = CheckDense(is_weighted ? 4 : 2, 1); !flaw.empty()) return flaw;
    if (!IsIndexVector(*in[0]) || in[1]->dtype != out[0]->dtype) return kTypesDiffer;
    if (out[0]->rank() != 2 || in[1]->rank() != 2 || in[1]->shape[1] != out[0]->shape[1]) {
      return kShapesDiffer;
    }
    if (!is_weighted) return in[1]->shape[0] == in[0]->shape[0] ? "" : kShapesDiffer;
    if (in[2]->dtype != in[0]->dtype || !HaveType({in[1], in[3]}, DType::kFloat32)) {
      return kTypesDiffer;
    }
    return HaveShape({in[2], in[3]}, in[0]->shape) ? "" : kShapesDiffer;
  }

  Flaw operator()(const Sort&) const {
    if (const Flaw flaw = CheckDense(1, 2); !flaw.empty()) return flaw;
    if (out[0]->dtype != in[0]->dtype || out[1]->dtype != DType::kInt64) return kTypesDiffer;
    const Shape& first = out[0]->shape;
    return in[0]->rank() == 2 && first.size() == 2 && first[0] == in[0]->shape[0] &&
                   first[1] <= in[0]->shape[1] && out[1]->shape == first
               ? ""
               : kShapesDiffer;
  }

  Flaw operator()(const Compact&) const {
    if (const Flaw flaw = CheckDense(1, 1); !flaw.empty()) return flaw;
    return in[0]->dtype == DType::kBool && out[0]->dtype == DType::kInt64 ? "" : kTypesDiffer;
  }

  Flaw operator()(const Random&) const {
    if (const Flaw flaw = CheckDense(1, 1); !flaw.empty()) return flaw;
    return in[0]->dtype == DType::kUint64 && in[0]->elements() == 3 ? "" : kTypesDiffer;
  }

  Flaw operator()(const CheckRange&) const {
    if (const Flaw flaw = CheckDense(1, 0); !flaw.empty()) return flaw;
    return IsIndexVector(*in[0]) ? "" : kTypesDiffer;
  }
};

}  // namespace

Flaw CheckOperands(const Primitive& primitive, const LayoutList& inputs,
                   const LayoutList& outputs) {
  return std::visit(OperandRules{inputs, outputs}, primitive);
}

Reach ReachOf(int64_t offset, const Layout& layout) {
  Reach reach{offset, offset + 1};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int64_t distance = (layout.shape[axis] - 1) * layout.strides[axis];
    (distance < 0 ? reach.begin : reach.end) += distance;
  }
  return reach;
}

}  // namespace berth
