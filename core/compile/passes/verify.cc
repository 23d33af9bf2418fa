#include "core/compile/passes/verify.h"

#include <algorithm>
#include <string_view>

#include "absl/functional/overload.h"
#include "core/base/status.h"
#include "core/compile/passes/reindex.h"

namespace berth {
namespace {

// What is wrong, or empty.
using Flaw = std::string_view;

struct ByteRange {
  int64_t begin;
  int64_t end;
};

// REQUIRES: the view is not empty.
ByteRange BytesOf(const View& view) {
  int64_t first = view.offset;
  int64_t last = view.offset;
  for (int axis = 0; axis < view.layout.rank(); ++axis) {
    const int64_t reach = (view.layout.shape[axis] - 1) * view.layout.strides[axis];
    (reach < 0 ? first : last) += reach;
  }
  return {first * SizeOf(view.layout.dtype), (last + 1) * SizeOf(view.layout.dtype)};
}

bool Overlap(const View& a, const View& b) {
  if (AreDisjoint(a, b) || a.layout.elements() == 0 || b.layout.elements() == 0) return false;
  return BytesOf(a).begin < BytesOf(b).end && BytesOf(b).begin < BytesOf(a).end;
}

Flaw CheckExpression(const Expression& expression, const Instruction& launch) {
  for (size_t i = 0; i < expression.terms.size(); ++i) {
    const Term& term = expression.terms[i];
    for (int k = 0; k < Arity(term.op); ++k) {
      if (static_cast<size_t>(term.arguments[k]) >= i) return "a term uses a later one";
    }
    if (term.op != ScalarOp::kInput) continue;
    if (term.immediate >= launch.inputs.size()) return "a term names no input";
    if (launch.inputs[term.immediate].layout.dtype != term.dtype)
      return "an input has another type";
  }
  const auto is_term = [&](size_t result) { return result < expression.terms.size(); };
  if (expression.results.size() != launch.outputs.size() || launch.outputs.empty() ||
      !std::ranges::all_of(expression.results, is_term)) {
    return "the results do not match the outputs";
  }
  return "";
}

bool HaveShape(const Instruction::Views& views, const Shape& shape) {
  return std::ranges::all_of(views, [&](const View& view) { return view.layout.shape == shape; });
}

Flaw CheckMap(const Map& map, const Instruction& launch) {
  if (const Flaw flaw = CheckExpression(map.expression, launch); !flaw.empty()) return flaw;
  for (size_t i = 0; i < launch.outputs.size(); ++i) {
    if (map.expression.terms[map.expression.results[i]].dtype != launch.outputs[i].layout.dtype) {
      return "an output has another type";
    }
  }
  const Shape& shape = launch.outputs[0].layout.shape;
  return HaveShape(launch.inputs, shape) && HaveShape(launch.outputs, shape) ? "" : "shapes differ";
}

Flaw CheckReduce(const Reduce& reduce, const Instruction& launch) {
  if (const Flaw flaw = CheckExpression(reduce.expression, launch); !flaw.empty()) return flaw;
  if (launch.inputs.empty() || reduce.axes > launch.inputs[0].layout.rank()) return "no such axes";
  const Shape& shape = launch.inputs[0].layout.shape;
  const int64_t rows = NumElements(absl::MakeConstSpan(shape).first(shape.size() - reduce.axes));
  return HaveShape(launch.inputs, shape) && launch.outputs[0].layout.elements() == rows
             ? ""
             : "shapes differ";
}

Flaw CheckProduct(const MatMul& product, const Instruction& launch) {
  const size_t inputs = product.epilogue == MatMul::Epilogue::kNone ? 2 : 3;
  if (launch.inputs.size() != inputs || launch.outputs.size() != 1) return "an operand is missing";
  const Layout& c = launch.outputs[0].layout;
  if (c.rank() < 2 || launch.inputs[0].layout.rank() < 2) return "an operand is no matrix";
  Shape a = c.shape;
  Shape b = c.shape;
  a.back() = b[c.rank() - 2] = launch.inputs[0].layout.shape.back();
  if (launch.inputs[0].layout.shape != a || launch.inputs[1].layout.shape != b ||
      (inputs == 3 && launch.inputs[2].layout.shape != Shape{c.shape.back()})) {
    return "the factors do not make the product";
  }
  const auto fits = [&](const View& input) { return input.layout.dtype == c.dtype; };
  return IsFloat(c.dtype) && std::ranges::all_of(launch.inputs, fits) ? "" : "types differ";
}

Flaw CheckDense(const Instruction& launch) {
  const auto is_dense = [](const View& view) { return view.layout.IsDense(); };
  return std::ranges::all_of(launch.inputs, is_dense) &&
                 std::ranges::all_of(launch.outputs, is_dense)
             ? ""
             : "an operand is not dense";
}

Flaw CheckOverlap(const Instruction& launch) {
  for (const View& output : launch.outputs) {
    for (const View& other : launch.outputs) {
      if (&other != &output && Overlap(output, other)) return "two outputs overlap";
    }
    for (const View& input : launch.inputs) {
      if (Overlap(output, input) && !(launch.Launches<Map>() && Coincide(output, input))) {
        return "an output overlaps an input";
      }
    }
  }
  return "";
}

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program), defined_(program.buffers.size()) {
    for (size_t id = 0; id < defined_.size(); ++id) {
      const BufferSpec& buffer = program.buffers[id];
      // A slot that nothing has filled is empty, which its readers check.
      defined_[id] = buffer.kind == BufferSpec::Kind::kConstant ||
                     buffer.kind == BufferSpec::Kind::kVariable ||
                     buffer.kind == BufferSpec::Kind::kSlot;
    }
  }

