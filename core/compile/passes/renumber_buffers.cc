#include <algorithm>
#include <utility>

#include "core/compile/passes/passes.h"

namespace berth {

void RenumberBuffers(Program& program) {
  std::vector<BufferSpec> buffers = std::exchange(program.buffers, {});
  std::vector<BufferId> ids(buffers.size(), -1);
  const auto renumber = [&](BufferId& id) {
    if (ids[id] < 0) ids[id] = program.AddBuffer(std::move(buffers[id]));
    id = ids[id];
  };
  std::ranges::for_each(program.parameters, renumber);
  for (Instruction& instruction : program.instructions) {
    std::ranges::for_each(instruction.inputs, renumber, &View::buffer);
    std::ranges::for_each(instruction.outputs, renumber, &View::buffer);
  }
  std::ranges::for_each(program.results, renumber);
  for (BufferSpec& buffer : program.buffers) {
    if (buffer.snapshot_of >= 0) buffer.snapshot_of = ids[buffer.snapshot_of];
  }
  program.buffers.shrink_to_fit();
  program.instructions.shrink_to_fit();
}

}  // namespace berth
