#include "core/program/verify.h"

#include <algorithm>
#include <string_view>

#include "core/base/status.h"
#include "core/ir/operand_rules.h"

namespace berth {
namespace {

// In bytes. REQUIRES: the view is not empty.
Reach BytesOf(const View& view) {
  const Reach elements = ReachOf(view.offset, view.layout);
  return {elements.begin * SizeOf(view.layout.dtype), elements.end * SizeOf(view.layout.dtype)};
}

bool Overlap(const View& a, const View& b) {
  if (AreDisjoint(a, b) || a.layout.elements() == 0 || b.layout.elements() == 0) return false;
  return BytesOf(a).begin < BytesOf(b).end && BytesOf(b).begin < BytesOf(a).end;
}

LayoutList LayoutsOf(const Instruction::Views& views) {
  LayoutList layouts;
  for (const View& view : views) layouts.push_back(&view.layout);
  return layouts;
}

Flaw CheckOverlap(const Instruction& launch) {
  const bool is_pointwise = launch.Launches<Map>() || launch.Launches<MapRows>();
  for (const View& output : launch.outputs) {
    for (const View& other : launch.outputs) {
      if (&other != &output && Overlap(output, other)) return "two outputs overlap";
    }
    for (const View& input : launch.inputs) {
      if (Overlap(output, input) && !(is_pointwise && Coincide(output, input))) {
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
    const auto is_at_hand = [this](const View& view) {
      const BufferSpec& buffer = program_.buffers[view.buffer];
      return buffer.on_host || buffer.kind == BufferSpec::Kind::kConstant;
    };
    const Flaw flaw = CheckOperands(launch->primitive, LayoutsOf(instruction.inputs),
                                    LayoutsOf(instruction.outputs));
    if (flaw.empty() && program_.RunsOnHost(instruction) &&
        !(std::ranges::all_of(instruction.inputs, is_at_hand) &&
          std::ranges::all_of(instruction.outputs, is_at_hand))) {
      return "the host would touch the device's memory";
    }
    return flaw.empty() ? CheckOverlap(instruction) : flaw;
  }

  bool has_open_region() const { return !open_.empty(); }

 private:
  static bool TakesSlot(const Instruction& instruction, bool is_output) {
    if (instruction.Is<HostInstruction>() || instruction.Is<PassOn>()) return true;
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
    if (const Reach bytes = BytesOf(view); bytes.begin < 0 || bytes.end > buffer.bytes()) {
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
