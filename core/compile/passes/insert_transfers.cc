#include <utility>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"

namespace berth {
namespace {

// Redirects `view` to a copy on the other side, made by instructions appended to the program.
void Move(Program& program, View& view, int32_t origin) {
  const auto add_like = [&](const Shape& shape, DType dtype, bool on_host) {
    return program.Whole(
        program.AddBuffer({.on_host = on_host, .dtype = dtype, .shape = shape, .origin = origin}));
  };
  const bool is_on_host = program.buffers[view.buffer].on_host;
  if (!is_on_host && !program.IsWhole(view)) {
    const View part = add_like(view.layout.shape, view.layout.dtype, /*on_host=*/false);
    program.instructions.push_back(
        {Launch{Map{Expression::Identity(view.layout.dtype)}}, {view}, {part}, origin});
    view = part;
  }
  const View whole = program.Whole(view.buffer);
  const View copy = add_like(whole.layout.shape, whole.layout.dtype, !is_on_host);
  program.instructions.push_back({Transfer{}, {whole}, {copy}, origin});
  view.buffer = copy.buffer;
}

}  // namespace

void InsertTransfers(Program& program) {
  std::vector<Instruction> instructions = std::exchange(program.instructions, {});
  program.instructions.reserve(instructions.size());
  for (Instruction& instruction : instructions) {
    const bool on_device = instruction.Is<Launch>() && !program.RunsOnHost(instruction);
    const bool needs_host = instruction.IsControl() || instruction.Launches<Random>() != nullptr;
    const bool takes_scalars = ExpressionOf(instruction) != nullptr;
    for (View& input : instruction.inputs) {
      const BufferSpec& buffer = program.buffers[input.buffer];
      if (buffer.kind == BufferSpec::Kind::kConstant) continue;
      if (needs_host
              ? !buffer.on_host
              : on_device && buffer.on_host && !(takes_scalars && input.layout.IsUniform())) {
        Move(program, input, instruction.origin);
      }
    }
    program.instructions.push_back(std::move(instruction));
  }
}

}  // namespace berth
