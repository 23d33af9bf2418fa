#include <algorithm>
#include <numeric>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/reindex.h"
#include "core/compile/passes/rewriting.h"
#include "core/program/lifetimes.h"

namespace berth {

void ReuseInputs(Program& program) {
  const Lifetimes lifetimes(program);
  std::vector<BufferId> homes(program.buffers.size());
  std::iota(homes.begin(), homes.end(), 0);
  std::vector<int> ends(program.buffers.size());  // Of the buffer's latest tenant.
  for (BufferId id = 0; id < std::ssize(ends); ++id) ends[id] = lifetimes[id].end;

  std::vector<bool> removed(program.instructions.size());
  for (int at = 0; at < std::ssize(program.instructions); ++at) {
    Instruction& instruction = program.instructions[at];
    for (View& input : instruction.inputs) input.buffer = homes[input.buffer];
    for (View& output : instruction.outputs) output.buffer = homes[output.buffer];
    if (instruction.Launches<Map>() == nullptr || program.RunsOnHost(instruction)) continue;

    for (View& output : instruction.outputs) {
      const BufferSpec& result = program.buffers[output.buffer];
      if (!IsTemporary(result) || lifetimes[output.buffer].first != at ||
          std::ranges::count(instruction.outputs, output.buffer, &View::buffer) > 1) {
        continue;
      }
      const auto is_reusable = [&](const View& input) {
        const BufferSpec& buffer = program.buffers[input.buffer];
        const auto clashes = [&](const View& other) {
          return other.buffer == input.buffer && !Coincide(other, output);
        };
        return buffer.kind == BufferSpec::Kind::kTemporary && !buffer.on_host &&
               ends[input.buffer] == at && buffer.bytes() == result.bytes() &&
               SizeOf(buffer.dtype) == SizeOf(result.dtype) &&
               (buffer.dtype == DType::kString) == (result.dtype == DType::kString) &&
               std::ranges::none_of(instruction.inputs, clashes) &&
               std::ranges::count(instruction.outputs, input.buffer, &View::buffer) == 0;
      };
      const auto input = std::ranges::find_if(instruction.inputs, is_reusable);
      if (input == instruction.inputs.end()) continue;
      ends[input->buffer] = ends[output.buffer];
      program.buffers[input->buffer] = result;
      output.buffer = homes[output.buffer] = input->buffer;
    }
    removed[at] = instruction.IsCopy() && instruction.inputs[0] == instruction.outputs[0];
  }
  RemoveInstructions(program, removed);
}

}  // namespace berth
