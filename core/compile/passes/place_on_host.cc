#include <algorithm>

#include "core/compile/passes/passes.h"
#include "core/compile/passes/rewriting.h"

namespace berth {
namespace {

constexpr int64_t kMaxHostIntegers = 8;
constexpr int64_t kMaxConstantRead = 64;

bool IsSmall(const BufferSpec& buffer) {
  return NumElements(buffer.shape) <= (IsFloat(buffer.dtype) ? 1 : kMaxHostIntegers);
}

}  // namespace

void PlaceOnHost(Program& program) {
  for (BufferSpec& buffer : program.buffers) {
    buffer.on_host = (IsTemporary(buffer) || buffer.kind == BufferSpec::Kind::kUnboxed) &&
                     buffer.snapshot_of < 0 && IsSmall(buffer);
  }
  const auto is_on_host = [&](const View& view) {
    const BufferSpec& buffer = program.buffers[view.buffer];
    const bool at_hand = buffer.on_host || buffer.kind == BufferSpec::Kind::kConstant;
    return at_hand && view.layout.elements() <= kMaxConstantRead;
  };

  // A loop variable may leave the host only when its update, further on, has.
  for (bool changed = true; changed;) {
    changed = false;
    for (const Instruction& launch : program.instructions) {
      if (!launch.Is<Launch>() || (std::ranges::all_of(launch.inputs, is_on_host) &&
                                   std::ranges::all_of(launch.outputs, is_on_host))) {
        continue;
      }
      for (const View& output : launch.outputs) {
        changed |= std::exchange(program.buffers[output.buffer].on_host, false);
      }
    }
  }
}

}  // namespace berth