  Flaw Check(const Instruction& instruction) {
    for (const auto* views : {&instruction.inputs, &instruction.outputs}) {
      const bool is_output = views == &instruction.outputs;
      for (const View& view : *views) {
        if (const Flaw flaw = CheckView(instruction, view, is_output); !flaw.empty()) return flaw;
      }
    }
    if (instruction.IsControl()) return CheckNesting(instruction);
    const auto* launch = std::get_if<Launch>(&instruction.op);
    if (launch == nullptr) return "";
    const Flaw flaw = std::visit(
        absl::Overload{[&](const Map& map) { return CheckMap(map, instruction); },
                       [&](const Reduce& reduce) { return CheckReduce(reduce, instruction); },
                       [&](const MatMul& product) { return CheckProduct(product, instruction); },
                       [&](const auto&) { return CheckDense(instruction); }},
        launch->primitive);
    return flaw.empty() ? CheckOverlap(instruction) : flaw;
  }

  bool has_open_region() const { return !open_.empty(); }

 private:
  static bool TakesSlot(const Instruction& instruction, bool is_output) {
    if (instruction.Is<HostInstruction>()) return true;
    return is_output ? instruction.Is<Box>()
                     : instruction.Is<Unbox>() || instruction.Is<BindVariable>() ||
                           instruction.Is<FillVariable>();
  }

  Flaw CheckView(const Instruction& instruction, const View& view, bool is_output) {
    if (static_cast<size_t>(view.buffer) >= defined_.size()) return "a view has no buffer";
    const BufferSpec& buffer = program_.buffers[view.buffer];
    const bool is_slot = buffer.kind == BufferSpec::Kind::kSlot;
    if (is_slot != TakesSlot(instruction, is_output)) return "a slot is taken for a tensor";
    if (is_slot) return "";
    if (view.layout.strides.size() != view.layout.shape.size()) return "a view lacks strides";
    if (view.layout.elements() == 0) return "";
    if (const ByteRange bytes = BytesOf(view); bytes.begin < 0 || bytes.end > buffer.bytes()) {
      return "a view leaves its buffer";
    }
    const MatMul* product = instruction.Launches<MatMul>();
    const bool is_read = !is_output || instruction.Launches<Scatter>() != nullptr ||
                         (product != nullptr && product->accumulate);
    if (is_read && !defined_[view.buffer]) return "a buffer is read before it is written";
    if (!is_output) return "";
    defined_[view.buffer] = true;
    const bool is_unboxed = buffer.kind == BufferSpec::Kind::kUnboxed;
    return buffer.kind == BufferSpec::Kind::kConstant || is_unboxed != instruction.Is<Unbox>()
               ? "a buffer that must not change is written"
               : "";
  }

  Flaw CheckNesting(const Instruction& marker) {
    if (marker.OpensRegion()) {
      open_.push_back(&marker);
      return "";
    }
    if (open_.empty() || open_.back()->Is<If>() != marker.Is<EndIf>()) return "regions do not nest";
    if (marker.ClosesRegion()) open_.pop_back();
    return "";
  }

  const Program& program_;
  std::vector<bool> defined_;
  std::vector<const Instruction*> open_;
};

}  // namespace

absl::Status Verify(const Program& program) {
  Verifier verifier(program);
  for (size_t at = 0; at < program.instructions.size(); ++at) {
    const Instruction& instruction = program.instructions[at];
    if (const Flaw flaw = verifier.Check(instruction); !flaw.empty()) {
      return Internal("in instruction ", at, ", ", flaw,
                      instruction.Is<Launch>() ? ": " + SpecString(SpecOf(instruction)) : "");
    }
  }
  return verifier.has_open_region() ? Internal("a region does not end") : absl::OkStatus();
}

}  // namespace berth
