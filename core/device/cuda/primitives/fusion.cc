#include "core/device/cuda/primitives/fusion.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/kernels/parameters.h"

namespace berth::cuda {
namespace {

using absl::StrAppend;
using absl::StrCat;

// Roughly, in units of one addition and its share of the kernel's length.
int Cost(const Term& term) {
  const bool is_routine = (term.op >= ScalarOp::kSqrt && term.op <= ScalarOp::kDigamma) ||
                          (term.op >= ScalarOp::kDiv && term.op <= ScalarOp::kPow) ||
                          term.op == ScalarOp::kAtan2;
  return is_routine ? 2 * SizeOf(term.dtype) : 1;
}

// A long formula is not bound by memory, and many operands keep enough loads in flight. Packets
// would only cost both of them registers and compile time.
int ChooseWidth(const Expression& expression, const KernelSpec& spec) {
  int cost = 0;
  for (const Term& term : expression.terms) cost += Cost(term);
  int bytes = 0;
  for (const Layout& input : spec.inputs) bytes += SizeOf(input.dtype);
  for (const Layout& output : spec.outputs) bytes += SizeOf(output.dtype);
  return cost > 96 || bytes > 80 ? 1 : kPacketWidth;
}

}  // namespace

Layout Still(const Shape& shape) { return {DType::kInt64, shape, Dims(shape.size())}; }

std::vector<void*>& Fusion::Arguments::Bind(const LaunchArguments& launch) {
  addresses_.assign(1, scalars_.data());
  for (size_t i = 0; i < input_count_; ++i) addresses_.push_back(OperandArgument(launch, i));
  return addresses_;
}

Fusion::Fusion(const Expression& expression, const KernelSpec& spec, const Shape& shape)
    : width_(ChooseWidth(expression, spec)) {
  const bool counts = std::ranges::any_of(
      expression.terms, [](const Term& term) { return term.op == ScalarOp::kIndex; });
  cursors_ = {Still(shape), counts ? Layout::Dense(DType::kInt64, shape) : Still(shape)};
  const std::vector<std::string> inputs = AddInputs(spec);

  for (size_t i = 0; i < expression.results.size(); ++i) {
    const DType dtype = expression.terms[expression.results[i]].dtype;
    StrAppend(&body_, "Packet<", TypeName(dtype), ", kWidth> y", i, ";\n");
  }
  body_ += "#pragma unroll\nfor (int i = 0; i < kWidth; ++i) {\n";
  for (size_t i = 0; i < expression.terms.size(); ++i) {
    const Term& term = expression.terms[i];
    StrAppend(&body_, "  const ", TypeName(term.dtype), " t", i, " = ", Formula(term, inputs),
              ";\n");
  }
  for (size_t i = 0; i < expression.results.size(); ++i) {
    StrAppend(&body_, "  y", i, ".values[i] = t", expression.results[i], ";\n");
  }
  body_ += "}\n";
  if (arguments_.scalars_.empty()) arguments_.scalars_.push_back(0);  // No array may be empty.
}

// Returns how to spell element i of each input.
std::vector<std::string> Fusion::AddInputs(const KernelSpec& spec) {
  std::vector<std::string> elements;
  arguments_.input_count_ = spec.inputs.size();
  for (int i = 0; i < std::ssize(spec.inputs); ++i) {
    const Layout& input = spec.inputs[i];
    StrAppend(&parameters_, "const ", TypeName(input.dtype), "* in", i, ", ");
    if ((spec.host_inputs >> i & 1) != 0) {
      StrAppend(&body_, "const auto x", i, " = *in", i, ";\n");
      elements.push_back(StrCat("x", i));
      continue;
    }
    StrAppend(&body_, "const auto x", i, " = place.Read(in", i, ", ", cursors_.size(), ");\n");
    cursors_.push_back(input);
    elements.push_back(StrCat("x", i, ".values[i]"));
  }
  return elements;
}

std::string Fusion::AddScalar(DType dtype, uint64_t bits) {
  arguments_.scalars_.push_back(bits);
  return StrCat("FromBits<", TypeName(dtype), ">(scalars.bits[", arguments_.scalars_.size() - 1,
                "])");
}

std::string Fusion::Formula(const Term& term, const std::vector<std::string>& inputs) {
  if (term.op == ScalarOp::kInput) {
    return term.immediate < inputs.size()
               ? inputs[term.immediate]
               : StrCat("total", term.immediate - inputs.size(), ".value");
  }
  if (term.op == ScalarOp::kConstant) return AddScalar(term.dtype, term.immediate);
  if (term.op == ScalarOp::kIndex) return "place.Value(kPositionCursor, i)";
  std::string call = StrCat("scalar::", ScalarOpName(term.op));
  if (term.op == ScalarOp::kCast) StrAppend(&call, "<", TypeName(term.dtype), ">");
  for (int i = 0; i < Arity(term.op); ++i)
    StrAppend(&call, i == 0 ? "(t" : ", t", term.arguments[i]);
  return call + ")";
}

std::string Fusion::Declarations(int cursor_count, int axis_capacity, bool fits_int) const {
  return StrCat(Alias("Index", IndexName(fits_int)), "constexpr int kWidth = ", width_,
                ", kAxes = ", axis_capacity, ", kCursors = ", cursor_count,
                ", kScalars = ", arguments_.scalars_.size(), ";\n");
}

}  // namespace berth::cuda
