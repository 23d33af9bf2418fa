#include "core/compiler/buffers/program_writer.h"

namespace berth {
namespace {

// Kernels see a string as its id.
void UseKernelType(DType& dtype) {
  if (dtype == DType::kString) dtype = DType::kInt64;
}

void UseKernelTypes(Instruction& launch) {
  for (View& view : launch.inputs) UseKernelType(view.layout.dtype);
  for (View& view : launch.outputs) UseKernelType(view.layout.dtype);
  Expression* formula = FormulaOf(std::get<Launch>(launch.op).primitive);
  if (formula == nullptr) return;
  for (Term& term : formula->terms) UseKernelType(term.dtype);
}

// The only launches on complex numbers are copies, which kernels see as copies of their parts.
void UseParts(Instruction& launch) {
  for (Instruction::Views* views : {&launch.inputs, &launch.outputs}) {
    for (View& view : *views) view = {view.buffer, 2 * view.offset, view.layout.Parts()};
  }
  for (Term& term : launch.Launches<Map>()->expression.terms) term.dtype = PartType(term.dtype);
}

}  // namespace

View ProgramWriter::AddSlot() {
  return {program_.AddBuffer({.kind = BufferSpec::Kind::kSlot, .origin = origin_})};
}

View ProgramWriter::AddTemporary(DType dtype, const Shape& shape, bool on_host, int32_t origin) {
  return program_.Whole(
      program_.AddBuffer({.on_host = on_host, .dtype = dtype, .shape = shape, .origin = origin}));
}

void ProgramWriter::Append(Instruction::Op op, Instruction::Views inputs,
                           Instruction::Views outputs) {
  Instruction instruction{std::move(op), std::move(inputs), std::move(outputs), origin_};
  if (instruction.Launches<Map>() != nullptr && IsComplex(instruction.outputs[0].layout.dtype)) {
    UseParts(instruction);
  }
  const bool on_device = instruction.Is<Launch>() && !program_.RunsOnHost(instruction);
  const bool needs_host = instruction.IsControl() || instruction.Launches<Random>() != nullptr;
  const bool takes_scalars =
      instruction.Is<Launch>() && FormulaOf(std::get<Launch>(instruction.op).primitive) != nullptr;
  for (View& input : instruction.inputs) {
    if (buffer(input.buffer).kind == BufferSpec::Kind::kConstant) continue;
    const bool is_on_host = buffer(input.buffer).on_host;
    if (needs_host ? !is_on_host
                   : on_device && is_on_host && !(takes_scalars && input.layout.IsUniform())) {
      Transfer(input);
    }
  }
  if (instruction.Is<Launch>()) UseKernelTypes(instruction);
  program_.instructions.push_back(std::move(instruction));
}

void ProgramWriter::Copy(const View& from, const View& to) {
  if (from == to) return;
  if (buffer(to.buffer).kind == BufferSpec::Kind::kSlot) return Append(PassOn{}, {from}, {to});
  if (to.layout.elements() == 0) return;
  Append(Launch{Map{Expression::Identity(from.layout.dtype)}}, {from}, {to});
}

void ProgramWriter::Move(const View& from, const View& to) {
  Append(PassOn{.consumes = true}, {from}, {to});
}

void ProgramWriter::Transfer(View& view) {
  const bool is_on_host = buffer(view.buffer).on_host;
  if (!is_on_host && !program_.IsWhole(view)) {
    const View part = AddTemporary(view.layout.dtype, view.layout.shape, false, origin_);
    Copy(std::exchange(view, part), part);
  }
  const View whole = program_.Whole(view.buffer);
  const View copy = AddTemporary(whole.layout.dtype, whole.layout.shape, !is_on_host, origin_);
  Append(berth::Transfer{}, {whole}, {copy});
  view.buffer = copy.buffer;
}

}  // namespace berth
